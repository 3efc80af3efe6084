"""The shortest-path core: Dijkstra's method, which can be paused and resumed.

Waiting nodes lie in a ring of narrow buckets (Dial, 1969), and only the nearest bucket is ordered, in a binary heap.
That is O(m) where the lengths are spread evenly, and O(m log n) whatever they are.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from uql_engine.algorithms._prefetching import prefetch_neighbors
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import MISSING, Array, Floats, Indices, Ints
from uql_engine.errors import DataError
from uql_engine.graph.topology import Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, inline_kernel, kernel, prefetch, trailing_zeros

TIE = 1e-10  # lengths that differ by at most this share are equal, in every path algorithm
NO_LENGTHS: Floats = np.empty(0)
_NO_LANDMARKS: Floats = np.empty((0, 0))
_BUCKETS = 4096
_SETTLED, _HEAP_SIZE, _ENTRIES, _WAITING, _BUCKET = range(5)


class Network(NamedTuple):
    """Arcs with lengths; without `lengths`, each is 1 long.

    Where there are `landmarks`, no path from v to `goal` is shorter than any of `landmarks[goal] - landmarks[v]`.
    """

    offsets: Indices
    targets: Indices
    lengths: Floats
    shortest: float
    longest: float
    landmarks: Floats = _NO_LANDMARKS
    goal: int = 0

    @property
    def size(self) -> int:
        return len(self.offsets) + len(self.targets)


class Search(NamedTuple):
    """One search's working arrays. `order` lists the settled nodes, each after those on its shortest paths."""

    distances: Floats
    order: Indices
    counters: Ints
    heap_keys: Floats
    heap_nodes: Indices
    last_entries: Indices  # each bucket is a linked list of entries
    entries: Indices  # rows of a node and the entry before
    occupied: Array  # a bit for each bucket

    @property
    def settled(self) -> Indices:
        return self.order[: self.counters[_SETTLED]]

    @property
    def effort(self) -> int:
        """About how many nodes have been seen."""
        return int(self.counters[_SETTLED] + self.counters[_ENTRIES])

    @property
    def horizon(self) -> float:
        """No node that has yet to be settled is nearer than this."""
        return float(self.heap_keys[0]) if self.counters[_HEAP_SIZE] else np.inf


def network_of(graph: GraphView, direction: Direction) -> Network:
    adjacency, weights = graph.adjacency(direction), graph.weights
    lengths = graph.arc_weights(adjacency)
    if weights is None or lengths is None or not len(lengths):
        return Network(adjacency.offsets, adjacency.targets, NO_LENGTHS, 1.0, 1.0)
    shortest, longest = graph.arc_weight_memo("extremes", lambda: (float(weights.min()), float(weights.max())))
    if max(longest, -shortest) * graph.node_count**2 == np.inf:
        edge = graph.describe("edge", int(np.abs(weights).argmax()))
        raise DataError(f"The weight of {edge} is so large that sums of lengths could overflow.")
    return Network(adjacency.offsets, adjacency.targets, lengths, shortest, longest)


def new_search(network: Network) -> Search:
    node_count, capacity = len(network.offsets) - 1, len(network.targets) + 1  # only the part in use is ever touched
    return Search(
        np.full(node_count, np.inf),
        np.empty(node_count, np.uint32),
        np.zeros(5, np.int64),
        np.empty(capacity),
        np.empty(capacity, np.uint32),
        np.full(_BUCKETS, MISSING, np.uint32),
        np.empty((capacity, 2), np.uint32),
        np.zeros(_BUCKETS // 64, np.uint64),
    )


def lengths_from(network: Network, source: int) -> Floats:
    """Return the distance of each node, or infinity."""
    search, step, wanted = new_search(network), 200_000, 0
    begin.sized(1)(search, source)
    while search.horizon < np.inf:
        current_job().report(wanted, len(search.order))
        wanted += step
        settle.sized(network.size)(network, search, np.inf, wanted)
    return search.distances


@inline_kernel
def is_tight(before: float, length: float, after: float) -> bool:
    """Tell whether an arc of this length lies on a shortest path, given the distances of its ends."""
    return abs(before + length - after) <= TIE * (abs(before) + abs(length))


@inline_kernel
def begin(search: Search, source: Any) -> None:
    """Start from a source, on arrays that are new or whose last search ran to its end."""
    distances, order, counters = search.distances, search.order, search.counters
    for index in range(counters[_SETTLED]):
        distances[order[index]] = np.inf
    distances[source] = search.heap_keys[0] = 0.0
    search.heap_nodes[0] = source
    counters[_SETTLED] = counters[_ENTRIES] = counters[_BUCKET] = 0
    counters[_HEAP_SIZE] = 1


@kernel
def settle(network: Network, search: Search, radius: float, enough: int) -> int:
    """Settle nodes within `radius` until there are `enough` or no more, and return how many there are in all."""
    offsets, targets, lengths, shortest, longest, landmarks, goal = network
    distances, order, counters, heap_keys, heap_nodes, last_entries, entries, occupied = search
    settled, heap_size, bucket = counters[_SETTLED], counters[_HEAP_SIZE], counters[_BUCKET]
    entry_count, waiting = counters[_ENTRIES], counters[_WAITING]
    scale = (_BUCKETS - 2) / max(longest, 1e-300)  # no arc reaches round the ring
    while True:
        while waiting and not heap_size:
            bucket = _next_occupied(occupied, bucket)
            entry, last_entries[bucket % _BUCKETS] = last_entries[bucket % _BUCKETS], MISSING
            while entry != MISSING:
                node, entry = entries[entry, 0], entries[entry, 1]
                waiting -= 1
                if int(distances[node] * scale) == bucket:  # or else it has moved to an earlier one
                    prefetch(offsets, node)
                    _heap_push(heap_keys, heap_nodes, heap_size, distances[node], node)
                    heap_size += 1
        if settled >= enough or not heap_size:
            break

        # Nothing can improve on the nodes within one shortest arc of the nearest, so they are settled together.
        first, final = settled, heap_keys[0] + shortest
        if shortest * scale >= 2:  # which is the whole bucket
            for index in range(heap_size):
                order[settled + index] = heap_nodes[index]
            settled, heap_size = settled + heap_size, 0
        while heap_size and heap_keys[0] <= final:
            if heap_keys[0] == distances[heap_nodes[0]]:
                order[settled] = heap_nodes[0]
                settled += 1
            heap_size -= 1
            _heap_pop(heap_keys, heap_nodes, heap_size)

        for index in range(first, settled):
            if index + 16 < settled:
                prefetch(offsets, order[index + 16])
                prefetch(distances, order[index + 16])
            if index + 4 < settled:
                prefetch_neighbors(offsets, targets, order[index + 4], distances)
            if index + 8 < settled:
                _prefetch_arcs(offsets, targets, lengths, order[index + 8])
            elif heap_size:
                _prefetch_arcs(offsets, targets, lengths, heap_nodes[0])
            node = order[index]
            distance = distances[node]
            if len(landmarks) and distance + lower_bound(landmarks, node, goal) > radius:
                continue
            for arc in range(offsets[node], offsets[node + 1]):
                other, offer = targets[arc], distance + weight_at(lengths, arc)
                known = distances[other]
                if offer < known and offer <= radius:
                    distances[other] = offer
                    place = int(offer * scale)
                    if place == bucket:
                        _heap_push(heap_keys, heap_nodes, heap_size, offer, other)
                        heap_size += 1
                    elif known * scale >= place + 1:  # it is not in that bucket yet
                        slot = place % _BUCKETS
                        entries[entry_count, 0], entries[entry_count, 1] = other, last_entries[slot]
                        last_entries[slot] = entry_count
                        occupied[slot >> 6] |= np.uint64(1) << np.uint64(slot & 63)
                        entry_count += 1
                        waiting += 1
    counters[_SETTLED], counters[_HEAP_SIZE], counters[_BUCKET] = settled, heap_size, bucket
    counters[_ENTRIES], counters[_WAITING] = entry_count, waiting
    return settled


@inline_kernel
def lower_bound(landmarks: Floats, node: Any, goal: int) -> float:
    bound = 0.0
    for column in range(landmarks.shape[1]):
        at_goal, at_node = landmarks[goal, column], landmarks[node, column]
        gap = at_goal - at_node - TIE * min(abs(at_goal), abs(at_node))  # less what rounding may have added
        if gap > bound:  # false for NaN, where the landmark is cut off from both
            bound = gap
    return bound


@inline_kernel
def _prefetch_arcs(offsets: Indices, targets: Indices, lengths: Floats, node: Any) -> None:
    first = np.int64(offsets[node])
    for ahead in range(0, 24, 8):
        prefetch(lengths, first + ahead)
    prefetch(targets, first)
    prefetch(targets, first + 16)


@inline_kernel
def _next_occupied(occupied: Array, bucket: int) -> int:
    """Find the next bucket that has entries, and unmark it."""
    word = occupied[bucket % _BUCKETS >> 6] >> np.uint64(bucket & 63)
    while not word:
        bucket = (bucket | 63) + 1
        word = occupied[bucket % _BUCKETS >> 6]
    bucket += trailing_zeros(word)
    occupied[bucket % _BUCKETS >> 6] ^= np.uint64(1) << np.uint64(bucket & 63)
    return bucket


@inline_kernel
def _heap_push(keys: Floats, nodes: Indices, size: int, key: float, node: Any) -> None:
    hole = size
    while hole and keys[(hole - 1) >> 1] > key:
        parent = (hole - 1) >> 1
        keys[hole], nodes[hole] = keys[parent], nodes[parent]
        hole = parent
    keys[hole], nodes[hole] = key, node


@inline_kernel
def _heap_pop(keys: Floats, nodes: Indices, last: int) -> None:
    """Replace the root by the last item."""
    key, hole = keys[last], 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[hole], nodes[hole] = keys[child], nodes[child]
        hole = child
    keys[hole], nodes[hole] = key, nodes[last]
