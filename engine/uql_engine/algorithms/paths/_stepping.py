"""Costs from one source by rho-stepping (Dong, Gu, Sun and Zhang, 2021), for when the order of the nodes is not needed.

Each step follows the arcs of about the nearest tenth of the waiting nodes, in loops without branches. A node that is
taken too early is taken again, which is rare unless the lengths differ wildly. Then Dijkstra's method starts afresh.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine.algorithms._dijkstra import Network, lengths_from
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.runtime import current_job, inline_kernel, kernel, prefetch, signed, trailing_zeros
from uql_engine.runtime.vectors import SLACK, copy_run

_SAMPLES = 12
_ARCS_AT_ONCE = 1024
_NODES_AHEAD = 8
_ARCS_PER_CALL = 5_000_000
_MOST_PASSES = 6  # the work that is allowed, in passes over the network
_ENTRIES_PER_ARC = 16  # that can be scanned in the time of following one


class _Entries(NamedTuple):
    nodes: Indices
    costs: Floats


def stepped_lengths(network: Network, source: int) -> Floats:
    """Return the distance of each node, or infinity. The network must have lengths, none negative."""
    node_count, arc_count = len(network.offsets) - 1, len(network.targets)
    distances = np.full(node_count, np.inf)
    # Only the part in use is ever touched.
    waiting, near, offers = map(_entries, (2 * arc_count + 1, node_count + 1, arc_count + SLACK))
    distances[source], waiting.nodes[0], waiting.costs[0] = 0.0, source, 0.0
    counters, step = np.array([1, 0]), _step.sized(network.size)
    while counters[0]:
        size, work = counters.tolist()
        if size > arc_count + 1 or work > _MOST_PASSES * network.size:
            return lengths_from(network, source)
        current_job().report(min(work, network.size), network.size)
        enough = work + min(_ARCS_PER_CALL, network.size)
        samples = _SAMPLES * (1 + work // network.size) ** 2  # smaller steps, where nodes have been taken again
        step(*network[:3], distances, waiting, near, offers, counters, samples, enough)
    return distances


def _entries(room: int) -> _Entries:
    return _Entries(np.empty(room, np.uint32), np.empty(room))


@kernel
def _step(
    offsets: Indices,
    targets: Indices,
    lengths: Floats,
    distances: Floats,
    waiting: _Entries,
    near: _Entries,
    offers: _Entries,
    counters: Ints,
    samples: int,
    enough: int,
) -> None:
    """Step until `enough` work is done in all, or until a step, which adds an entry per arc at most, might not fit."""
    size, work = counters[0], counters[1]
    while 0 < size <= len(targets) + 1 and work < enough:
        work += size // _ENTRIES_PER_ARC
        size, count = _take_near(waiting, size, samples, distances, offsets, near)
        place = 0
        while place < count:
            filled = 0
            while place < count and filled < _ARCS_AT_ONCE:
                _fetch_ahead(offsets, targets, lengths, near.nodes, place, count)
                node, base = near.nodes[np.uint64(place)], near.costs[np.uint64(place)]
                first, end = signed(offsets[node]), signed(offsets[node + 1])
                copy_run(targets, first, end, offers.nodes, filled)
                copy_run(lengths, first, end, offers.costs, filled)  # type: ignore[arg-type]
                for chunk in range(filled, filled + end - first, 8):  # whole vectors, into the slack
                    for lane in range(8):
                        offers.costs[np.uint64(chunk + lane)] += base
                filled, place = filled + end - first, place + 1
            size = _accept(offers, filled, distances, waiting, size)
            work += filled
    counters[0], counters[1] = size, work


@inline_kernel
def _take_near(
    waiting: _Entries, size: int, samples: int, distances: Floats, offsets: Indices, near: _Entries
) -> tuple[int, int]:
    """Move out the entries up to the least of a sample, but for outdated ones. Return how many stay, and are near."""
    nodes, costs = waiting
    bound, count = costs[0], 0
    for sampled in range(size - 1, 0, -(size // samples + 1)):
        bound = min(bound, costs[sampled])
    for top in range(size - 1, -1, -64):  # downwards, so that an entry that fills a gap has been seen
        marks = np.uint64(0)
        for bit in range(min(64, top + 1)):
            marks |= np.uint64(costs[np.uint64(top - bit)] <= bound) << np.uint64(bit)
        while marks:
            at = np.uint64(top - trailing_zeros(marks))
            marks &= marks - np.uint64(1)
            node, cost = nodes[at], costs[at]
            size -= 1
            nodes[at], costs[at] = nodes[np.uint64(size)], costs[np.uint64(size)]
            near.nodes[np.uint64(count)], near.costs[np.uint64(count)] = node, cost
            prefetch(offsets, node)
            count += int(cost == distances[node])
    return size, count


@inline_kernel
def _fetch_ahead(offsets: Indices, targets: Indices, lengths: Floats, nodes: Indices, place: int, count: int) -> None:
    prefetch(offsets, nodes[np.uint64(min(place + 3 * _NODES_AHEAD, count - 1))])
    first = signed(offsets[nodes[np.uint64(min(place + _NODES_AHEAD, count - 1))]])
    for ahead in range(0, 24 if len(targets) > 6 * len(offsets) else 8, 8):
        prefetch(targets, first + ahead)
        prefetch(lengths, first + ahead)


@inline_kernel
def _accept(offers: _Entries, count: int, distances: Floats, waiting: _Entries, size: int) -> int:
    """Lower the distances that the offers improve on, and let their nodes wait. Return how many entries do."""
    for first in range(0, count, 64):
        marks = np.uint64(0)
        for bit in range(min(64, count - first)):
            at = np.uint64(first + bit)
            marks |= np.uint64(offers.costs[at] < distances[offers.nodes[at]]) << np.uint64(bit)
        while marks:
            at = np.uint64(first + trailing_zeros(marks))
            marks &= marks - np.uint64(1)
            node, cost = offers.nodes[at], offers.costs[at]
            if cost < distances[node]:  # an offer just before may have been lower
                distances[node] = waiting.costs[np.uint64(size)] = cost
                waiting.nodes[np.uint64(size)] = node
                size += 1
    return size
