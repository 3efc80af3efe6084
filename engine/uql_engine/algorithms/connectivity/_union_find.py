"""Disjoint sets of nodes, by Rem's method with splicing (Patwary, Blair and Manne, 2010).

`parents[v]` is never above v, so the root of a set is its lowest node. A join takes O(log n) amortised steps.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import NO_INDICES, Indices, Mask
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, split_evenly, trailing_zeros
from uql_engine.runtime.intrinsics import swap_if

_SAMPLED_EDGES_PER_NODE = 1
_LOOK_AHEAD = 16
_RANGE_SIZE = 130_000


class DisjointSets:
    def __init__(self, node_count: int) -> None:
        self._parents = arrays.indices(0, node_count)

    def join(self, starts: Indices, ends: Indices) -> Mask:
        """Join the ends of each edge in turn, and mark the edges that merged two sets."""
        merged = np.zeros(len(starts), np.bool_)
        run_ranges(_join, split_evenly(len(starts), 2_000_000), starts, ends, 1, self._parents, merged, serial=True)
        return merged

    def join_all(self, starts: Indices, ends: Indices) -> None:
        """Join the ends of every edge, on all threads.

        As in Afforest (Sutton et al., 2018), a sample forms the large sets, and most edges then need only a look.
        """
        stride = max(1, int(len(starts) / (_SAMPLED_EDGES_PER_NODE * len(self._parents) + 1)))
        bounds = split_evenly(len(starts), _RANGE_SIZE // 2 * stride)
        run_ranges(_join, bounds, starts, ends, stride, self._parents, np.empty(0, np.bool_))
        if stride > 1:
            run_ranges(_join_between, split_evenly(len(starts), _RANGE_SIZE), starts, ends, self.roots())

    def roots(self) -> Indices:
        """Return the lowest node of each node's set. The array changes with later joins."""
        _flatten(self._parents)
        return self._parents


def edges_between(labels: Indices, starts: Indices, ends: Indices) -> Indices:
    """Return the edges whose ends have different labels, ascending."""

    def scratch() -> tuple[Indices]:
        return (np.empty(_RANGE_SIZE, np.uint32),)

    parts = run_ranges(_list_between, split_evenly(len(starts), _RANGE_SIZE), labels, starts, ends, scratch=scratch)
    return np.concatenate([NO_INDICES, *parts])


@inline_kernel
def _unite(parents: Indices, one: Any, other: Any) -> bool:
    """Tell whether two sets were merged. Another thread may undo a splice, but both then go on to the roots."""
    above_one, above_other = parents[one], parents[other]
    while above_one != above_other:
        # Climb from the side with the higher parent. Choosing by value avoids a branch that cannot be predicted.
        climber = one if above_one > above_other else other
        other = other if above_one > above_other else one
        one, above_other = max(above_one, above_other), min(above_one, above_other)
        if climber != one:
            parents[climber] = above_other
        elif swap_if(parents, one, one, above_other):
            return True
        above_one = parents[one]
    return False


@kernel
def _join(start: int, stop: int, starts: Indices, ends: Indices, stride: int, parents: Indices, merged: Mask) -> None:
    for edge in range(start, stop, stride):
        ahead = min(edge + _LOOK_AHEAD * stride, stop - 1)
        prefetch(parents, starts[ahead])
        prefetch(parents, ends[ahead])
        nearer = min(edge + _LOOK_AHEAD // 2 * stride, stop - 1)
        prefetch(parents, parents[starts[nearer]])
        prefetch(parents, parents[ends[nearer]])
        if _unite(parents, starts[edge], ends[edge]) and len(merged):
            merged[edge] = True


@kernel
def _join_between(start: int, stop: int, starts: Indices, ends: Indices, parents: Indices) -> None:
    for first in range(start, stop, 64):
        marks = _marks_between(parents, starts, ends, first, stop)
        while marks:
            edge = np.uint64(first + trailing_zeros(marks))
            _unite(parents, starts[edge], ends[edge])
            marks &= marks - np.uint64(1)


@kernel
def _flatten(parents: Indices) -> None:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@kernel
def _list_between(start: int, stop: int, labels: Indices, starts: Indices, ends: Indices, found: Indices) -> Indices:
    filled = np.uint64(0)
    for first in range(start, stop, 64):
        marks = _marks_between(labels, starts, ends, first, stop)
        while marks:
            found[filled] = first + trailing_zeros(marks)
            filled += np.uint64(1)
            marks &= marks - np.uint64(1)
    return found[:filled].copy()


@inline_kernel
def _marks_between(labels: Indices, starts: Indices, ends: Indices, first: int, stop: int) -> np.uint64:
    """Mark 64 edges in a word before any is used: a store to a place that is not yet known holds up later loads."""
    marks = np.uint64(0)
    for bit in range(min(64, stop - first)):
        edge = np.uint64(first + bit)
        marks |= np.uint64(labels[starts[edge]] != labels[ends[edge]]) << np.uint64(bit)
    return marks
