"""The local clustering coefficient (Watts and Strogatz, 1998), from the triangles at each node: O(m√m)."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine.algorithms._counting import occurrences
from uql_engine.algorithms.connectivity._pairs import Pairs, ParallelEdges, pairs_of
from uql_engine.algorithms.connectivity._triangles import corner_ranks, triangle_batches, triangles_by_node
from uql_engine.arrays import Ints
from uql_engine.catalog import GraphView, Output, Param, Shape, algorithm
from uql_engine.catalog.shape import Stats


@algorithm(
    Shape({"centrality": float}, stats=("global_coefficient", "average_coefficient")),
    example='{order: "desc", limit: 3}',
)
def clustering_coefficient(
    graph: GraphView,
    *,
    parallel_edges: ParallelEdges = False,
    self_loops: Annotated[bool, Param("Count a loop as one more edge at its node, which closes no pair.")] = False,
) -> Output:
    """How close each node's neighbours come to being all joined.

    A pair of edges at a node is closed if their far ends are two other nodes that are joined. The coefficient is the
    share of pairs that are closed, and 0 for a node with fewer than two edges. Direction is ignored.
    `global_coefficient` is that share over all nodes' pairs, and `average_coefficient` the mean over all nodes.
    """
    pairs = pairs_of(graph)
    multiplied = parallel_edges and pairs.has_parallel_edges
    closed = _closed_edge_pairs(pairs) if multiplied else triangles_by_node(pairs)
    degrees = graph.adjacency("both", loops=0).degrees if multiplied else pairs.neighbor_counts
    if self_loops:
        loops = occurrences(graph.node_count, graph.sources[graph.sources == graph.targets])
        degrees = degrees + (loops if parallel_edges else loops > 0)
    possible = degrees * (degrees - 1) >> 1
    coefficients = closed / np.maximum(possible, 1)

    def stats() -> Stats:
        return {
            "global_coefficient": closed.sum() / max(possible.sum(), 1),
            "average_coefficient": coefficients.sum() / max(graph.node_count, 1),
        }

    return Output({"centrality": coefficients}, stats)


def _closed_edge_pairs(pairs: Pairs) -> Ints:
    closed = np.zeros(len(pairs.nodes), np.int64)
    for triangles in triangle_batches(pairs):
        ab, ac, bc = pairs.multiplicities.take(triangles.T).astype(np.int64)
        for corner, count in zip(corner_ranks(pairs, triangles), (ab * ac, ab * bc, ac * bc), strict=True):
            np.add.at(closed, corner, count)
    return closed[pairs.ranks]
