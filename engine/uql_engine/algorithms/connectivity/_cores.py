"""Core numbers, by peeling one level at a time (Dasari, Ranjan and Zubair, 2014): O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._prefetching import prefetch_neighbors
from uql_engine.arrays import MISSING, Indices, Ints
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges

_LOOK_AHEAD = 12
_ARCS_PER_RANGE = 20_000_000


def core_numbers(offsets: Indices, targets: Indices, *, most: int = MISSING) -> Indices:
    """Peel symmetric adjacency lists without loops; repeated arcs each count. Cores above `most` are given as it."""
    node_count = len(offsets) - 1
    cores, queue = np.empty(node_count, np.uint32), np.empty(node_count + 1, np.uint32)
    counters = np.array([-1, 0, node_count])
    state = (np.diff(offsets), cores, queue, arrays.indices(0, node_count), counters)
    bounds = np.linspace(0, node_count, len(targets) // _ARCS_PER_RANGE + 2, dtype=int).tolist()
    run_ranges(_peel, bounds, offsets, targets, min(most, MISSING), *state, serial=True)
    return cores


@inline_kernel
def fetch_queued(offsets: Indices, targets: Indices, queue: Indices, place: int, queued: int) -> None:
    """Start to fetch the arcs of the nodes that stand a little behind `place` in a queue."""
    prefetch(offsets, queue[min(place + 2 * _LOOK_AHEAD, queued - 1)])
    first_arc = offsets[queue[min(place + _LOOK_AHEAD, queued - 1)]]
    prefetch(targets, first_arc)
    prefetch(targets, first_arc + 16)


@kernel
def _peel(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    most: int,
    degrees: Indices,
    cores: Indices,
    queue: Indices,
    remaining: Indices,
    counters: Ints,
) -> None:
    """Remove the nodes at places `start` to `stop` of the queue. A node joins it when its degree falls to the level."""
    level, queued, remaining_count = counters[0], counters[1], counters[2]
    for place in range(start, stop):
        while place == queued:
            level += 1
            kept = 0
            for index in range(remaining_count):
                queue[queued] = remaining[kept] = node = remaining[index]
                queued += (degrees[node] == level) | ((degrees[node] > level) & (level == most))
                kept += degrees[node] > level
            remaining_count = kept
        node = queue[place]
        cores[node] = level
        if queued == len(cores):  # all the rest are in this core, and it is often the largest by far
            continue
        fetch_queued(offsets, targets, queue, place, queued)
        prefetch_neighbors(offsets, targets, queue[min(place + _LOOK_AHEAD // 2, queued - 1)], degrees)
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            degrees[other] -= 1
            if degrees[other] == level:
                queue[queued] = other
                queued += 1
    counters[0], counters[1], counters[2] = level, queued, remaining_count
