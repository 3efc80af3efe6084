"""Disjoint sets of nodes, by Rem's method with splicing (Patwary, Blair and Manne, 2010).

`parents[v]` is never above v, so the root of a set is its lowest node. A join takes O(log n) amortised steps.
"""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.runtime import kernel, prefetch, run_ranges, split_evenly

_LOOK_AHEAD = 16


class DisjointSets:
    def __init__(self, node_count: int) -> None:
        self._parents = arrays.indices(0, node_count)

    def join(self, starts: Indices, ends: Indices) -> Mask:
        """Join the ends of each edge in turn, and mark the edges that merged two sets."""
        merged = np.zeros(len(starts), np.bool_)
        run_ranges(_join, split_evenly(len(starts), 2_000_000), starts, ends, self._parents, merged, serial=True)
        return merged

    def roots(self) -> Indices:
        """Return the lowest node of each node's set. The array changes with later joins."""
        _flatten(self._parents)
        return self._parents


def edges_between(labels: Indices, starts: Indices, ends: Indices) -> Indices:
    """Return the edges whose ends have different labels, ascending."""
    differ = np.empty(len(starts), np.bool_)
    run_ranges(_compare_ends, split_evenly(len(starts), 250_000), labels, starts, ends, differ)
    return arrays.indices_of(differ)


@kernel
def _join(start: int, stop: int, starts: Indices, ends: Indices, parents: Indices, merged: Mask) -> None:
    for edge in range(start, stop):
        ahead = min(edge + _LOOK_AHEAD, stop - 1)
        prefetch(parents, starts[ahead])
        prefetch(parents, ends[ahead])
        one, other = starts[edge], ends[edge]
        above_one, above_other = parents[one], parents[other]
        while above_one != above_other:
            # Climb from the side with the higher parent. Choosing by value avoids a branch that cannot be predicted.
            climber = one if above_one > above_other else other
            other = other if above_one > above_other else one
            one, above_other = max(above_one, above_other), min(above_one, above_other)
            parents[climber] = above_other
            if climber == one:
                merged[edge] = True
                break
            above_one = parents[one]


@kernel
def _flatten(parents: Indices) -> None:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@kernel
def _compare_ends(start: int, stop: int, labels: Indices, starts: Indices, ends: Indices, differ: Mask) -> None:
    for edge in range(np.uint64(start), np.uint64(stop)):
        differ[edge] = labels[starts[edge]] != labels[ends[edge]]
