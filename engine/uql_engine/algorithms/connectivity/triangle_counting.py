"""Triangles, counted or listed in O(m√m) plus the rows. `_triangles` has the method."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, Literal

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._counting import ascending_by
from uql_engine.algorithms.connectivity._pairs import Pairs, pairs_of
from uql_engine.algorithms.connectivity._triangles import (
    corner_ranks,
    count_triangles,
    triangle_batches,
    triangles_by_node,
)
from uql_engine.arrays import Array, Ints
from uql_engine.catalog import Columns, GraphView, Output, Param, Ref, Shape, Write, algorithm
from uql_engine.errors import LimitError

_BY_EDGES = 1
_TOTAL, _LISTING = 1, 2
_COUNT = "triangle_count"
_NODES, _EDGES = ("node1", "node2", "node3"), ("edge1", "edge2", "edge3")
_PER_NODE = Shape({_COUNT: int})
_MOST_TRIANGLES = 9e18
_ROWS_PER_BATCH = 500_000


def _shape(params: Any) -> Shape:
    shape = replace(_PER_NODE, per=None) if params.result_type == _TOTAL else _PER_NODE
    if params.result_type == _LISTING:
        columns = dict.fromkeys(_EDGES, Ref.EDGE) if params.type == _BY_EDGES else dict.fromkeys(_NODES, Ref.NODE)
        shape = Shape(columns, per=None)
    writes = {"property": [Write(_COUNT, table="nodes")]}
    return replace(shape, stats=(_COUNT,), tables={"nodes": _PER_NODE}, writes=writes)


@algorithm(_shape, example='{result_type: 3, order: "desc", limit: 3}')
def triangle_counting(
    graph: GraphView,
    *,
    type: Annotated[Literal[1, 2], Param("1 counts triangles by their edges, 2 by their nodes.")] = 2,
    result_type: Annotated[Literal[1, 2, 3], Param("1 gives the total, 2 a listing, and 3 a count per node.")] = 1,
    self_loops: Annotated[bool, Param("Changes nothing, as no loop lies on a triangle.")] = False,
) -> Output:
    """The sets of three nodes that are all joined to each other.

    Direction and loops are ignored. Counted by nodes, parallel edges make no difference; counted by edges, each
    choice of an edge for the three sides is a triangle. A listing is streamed, and each of its rows ascends by
    `_uuid`. Writeback stores the count per node, which is 0 for an isolated node.
    """
    pairs = pairs_of(graph)
    multiplied = type == _BY_EDGES and pairs.has_parallel_edges

    @cache
    def per_node() -> dict[str, Ints]:
        return {_COUNT: _edge_triangles_by_node(pairs) if multiplied else triangles_by_node(pairs)}

    @cache
    def total() -> int:
        if multiplied or result_type not in (_TOTAL, _LISTING):
            counts = per_node()[_COUNT]
            return int((counts // 3).sum() + (counts % 3).sum() // 3)  # the plain sum could overflow
        return count_triangles(pairs)

    listing = partial(_edge_listing, graph, pairs) if type == _BY_EDGES else partial(_node_listing, pairs)
    rows = (lambda: {_COUNT: [total()]}) if result_type == _TOTAL else listing if result_type == _LISTING else per_node
    return Output(rows, lambda: {_COUNT: total()}, {"nodes": per_node})


def _with_edge_choices(pairs: Pairs) -> Iterator[tuple[Array, Ints]]:
    """Yield batches of triangles, with the number of ways to choose the edges of each."""
    total = 0.0
    for triangles in triangle_batches(pairs):
        first, second, third = pairs.multiplicities.take(triangles.T)
        two_sides = np.multiply(first, second, dtype=np.int64)
        total += np.multiply(two_sides, third, dtype=np.float64).sum()
        if total > _MOST_TRIANGLES:
            raise LimitError(f"There are over {_MOST_TRIANGLES:.0e} triangles by edges. Count by nodes, with type: 2.")
        yield triangles, two_sides * third


def _edge_triangles_by_node(pairs: Pairs) -> Ints:
    counts = np.zeros(len(pairs.nodes), np.int64)
    for triangles, choices in _with_edge_choices(pairs):
        for corner in corner_ranks(pairs, triangles):
            np.add.at(counts, corner, choices)
    return counts[pairs.ranks]


def _node_listing(pairs: Pairs) -> Iterator[Columns]:
    for triangles in triangle_batches(pairs):
        yield _ascending(_NODES, *(pairs.nodes[corner] for corner in corner_ranks(pairs, triangles)))


def _edge_listing(graph: GraphView, pairs: Pairs) -> Iterator[Columns]:
    edges_by_pair = ascending_by(pairs.of_edges(graph))
    first_edges = np.cumsum(pairs.multiplicities, dtype=np.int64) - pairs.multiplicities
    for triangles, choices in _with_edge_choices(pairs):
        first_rows = arrays.starts_of(choices)
        # One triangle can stand for any number of rows, so a row's number says which edges it takes.
        row_count = int(choices.sum())
        for start in range(0, row_count, _ROWS_PER_BATCH):
            rows = np.arange(start, min(start + _ROWS_PER_BATCH, row_count))
            owners = first_rows.searchsorted(rows, side="right") - 1
            choice, sides = rows - first_rows[owners], []
            for pair in triangles[owners].T:
                choice, edge = np.divmod(choice, pairs.multiplicities[pair])
                sides.append(edges_by_pair[first_edges[pair] + edge])
            yield _ascending(_EDGES, *sides)


def _ascending(names: tuple[str, ...], first: Array, second: Array, third: Array) -> Columns:
    low, high = np.minimum(first, second), np.maximum(first, second)
    return dict(zip(names, (np.minimum(low, third), third.clip(low, high), np.maximum(high, third)), strict=True))
