"""Core numbers, by peeling one level at a time (Dasari, Ranjan and Zubair, 2014): O(n + m).

The arcs of many removed nodes are copied end to end, and then followed in one loop without branches. That spares the
processor a wrong guess at the end of each list, and at each neighbour that falls to the level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices, Ints
from uql_engine.graph.topology import Adjacency
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, trailing_zeros
from uql_engine.runtime.vectors import SLACK, copy_run

_LOOK_AHEAD = 12
_ARCS_AHEAD = 32
_ARCS_AT_ONCE = 2048
_ARCS_PER_RANGE = 20_000_000


class Lists(NamedTuple):
    """Symmetric adjacency lists. A node's degree counts all its arcs but those to itself."""

    offsets: Indices
    targets: Indices
    degrees: Indices


def without_repeats(adjacency: Adjacency) -> Lists:
    """Turn each arc that repeats an earlier one into a loop. That is much quicker than sorting and closing up."""
    offsets, targets = adjacency.offsets, adjacency.targets
    kept, degrees = np.empty_like(targets), np.empty(len(offsets) - 1, np.uint32)
    arguments = offsets, targets, kept, degrees
    run_ranges(_loop_repeats, adjacency.bounds, *arguments, scratch=lambda: (np.full_like(degrees, MISSING),))
    return Lists(offsets, targets if degrees.sum() == len(targets) else kept, degrees)


def core_numbers(offsets: Indices, targets: Indices, degrees: Indices | None = None, *, most: int = MISSING) -> Indices:
    """Peel `Lists`, which need no `degrees` if they have no loops. Cores above `most` are given as it."""
    node_count = len(offsets) - 1
    cores = np.diff(offsets) if degrees is None else degrees.copy()
    queue, counters = np.empty(node_count, np.uint32), np.array([-1, 0, node_count])
    arcs = np.empty(_ARCS_AT_ONCE + int(np.diff(offsets).max(initial=0)) + _ARCS_AHEAD + SLACK, np.uint32)
    state = (cores, queue, arrays.indices(0, node_count), arcs, counters)
    bounds = np.linspace(0, node_count, len(targets) // _ARCS_PER_RANGE + 2, dtype=int).tolist()
    run_ranges(_peel, bounds, offsets, targets, most, *state, serial=True)
    return cores if most >= MISSING else np.minimum(cores, np.uint32(most))


@inline_kernel
def fetch_queued(offsets: Indices, targets: Indices, queue: Indices, place: int, queued: int) -> None:
    """Start to fetch the arcs of the nodes that stand a little behind `place` in a queue."""
    prefetch(offsets, queue[min(place + 2 * _LOOK_AHEAD, queued - 1)])
    first_arc = offsets[queue[min(place + _LOOK_AHEAD, queued - 1)]]
    prefetch(targets, first_arc)
    prefetch(targets, first_arc + 16)


@kernel
def _loop_repeats(
    start: int, stop: int, offsets: Indices, targets: Indices, kept: Indices, degrees: Indices, last_seen_from: Indices
) -> None:
    for node in range(np.uint32(start), np.uint32(stop)):
        last_seen_from[node], degree = node, 0
        for arc in range(offsets[node], offsets[node + 1]):
            prefetch(last_seen_from, targets[min(signed(arc) + 2 * _LOOK_AHEAD, len(targets) - 1)])
            other = targets[arc]
            is_new = last_seen_from[other] != node
            last_seen_from[other] = node
            kept[arc] = other if is_new else node
            degree += is_new
        degrees[node] = degree


@kernel
def _peel(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    most: int,
    degrees: Indices,
    queue: Indices,
    remaining: Indices,
    arcs: Indices,
    counters: Ints,
) -> None:
    """Remove the nodes at places `start` to `stop` of the queue.

    A node joins it when its degree falls to the level. The degree then falls no further, and is its core number.
    """
    level, queued, remaining_count = counters[0], counters[1], counters[2]
    place = start
    while place < stop and queued < len(queue) and level < most:  # the last core is often the largest by far
        if place == queued:
            if remaining_count > 1.5 * (len(queue) - queued):
                remaining_count = _append_by_degree(
                    level + 1, MISSING, remaining[:remaining_count], degrees, remaining, 0
                )
            level += 1
            queued = _append_by_degree(level, level, remaining[:remaining_count], degrees, queue, queued)
            continue
        filled, last = 0, min(queued, stop)
        while place < last and filled < _ARCS_AT_ONCE:
            fetch_queued(offsets, targets, queue, place, queued)
            node = queue[place]
            copy_run(targets, offsets[node], offsets[node + 1], arcs, filled)
            filled, place = filled + signed(offsets[node + 1] - offsets[node]), place + 1
        arcs[filled] = arcs[filled + 1] = arcs[filled + 2] = node  # a removed node changes nothing
        queued = _lower(level, arcs, filled, degrees, queue, queued)
    counters[0], counters[1], counters[2] = level, queued, remaining_count


@inline_kernel
def _append_by_degree(least: int, most: int, nodes: Indices, degrees: Indices, listed: Indices, count: int) -> int:
    """List the nodes with a degree from `least` to `most` after the first `count`, and return the new count."""
    for first in range(0, len(nodes), 64):
        marks = np.uint64(0)
        for bit in range(min(64, len(nodes) - first)):
            degree = signed(degrees[nodes[np.uint64(first + bit)]])
            marks |= np.uint64((least <= degree) & (degree <= most)) << np.uint64(bit)
        count = _append_marked(nodes, first, marks, listed, count)
    return count


@inline_kernel
def _lower(level: int, nodes: Indices, count: int, degrees: Indices, queue: Indices, queued: int) -> int:
    """Take one from each node's degree, and queue those that fall to the level."""
    for first in range(0, count, 64):
        marks = np.uint64(0)
        for bit in range(0, min(64, count - first), 4):
            at = first + bit
            for ahead in range(4):
                prefetch(degrees, nodes[np.uint64(at + ahead + _ARCS_AHEAD)])
            # Read together, since a load waits until the places of all earlier stores are known.
            four = nodes[np.uint64(at)], nodes[np.uint64(at + 1)], nodes[np.uint64(at + 2)], nodes[np.uint64(at + 3)]
            falls = np.uint64(0)
            for index in range(4):
                degree = signed(degrees[four[index]])
                degrees[four[index]] = degree - (degree > level)
                falls |= np.uint64(degree == level + 1) << np.uint64(index)
            marks |= falls << np.uint64(bit)
        queued = _append_marked(nodes, first, marks, queue, queued)
    return queued


@inline_kernel
def _append_marked(nodes: Indices, first: int, marks: np.uint64, listed: Indices, count: int) -> int:
    while marks:
        listed[np.uint64(count)] = nodes[np.uint64(first + trailing_zeros(marks))]
        count += 1
        marks &= marks - np.uint64(1)
    return count
