"""Disjoint sets of nodes, by Rem's method with splicing (Patwary, Blair and Manne, 2010).

`parents[v]` is never above v, so the root of a set is its lowest node. A join takes O(log n) amortised steps.
"""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.runtime import kernel, prefetch, run_ranges, split_evenly, trailing_zeros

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

    def join_most(self, starts: Indices, ends: Indices, stride: int) -> None:
        """Join the ends of every `stride`th edge on all threads.

        Two threads that meet may undo a join, even an earlier one, but never make a false one.
        """
        bounds = split_evenly(len(starts), _RANGE_SIZE // 2 * stride)
        run_ranges(_join, bounds, starts, ends, stride, self._parents, np.empty(0, np.bool_))

    def roots(self) -> Indices:
        """Return the lowest node of each node's set. The array changes with later joins."""
        _flatten(self._parents)
        return self._parents


def edges_between(labels: Indices, starts: Indices, ends: Indices) -> Indices:
    """Return the edges whose ends have different labels, ascending."""
    return _between(labels, starts, ends, 1)[0]


def ends_between(labels: Indices, starts: Indices, ends: Indices) -> Indices:
    """Return the starts and the ends of those edges, as two rows."""
    return _between(labels, starts, ends, 2)


def _between(labels: Indices, starts: Indices, ends: Indices, rows: int) -> Indices:
    def scratch() -> tuple[Indices]:
        return (np.empty((rows, _RANGE_SIZE), np.uint32),)

    parts = run_ranges(_list_between, split_evenly(len(starts), _RANGE_SIZE), labels, starts, ends, scratch=scratch)
    return np.hstack([np.empty((rows, 0), np.uint32), *parts])


@kernel
def _join(start: int, stop: int, starts: Indices, ends: Indices, stride: int, parents: Indices, merged: Mask) -> None:
    for edge in range(start, stop, stride):
        ahead = min(edge + _LOOK_AHEAD * stride, stop - 1)
        prefetch(parents, starts[ahead])
        prefetch(parents, ends[ahead])
        nearer = min(edge + _LOOK_AHEAD // 2 * stride, stop - 1)
        prefetch(parents, parents[starts[nearer]])
        prefetch(parents, parents[ends[nearer]])
        one, other = starts[edge], ends[edge]
        above_one, above_other = parents[one], parents[other]
        while above_one != above_other:
            # Climb from the side with the higher parent. Choosing by value avoids a branch that cannot be predicted.
            climber = one if above_one > above_other else other
            other = other if above_one > above_other else one
            one, above_other = max(above_one, above_other), min(above_one, above_other)
            parents[climber] = above_other
            if climber == one:
                if len(merged):
                    merged[edge] = True
                break
            above_one = parents[one]


@kernel
def _flatten(parents: Indices) -> None:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@kernel
def _list_between(start: int, stop: int, labels: Indices, starts: Indices, ends: Indices, found: Indices) -> Indices:
    """Mark 64 edges in a word before listing any: a store to a place that is not yet known holds up later loads."""
    filled = np.uint64(0)
    for first in range(start, stop, 64):
        marks = np.uint64(0)
        for bit in range(min(64, stop - first)):
            edge = np.uint64(first + bit)
            marks |= np.uint64(labels[starts[edge]] != labels[ends[edge]]) << np.uint64(bit)
        while marks:
            edge = np.uint64(first + trailing_zeros(marks))
            if len(found) == 1:
                found[0, filled] = edge
            else:
                found[0, filled], found[1, filled] = starts[edge], ends[edge]
            filled += np.uint64(1)
            marks &= marks - np.uint64(1)
    return found[:, :filled].copy()
