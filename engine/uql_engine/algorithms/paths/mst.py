"""The minimum spanning forest by Filter-Kruskal (Osipov, Sanders and Singler, 2009): O(m log m) at worst.

Only the lightest edges are sorted and joined. Most of the others then lie inside a tree, and are discarded unsorted.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._counting import sort_on_threads
from uql_engine.algorithms.connectivity._components import component_statistics
from uql_engine.algorithms.connectivity._union_find import DisjointSets, edges_between
from uql_engine.arrays import Floats, Indices, Ints, Mask
from uql_engine.catalog import ROW, File, GraphView, Nodes, Output, Shape, Weight, Write, algorithm
from uql_engine.catalog.shape import Stats
from uql_engine.runtime import kernel, run_ranges, signed, split_evenly
from uql_engine.runtime.gathering import gathered

_SORTED_EDGES_PER_NODE = 1
_RANGE_SIZE = 100_000
_ALL_BUT_SIGN = 2**63 - 1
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
    costs = pl.Series(np.ones(len(forest)) if weight is None else gathered(weight, forest))

    def stats() -> Stats:
        tree_count, _ = component_statistics(trees.roots()[graph.sources[forest]])
        return {"total_weight": costs.sum(), "tree_count": tree_count}

    return Output({ROW: forest, "weight": costs}, stats)


def _lightest_forest(graph: GraphView, weights: Floats, trees: DisjointSets) -> Indices:
    taken = np.zeros(graph.edge_count, np.bool_)

    def join_lightest_first(edges: Indices) -> None:
        edges, starts, ends = _by_weight(graph, weights, edges)
        _mark(edges, trees.join(starts, ends), taken)

    light_share = _SORTED_EDGES_PER_NODE * graph.node_count / max(graph.edge_count, 1)
    if graph.edge_count and light_share < 0.7:
        sample = np.sort(weights[:: graph.edge_count // _SAMPLE_SIZE + 1])
        join_lightest_first(arrays.indices_of(weights <= sample[int(light_share * len(sample))]))
        join_lightest_first(edges_between(trees.roots(), graph.sources, graph.targets))
    else:
        join_lightest_first(arrays.indices(0, graph.edge_count))
    return arrays.indices_of(taken)


def _by_weight(graph: GraphView, weights: Floats, edges: Indices) -> tuple[Indices, Indices, Indices]:
    """Return edges, with their starts and ends, by weight and then by number.

    Each number replaces the last bits of its weight, so a plain sort does it, unless two weights differ only there.
    """
    keys, bounds = np.empty(len(edges), np.int64), split_evenly(len(edges), _RANGE_SIZE)
    number_bits = (1 << graph.edge_count.bit_length()) - 1
    exact = all(run_ranges(_make_keys, bounds, edges, weights.view(np.int64), number_bits, keys))
    sort_on_threads(keys)
    if not exact:
        nearly_sorted = weights.take(keys & number_bits)
        if (nearly_sorted[1:] < nearly_sorted[:-1]).any():
            keys = keys.take(np.argsort(nearly_sorted, kind="stable"))
    ordered = np.empty_like(edges), np.empty_like(edges), np.empty_like(edges)
    run_ranges(_unpack, bounds, keys, number_bits, graph.sources, graph.targets, *ordered)
    return ordered


@kernel
def _make_keys(start: int, stop: int, edges: Indices, weight_bits: Ints, number_bits: int, keys: Ints) -> bool:
    """Return whether no bit of a weight was lost."""
    all_bits = 0
    for place in range(np.uint64(start), np.uint64(stop)):
        bits = weight_bits[edges[place]]
        size, sign = bits & _ALL_BUT_SIGN, bits >> 63
        all_bits |= size
        keys[place] = ((size ^ sign) - sign) & ~number_bits | signed(edges[place])  # so -0.0 is 0.0
    return not all_bits & number_bits


@kernel
def _unpack(
    start: int,
    stop: int,
    keys: Ints,
    number_bits: int,
    all_starts: Indices,
    all_ends: Indices,
    edges: Indices,
    starts: Indices,
    ends: Indices,
) -> None:
    for place in range(np.uint64(start), np.uint64(stop)):
        edges[place] = edge = np.uint32(keys[place] & number_bits)
        starts[place], ends[place] = all_starts[edge], all_ends[edge]


@kernel
def _mark(edges: Indices, merged: Mask, taken: Mask) -> None:
    for place in range(len(edges)):
        taken[edges[place]] = merged[place]
