"""Results with a value for each pair of nodes, in batches: all pairs of two lists, or each node's best matches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import Columns, Ref, Shape
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, split_by_load, spread_ranges
from uql_engine.runtime.ranges import Bounds

_BATCH_ROWS = 100_000
_BATCH_STEPS = 2_000_000
_FEWEST_STEPS_TO_SHARE = 300_000
_FIRST_BATCH_STEPS = 10_000
_MOST_KEPT_SORTED = 32


def pair_shape(value: str, direction: Direction | None = "both") -> Shape:
    return Shape({"node1": Ref.NODE, "node2": Ref.NODE, value: float}, per=None, direction=direction)


class Matches(NamedTuple):
    """Room for the matches of some nodes, end to end: node i has `counts[i]` of them."""

    counts: Ints
    nodes: Indices
    values: Floats


def all_pairs(
    value: str, firsts: Indices, seconds: Indices, steps: Floats, measure: Callable[[Indices], Floats]
) -> Iterator[Columns]:
    """`measure` gives a row for each of some `firsts`, which takes `steps`, with NaN where a pair has no value."""
    bounds = _batch_bounds(np.full(len(firsts), len(seconds)), steps)

    def batch(start: int, stop: int) -> Columns:
        some = firsts[start:stop]
        columns = np.repeat(some, len(seconds)), np.tile(seconds, len(some)), measure(some).ravel()
        distinct = columns[0] != columns[1]
        first, second, values = columns if distinct.all() else (column[distinct] for column in columns)
        return {"node1": first, "node2": second, value: pl.Series(values, nan_to_null=True)}

    return spread_ranges(batch, bounds)


def best_matches(
    firsts: Indices,
    most: Ints,
    steps: Floats,
    select: Callable[..., None],
    scratch: Callable[[], tuple[Any, ...]],
) -> Iterator[Columns]:
    """`select(some firsts, matches, *scratch())` finds at most `most` matches for each, which takes `steps`."""

    def batch(start: int, stop: int, *own: Any) -> Columns:
        some, room = firsts[start:stop], int(most[start:stop].sum())
        matches = Matches(most[start:stop].copy(), np.empty(room, np.uint32), np.empty(room))
        select(some, matches, *own)
        found = matches.counts.sum()
        return {
            "node1": np.repeat(some, matches.counts),
            "node2": matches.nodes[:found],
            "similarity": matches.values[:found],
        }

    return spread_ranges(batch, _batch_bounds(most, steps), scratch=scratch)


def _batch_bounds(rows: Ints, steps: Floats) -> Bounds:
    """The first batch runs alone, so it is short. The others are equal and even in number, to end together."""
    load = np.clip(rows * (_BATCH_STEPS // _BATCH_ROWS) + steps, 1, _BATCH_STEPS).astype(np.int64)
    before = arrays.offsets_of(load)
    if before[-1] < _FEWEST_STEPS_TO_SHARE:
        return split_by_load(before, _BATCH_STEPS)
    first = int(before.searchsorted(_FIRST_BATCH_STEPS))
    rest = before[first:] - before[first]
    count = 2 * (int(rest[-1]) // (2 * _BATCH_STEPS) + 1)
    return [0, *(first + bound for bound in split_by_load(rest, int(rest[-1]) // count + 1))]


# The best matches so far are a heap with the worst on top: the least value, and of those the highest node. It starts
# full of a floor value and node 0, which only a value above the floor displaces. A small heap is kept fully sorted,
# which takes more steps but fewer mispredicted branches.


@inline_kernel
def outranks(value: float, node: int, other_value: float, other_node: int) -> bool:
    return (value > other_value) | ((value == other_value) & (node < other_node))


@inline_kernel
def clear_heap(values: Floats, nodes: Indices, floor: float) -> None:
    for place in range(len(values)):
        values[place], nodes[place] = floor, 0


@inline_kernel
def replace_worst(values: Floats, nodes: Indices, size: int, value: float, node: int) -> None:
    place, child = 0, 1
    if len(values) <= _MOST_KEPT_SORTED:
        while place + 1 < size and outranks(value, node, values[place + 1], nodes[place + 1]):
            values[place], nodes[place] = values[place + 1], nodes[place + 1]
            place += 1
        child = size
    while child < size:
        if child + 1 < size:
            child += outranks(values[child], nodes[child], values[child + 1], nodes[child + 1])
        if not outranks(value, node, values[child], nodes[child]):
            break
        values[place], nodes[place] = values[child], nodes[child]
        place, child = child, 2 * child + 1
    values[place], nodes[place] = value, node


@inline_kernel
def sort_heap(values: Floats, nodes: Indices, floor: float) -> int:
    """Put the best first, and return how many are above the floor."""
    if len(values) <= _MOST_KEPT_SORTED:
        for place in range(len(values) // 2):
            last = len(values) - 1 - place
            values[place], values[last] = values[last], values[place]
            nodes[place], nodes[last] = nodes[last], nodes[place]
    else:
        for last in range(len(values) - 1, -1, -1):
            worst_value, worst_node = values[0], nodes[0]
            replace_worst(values, nodes, last, values[last], nodes[last])
            values[last], nodes[last] = worst_value, worst_node
    count = 0
    for value in values:
        count += value > floor
    return count
