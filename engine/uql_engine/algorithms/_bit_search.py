"""The kernels of the multi-source breadth-first search: 64 searches at a time, one to each bit of a word."""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._tallies import record
from uql_engine.arrays import MISSING, Array, Floats, Indices, Mask
from uql_engine.graph.topology import Adjacency
from uql_engine.runtime import count_ones, inline_kernel, kernel, prefetch, trailing_zeros

LANES = 64
BY_SOURCE, BY_NODE, BY_PAIR = range(3)
_BYTE_ONES = np.uint64(0x0101010101010101)


def word_scratch(node_count: int) -> tuple[Array, ...]:
    """The last arguments of `tally_hops`, which leaves them ready for another call."""
    size = node_count + 1
    words = (np.zeros(length, np.uint64) for length in (size, size, size, LANES))
    return (*words, *(np.empty(size, np.uint32) for _ in range(3)))


def nearby_order(adjacency: Adjacency, sources: Indices) -> Indices:
    """Return an order of the sources in which those that share a word tend to lie near each other."""
    if len(sources) <= LANES:
        return arrays.indices(0, len(sources))
    slots = np.full(len(adjacency.degrees), MISSING, np.uint32)
    slots[sources] = arrays.indices(0, len(sources))
    order = sources
    for group_size in (len(sources), LANES):  # seeds in search order leave fewer scraps between the groups
        seeds, order = order, np.empty(len(sources), np.uint32)
        _group_nearby(adjacency.offsets, adjacency.targets, seeds, group_size, slots != MISSING, order)
    return slots[order]


@kernel
def _group_nearby(
    offsets: Indices, targets: Indices, seeds: Indices, group_size: int, waiting: Mask, order: Indices
) -> None:
    """Grow a ball of waiting nodes around each seed in turn, until the current group is full."""
    size = 0
    for seed in seeds:
        if not waiting[seed]:
            continue
        waiting[seed] = False
        order[size] = seed
        index, full = size, (size // group_size + 1) * group_size
        size += 1
        while index < size < full:
            for arc in range(offsets[order[index]], offsets[order[index] + 1]):
                if waiting[targets[arc]] and size < full:
                    waiting[targets[arc]] = False
                    order[size] = targets[arc]
                    size += 1
            index += 1


@kernel
def tally_hops(
    start: int,
    stop: int,
    sources: Indices,
    mode: int,
    offsets: Indices,
    targets: Indices,
    back_offsets: Indices,
    back_targets: Indices,
    first_hop: int,
    last_hop: int,
    tallies: Floats,
    seen: Array,
    pending: Array,
    words: Array,
    lane_counts: Array,
    nodes: Indices,
    candidates: Indices,
    trail: Indices,
) -> None:
    """Tally the hops in a row for each source or for each node reached, or note them by source and node.

    The frontier is `nodes[:size]`, and `words` says which searches have just arrived at each.
    """
    for batch in range(start, stop, LANES):
        size = min(LANES, stop - batch)
        for lane in range(size):
            nodes[lane], words[lane] = sources[batch + lane], np.uint64(1) << np.uint64(lane)
        hop = touched = 0
        while size:
            if hop >= first_hop and mode == BY_SOURCE:
                _count_lanes(words, size, lane_counts)
                for lane in range(min(LANES, stop - batch)):
                    record(tallies, batch + lane, float(hop), np.int64(lane_counts[lane]))
                    lane_counts[lane] = 0
            elif hop >= first_hop and mode == BY_NODE:
                for index in range(size):
                    record(tallies, np.int64(nodes[index]), float(hop), count_ones(words[index]))
            elif hop >= first_hop:
                for index in range(size):
                    word = words[index]
                    while word:
                        tallies[batch + trailing_zeros(word), nodes[index]] = hop
                        word &= word - np.uint64(1)
            if hop == last_hop:
                break
            arc_count, alive = np.int64(0), np.uint64(0)
            for index in range(size):
                node = nodes[index]
                trail[touched] = node
                touched += seen[node] == 0
                seen[node] |= words[index]
                alive |= words[index]
                prefetch(targets, offsets[node])
                arc_count += np.int64(offsets[node + 1] - offsets[node])
            if arc_count * 5 > len(targets) + len(offsets):
                size = _pull(back_offsets, back_targets, seen, alive, nodes, words)
            else:
                size = _push(offsets, targets, seen, pending, candidates, nodes, words, size)
            hop += 1
        for index in range(touched):
            seen[trail[index]] = 0


@inline_kernel
def _push(
    offsets: Indices,
    targets: Indices,
    seen: Array,
    pending: Array,
    candidates: Indices,
    nodes: Indices,
    words: Array,
    size: int,
) -> int:
    candidate_count = 0
    for index in range(size):
        node, word = nodes[index], words[index]
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            before = pending[other]
            pending[other] = before | word
            candidates[np.uint64(candidate_count)] = other
            candidate_count += before == 0
    size = 0
    for index in range(candidate_count):
        node = candidates[index]
        arrived = pending[node] & ~seen[node]
        pending[node] = 0
        nodes[np.uint64(size)], words[np.uint64(size)] = node, arrived
        size += arrived != 0
    return size


@inline_kernel
def _pull(offsets: Indices, targets: Indices, seen: Array, alive: np.uint64, nodes: Indices, words: Array) -> int:
    size = 0
    for node in range(len(offsets) - 1):
        absent = alive & ~seen[node]
        if absent:
            near = np.uint64(0)
            for arc in range(offsets[node], offsets[node + 1]):
                near |= seen[targets[arc]]
                if not absent & ~near:
                    break
            nodes[size], words[size] = node, near & absent
            size += (near & absent) != 0
    return size


@inline_kernel
def _count_lanes(words: Array, size: int, counts: Array) -> None:
    """Add up each bit position over the words, eight at a time in the bytes of a sum, which hold up to 255."""
    for first in range(0, size, 240):
        for shift in range(8):
            sums = np.uint64(0)
            for index in range(np.uint64(first), np.uint64(min(first + 240, size))):
                sums += (words[index] >> np.uint64(shift)) & _BYTE_ONES
            for byte in range(8):
                counts[8 * byte + shift] += (sums >> np.uint64(8 * byte)) & np.uint64(255)
