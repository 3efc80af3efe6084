"""Kahn's method (1962): removes the nodes that no arc enters, a level at a time, in O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.connectivity._cores import fetch_queued
from uql_engine.arrays import MISSING, Indices, Ints
from uql_engine.graph.topology import Adjacency
from uql_engine.runtime import kernel, run_ranges, split_evenly


def peeled(adjacency: Adjacency, arcs_entering: Ints | Indices) -> tuple[Indices, Indices]:
    """Return the nodes that no cycle leads to, in topological order, and each node's level or MISSING."""
    waiting, count = arcs_entering.astype(np.uint32), len(arcs_entering)
    first = arrays.indices_of(waiting == 0)
    queue, levels = np.empty(count + 1, np.uint32), np.full(count, MISSING, np.uint32)
    queue[: len(first)] = first
    counters = np.array([0, len(first), len(first)])
    state = (waiting, queue, levels, counters)
    run_ranges(_release, split_evenly(count, 500_000), adjacency.offsets, adjacency.targets, *state, serial=True)
    return queue[: counters[2]], levels


@kernel
def _release(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    waiting: Indices,
    queue: Indices,
    levels: Indices,
    counters: Ints,
) -> None:
    """Remove the nodes at places `start` to `stop` of the queue. A node joins it when it waits for no more arcs."""
    level, level_end, queued = counters[0], counters[1], counters[2]
    for place in range(start, stop):
        if place >= queued:
            break
        if place == level_end:
            level, level_end = level + 1, queued
        fetch_queued(offsets, targets, queue, place, queued)
        node = queue[place]
        levels[node] = level
        for arc in range(offsets[node], offsets[node + 1]):
            queue[queued] = other = targets[arc]
            waiting[other] -= 1
            queued += waiting[other] == 0
    counters[0], counters[1], counters[2] = level, level_end, queued
