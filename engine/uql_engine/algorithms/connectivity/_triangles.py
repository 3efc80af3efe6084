"""Finds each triangle once, from its lowest rank: mark that rank's heads, then look for marks among their heads.

This takes O(m√m) steps at most, and far fewer on sparse graphs. The innermost loops have no branch on the marks.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from uql_engine.algorithms.connectivity._pairs import Pairs
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.runtime import (
    in_shares,
    inline_kernel,
    kernel,
    prefetch,
    run_ranges,
    signed,
    split_by_load,
    spread_ranges,
)
from uql_engine.runtime.ranges import Bounds

_STEPS_PER_RANGE = 500_000
_LOOK_AHEAD = 8


def count_triangles(pairs: Pairs) -> int:
    bounds, work = split_by_load(pairs.running_steps, _STEPS_PER_RANGE), int(pairs.running_steps[-1])
    offsets, heads = pairs.offsets, pairs.heads

    def count_share(share: Bounds) -> int:
        return sum(map(int, run_ranges(_count, share, offsets, heads, scratch=lambda: _marks(offsets), work=work)))

    return sum(in_shares(count_share, bounds))


def triangles_by_node(pairs: Pairs) -> Ints:
    bounds, work = split_by_load(pairs.running_steps, _STEPS_PER_RANGE), int(pairs.running_steps[-1])
    offsets, heads, count = pairs.offsets, pairs.heads, len(pairs.nodes)

    def count_share(share: Bounds) -> Ints:
        counts_by_thread = []

        def scratch() -> tuple[Array, ...]:
            counts_by_thread.append(counts := np.zeros(count, np.int64))
            return (*_marks(offsets), np.empty(len(heads) + 1, np.uint32), counts)

        run_ranges(_count_by_rank, share, offsets, heads, scratch=scratch, work=work)
        return sum(counts_by_thread, np.zeros(count, np.int64))

    return reduce(np.add, in_shares(count_share, bounds)).take(pairs.ranks)


def triangle_batches(pairs: Pairs) -> Iterator[Array]:
    """Yield a row for each triangle of ranks a < b < c, which holds the pairs ab, ac and bc."""
    steps, offsets, heads = pairs.running_steps, pairs.offsets, pairs.heads

    def batch(start: int, stop: int, places: Indices) -> Array:
        found = np.empty((steps[stop] - steps[start], 3), np.uint32)
        return found[: _list.sized(steps[-1])(start, stop, offsets, heads, places, found)]

    bounds = split_by_load(steps, _STEPS_PER_RANGE)
    return spread_ranges(batch, bounds, scratch=lambda: (np.zeros(len(offsets) - 1, np.uint32),))


def corner_ranks(pairs: Pairs, triangles: Array) -> tuple[Indices, Indices, Indices]:
    """Return the ranks a, b and c of a batch of triangles."""
    return pairs.tails[triangles[:, 0]], pairs.heads[triangles[:, 0]], pairs.heads[triangles[:, 1]]


def _marks(offsets: Indices) -> tuple[Array]:
    return (np.zeros(len(offsets) - 1, np.uint8),)


@inline_kernel
def _fetch_ahead(offsets: Indices, heads: Indices, pair: int) -> None:
    last = len(heads) - 1
    prefetch(offsets, heads[min(signed(pair) + 2 * _LOOK_AHEAD, last)])
    upcoming = offsets[heads[min(signed(pair) + _LOOK_AHEAD, last)]]
    prefetch(heads, upcoming)
    prefetch(heads, upcoming + 12)


@inline_kernel
def _set_marks(offsets: Indices, heads: Indices, tail: int, marks: Array, mark: int) -> None:
    for pair in range(offsets[tail], offsets[tail + 1]):
        marks[heads[pair]] = mark


@kernel
def _count(start: int, stop: int, offsets: Indices, heads: Indices, marks: Array) -> np.uint64:
    total = np.uint64(0)
    for tail in range(start, stop):
        _set_marks(offsets, heads, tail, marks, 1)
        for pair in range(offsets[tail], offsets[tail + 1]):
            _fetch_ahead(offsets, heads, pair)
            middle = heads[pair]
            for closing in range(offsets[middle], offsets[middle + 1]):
                total += marks[heads[closing]]
        _set_marks(offsets, heads, tail, marks, 0)
    return total


@kernel
def _count_by_rank(
    start: int, stop: int, offsets: Indices, heads: Indices, marks: Array, tops: Indices, counts: Ints
) -> None:
    for tail in range(start, stop):
        _set_marks(offsets, heads, tail, marks, 1)
        found = np.uint64(0)
        for pair in range(offsets[tail], offsets[tail + 1]):
            _fetch_ahead(offsets, heads, pair)
            middle, before = heads[pair], found
            for closing in range(offsets[middle], offsets[middle + 1]):
                tops[found] = top = heads[closing]
                found += marks[top]
            counts[middle] += signed(found - before)
        counts[tail] += signed(found)
        for index in range(found):
            counts[tops[index]] += 1
        _set_marks(offsets, heads, tail, marks, 0)


@kernel
def _list(start: int, stop: int, offsets: Indices, heads: Indices, places: Indices, found: Array) -> np.uint64:
    """`places` holds one more than the pair that joins the current tail to each rank, or 0."""
    count = np.uint64(0)
    for tail in range(start, stop):
        for pair in range(offsets[tail], offsets[tail + 1]):
            places[heads[pair]] = pair + 1
        for pair in range(offsets[tail], offsets[tail + 1]):
            _fetch_ahead(offsets, heads, pair)
            middle = heads[pair]
            for closing in range(offsets[middle], offsets[middle + 1]):
                place = places[heads[closing]]
                found[count, 0], found[count, 1], found[count, 2] = pair, place - np.uint32(1), closing
                count += np.uint64(place != 0)
        _set_marks(offsets, heads, tail, places, 0)
    return count
