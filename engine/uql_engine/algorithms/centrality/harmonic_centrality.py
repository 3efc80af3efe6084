"""Harmonic centrality (Marchiori and Latora, 2000).

A bit-parallel breadth-first search from each node, O(nm / 64) where the diameter is small; with weights, Dijkstra's.
"""

from __future__ import annotations

from typing import Annotated

from uql_engine.algorithms.centrality._closeness import CENTRALITY, measure
from uql_engine.algorithms.centrality._sampling import EXACT, SampleSize
from uql_engine.catalog import Directed, GraphView, Ids, Lengths, Output, Param, Seed, algorithm


@algorithm(CENTRALITY, example='{direction: "out", order: "desc", limit: 3}')
def harmonic_centrality(
    graph: GraphView,
    *,
    direction: Directed = "both",
    weight: Lengths = None,
    normalized: Annotated[bool, Param("Give the mean over the other nodes; false gives the sum.")] = True,
    sample_size: SampleSize = EXACT,
    seed: Seed = 0,
    ids: Ids = None,
) -> Output:
    """The mean of 1 / distance from a node to the others, where one that it cannot reach adds 0.

    Distances run from the node with `out`, and to it with `in`. A path takes the shortest of parallel edges, and never
    a self-loop. A node that reaches no other scores 0. With `sample_size`, only distances to the sampled nodes
    count; it is ignored when `ids` is given.
    """
    distances = measure(graph, direction, ids, sample_size, seed)
    wanted = 1 if normalized else max(graph.node_count - 1, 1)
    return distances.scored(distances.reciprocals, distances.candidates / wanted)
