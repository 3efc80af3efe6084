"""Moves the borders at which label propagation has stalled in ties, as it does on lattices and sparse graphs: O(n + m).

A node is torn if another label has nearly as many of its links as its own. Such nodes join the larger group, so small
groups are used up. That is done only after the votes: during them it would let one label flood the graph.
"""

from __future__ import annotations

import math

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.community._tally import Links, Tally, clear, count_links, empty_tally, prefetch_links
from uql_engine.arrays import Floats, Indices, Ints, Mask
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, split_evenly

_NEARLY = 0.75
_SAMPLE_SIZE = 2048
_LEAST_TORN_SHARE = 0.08  # of the nodes. With fewer, modularity gains 0.03 or less
_MOST_VOLUME_SHARE = 0.02  # groups of this size cost modularity as much
_PASSES = 2  # over the links, at most
_RANGE_SIZE = 50_000


def move_borders(links: Links, labels: Indices) -> bool:
    """Change labels below the node count, and tell whether any did. The links must run both ways, without weights."""
    count, volume = len(labels), len(links.targets)
    sample = np.arange(0, count, count // _SAMPLE_SIZE + 1, dtype=np.uint32)
    if len(_torn(links, labels, sample)) <= _LEAST_TORN_SHARE * len(sample):
        return False
    waiting = _torn(links, labels, arrays.indices(0, count))
    is_waiting, later = np.zeros(count, np.bool_), np.empty(count + 1, np.uint32)
    is_waiting[waiting] = True
    volumes, most_volume = (
        np.bincount(labels, links.degrees, count),
        max(_MOST_VOLUME_SHARE * volume, math.sqrt(volume)),
    )
    state = (links, labels, volumes, most_volume, is_waiting, later, empty_tally(count, links))
    links_left, before = _PASSES * volume, labels.copy()
    while len(waiting) and links_left > 0:
        filled, bounds = np.zeros(1, np.int64), split_evenly(len(waiting), _RANGE_SIZE)
        links_left -= sum(run_ranges(_join_larger, bounds, waiting, filled, *state, work=volume, serial=True))
        waiting = later[: filled[0]].copy()
    return not np.array_equal(labels, before)


def _torn(links: Links, labels: Indices, nodes: Indices) -> Indices:
    def scratch() -> tuple[Tally]:
        return (empty_tally(len(labels), links),)

    marks, bounds = np.empty(len(nodes), np.bool_), split_evenly(len(nodes), _RANGE_SIZE)
    run_ranges(_mark_torn, bounds, nodes, links, labels, marks, scratch=scratch, work=len(links.targets))
    return nodes[marks]


@inline_kernel
def _most_for_another(tally: Tally, met_count: int, held: int) -> float:
    most = 0.0
    for slot in range(np.uint32(met_count)):
        label = tally.met[slot]
        most = max(most, tally.totals[label] * signed(label != held))
    return most


@kernel
def _mark_torn(start: int, stop: int, nodes: Indices, links: Links, labels: Indices, marks: Mask, tally: Tally) -> None:
    for position in range(start, stop):
        prefetch_links(links, nodes, position)
        met_count, held = count_links(tally, links, nodes[position], labels), labels[nodes[position]]
        marks[position] = _most_for_another(tally, met_count, held) >= _NEARLY * tally.totals[held] > 0
        clear(tally, met_count)


@kernel
def _join_larger(
    start: int,
    stop: int,
    waiting: Indices,
    filled: Ints,
    links: Links,
    labels: Indices,
    volumes: Floats,
    most_volume: float,
    is_waiting: Mask,
    later: Indices,
    tally: Tally,
) -> int:
    """Give each node the largest of its nearly heaviest labels that has room. Return the number of links read.

    The neighbours of those that change are added to `later`, which holds `filled[0]` nodes.
    """
    links_read = 0
    for position in range(start, stop):
        prefetch_links(links, waiting, position + 4)
        soon = waiting[min(position + 3, len(waiting) - 1)]
        for arc in range(links.starts[soon], links.stops[soon]):
            prefetch(labels, links.targets[arc])
            prefetch(is_waiting, links.targets[arc])
        node = waiting[position]
        is_waiting[node], held, degree = False, labels[node], count_links(tally, links, node, labels)
        enough = _NEARLY * max(_most_for_another(tally, degree, held), tally.totals[held])
        best, best_volume = held, volumes[held] - degree if tally.totals[held] >= enough else -1.0
        for slot in range(np.uint32(degree)):
            label = tally.met[slot]
            if label != held and tally.totals[label] >= enough:
                volume = volumes[label] if volumes[label] + degree <= most_volume else -0.5
                if volume > best_volume:
                    best, best_volume = label, volume
        clear(tally, degree)
        links_read += degree
        if best != held:
            labels[node], volumes[held], volumes[best] = best, volumes[held] - degree, volumes[best] + degree
            for arc in range(links.starts[node], links.stops[node]):
                later[filled[0]] = other = links.targets[arc]
                is_new = (labels[other] != best) & (not is_waiting[other])
                is_waiting[other] |= is_new
                filled[0] += is_new
    return links_read
