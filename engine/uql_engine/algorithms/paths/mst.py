"""The minimum spanning forest by Filter-Kruskal (Osipov, Sanders and Singler, 2009): O(m log m) at worst.

Only the lightest edges are sorted and joined. Most of the others then lie inside a tree, and are discarded unsorted.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms.connectivity._components import component_statistics
from uql_engine.algorithms.connectivity._union_find import DisjointSets, edges_between
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import ROW, File, GraphView, Nodes, Output, Shape, Weight, Write, algorithm
from uql_engine.catalog.shape import Stats

_SORTED_EDGES_PER_NODE = 2
_SAMPLE_SIZE = 1_000
_SHAPE = Shape(
    {"weight": float},
    per="edge",
    stats=("total_weight", "tree_count"),
    files={"filename": File(("edge",))},
    writes={"property": [Write(None)]},
)


@algorithm(_SHAPE, example='{weight: "weight"}')
def mst(
    graph: GraphView,
    *,
    weight: Annotated[
        Floats | None, Weight("The cost of each edge; of several, the least. Unset, each costs 1.", lightest=True)
    ] = None,
    ids: Annotated[Indices | None, Nodes("Span only the components that hold these nodes.", uuid_name="uuids")] = None,
) -> Output:
    """The cheapest edges that keep each component connected: a minimum spanning forest.

    Direction is ignored, and costs may be negative. Of edges with equal cost the one of lower `_uuid` is preferred,
    so the forest is unique. Loops and isolated nodes give no row. Writeback stores true on the forest's edges.
    """
    trees = DisjointSets(graph.node_count)
    if weight is None:
        forest = arrays.indices_of(trees.join(graph.sources, graph.targets))
    else:
        forest = _lightest_forest(graph, weight, trees)
    if ids is not None:
        roots = trees.roots()
        forest = forest[np.isin(roots[graph.sources[forest]], roots[ids], kind="table")]
    costs = pl.Series(np.ones(len(forest)) if weight is None else weight.take(forest))

    def stats() -> Stats:
        tree_count, _ = component_statistics(trees.roots()[graph.sources[forest]])
        return {"total_weight": costs.sum(), "tree_count": tree_count}

    return Output({ROW: forest, "weight": costs}, stats)


def _lightest_forest(graph: GraphView, weights: Floats, trees: DisjointSets) -> Indices:
    taken = np.zeros(graph.edge_count, np.bool_)

    def join_lightest_first(edges: Indices) -> None:
        edges = edges.take(_ascending_order(weights.take(edges)))
        taken[edges] = trees.join(graph.sources.take(edges), graph.targets.take(edges))

    light_share = _SORTED_EDGES_PER_NODE * graph.node_count / max(graph.edge_count, 1)
    if graph.edge_count and light_share < 1:
        sample = np.sort(weights[:: graph.edge_count // _SAMPLE_SIZE + 1])
        join_lightest_first(arrays.indices_of(weights <= sample[int(light_share * len(sample))]))
    join_lightest_first(edges_between(trees.roots(), graph.sources, graph.targets))
    return arrays.indices_of(taken)


def _ascending_order(weights: Floats) -> Ints:
    """A stable argsort that is several times faster than NumPy's, as each index replaces its weight's last bits."""
    keys = (weights + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # negative floats descend as integers
    index_bits = (1 << len(weights).bit_length()) - 1
    keys &= ~index_bits
    keys |= np.arange(len(weights))
    keys.sort()
    order = keys & index_bits
    nearly_sorted = weights.take(order)
    if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
        return order.take(np.argsort(nearly_sorted, kind="stable"))
    return order
