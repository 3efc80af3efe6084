"""Moves the borders at which label propagation has stalled in ties, as on lattices and sparse graphs: O(n + m).

A node is torn if another label has nearly as many of its links as its own. Such nodes join the larger group, so small
groups are used up. That is done only after the votes: during them it would let one label flood the graph.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.community._tally import Links, Tally, count_floor, prefetch_links, tally_by_thread
from uql_engine.arrays import Array, Indices, Mask
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, split_evenly

_NEARLY = 0.75
_SAMPLE_SIZE = 2048
_STRIDE = 2_654_435_761  # a prime, so the sample does not follow the rows of a lattice
_LEAST_TORN_SHARE = 0.03  # of the nodes
_MOST_VOLUME_SHARE = 0.02  # groups of this size cost modularity as much
_PASSES = 2  # over the links, after which no new wave of moves starts
_MOST_WAVES = 200  # along a chain, each moves only a few nodes
_RANGE_SIZE = 50_000


class _Groups(NamedTuple):
    labels: Indices
    volumes: Array  # by label: the sum of the degrees
    most_volume: float


def move_borders(links: Links, labels: Indices, awake: Mask) -> bool:
    """Change labels, and wake the nodes that must vote again. Tell whether any label changed.

    The links must run both ways and have no weights, and the labels must be below the node count.
    """
    count, volume, tallies = len(labels), len(links.targets), tally_by_thread(len(labels), links)
    sample = (np.arange(min(count, _SAMPLE_SIZE)) * _STRIDE % max(count, 1)).astype(np.uint32)
    if len(_torn(links, labels, sample, tallies)) <= _LEAST_TORN_SHARE * len(sample):
        return False
    wave = _torn(links, labels, arrays.indices(0, count), tallies)
    before, links_left = labels.copy(), _PASSES * volume
    most_volume = max(_MOST_VOLUME_SHARE * volume, math.sqrt(volume))
    groups = _Groups(labels, np.bincount(labels, links.degrees, count), most_volume)
    is_waiting = np.zeros(count, np.bool_)
    is_waiting[wave] = awake[wave] = True
    for _ in range(_MOST_WAVES):
        if not len(wave) or links_left <= 0:
            break
        arguments = (wave, links, groups, is_waiting, *tallies())
        found = run_ranges(_join_larger, split_evenly(len(wave), _RANGE_SIZE), *arguments, work=volume, serial=True)
        links_left -= sum(links_read for _, links_read in found)
        wave = np.concatenate([later for later, _ in found])
        awake[wave] = True
    return not np.array_equal(labels, before)


def _torn(links: Links, labels: Indices, nodes: Indices, tallies: Callable[[], tuple[Tally]]) -> Indices:
    marks, bounds = np.empty(len(nodes), np.bool_), split_evenly(len(nodes), _RANGE_SIZE)
    run_ranges(_mark_torn, bounds, nodes, links, labels, marks, scratch=tallies, work=len(links.targets))
    return nodes[marks]


@inline_kernel
def _count_rivals(tally: Tally, links: Links, node: int, labels: Indices) -> tuple[int, int, int]:
    """List in `tally.met` the other labels at a node's links, and count them from the `count_floor`.

    Return the length of that list, the links to the node's own label, and the most to one other: 0 if none comes near.
    """
    held, listed, most = labels[node], 0, 0
    for arc in range(links.starts[node], links.stops[node]):
        tally.met[np.uint32(listed)] = label = labels[links.targets[arc]]
        listed += int(label != held)
    own = signed(links.stops[node] - links.starts[node]) - listed
    if listed >= _NEARLY * own:
        floor = count_floor(tally, listed)
        for slot in range(np.uint32(listed)):
            tally.counts[tally.met[slot]] = count = np.uint32(max(tally.counts[tally.met[slot]], floor) + np.uint32(1))
            most = max(most, signed(count - floor))
    return listed, own, most if most >= _NEARLY * own else 0


@kernel
def _mark_torn(start: int, stop: int, nodes: Indices, links: Links, labels: Indices, marks: Mask, tally: Tally) -> None:
    for position in range(start, stop):
        prefetch_links(links, nodes, position)
        marks[position] = _count_rivals(tally, links, nodes[position], labels)[2] > 0


@inline_kernel
def _largest_with_room(tally: Tally, links: Links, node: int, groups: _Groups) -> np.uint32:
    """Choose among the labels that have nearly the most of a node's links."""
    best, volumes = groups.labels[node], groups.volumes
    listed, own, most = _count_rivals(tally, links, node, groups.labels)
    if most:
        enough, floor = _NEARLY * max(most, own), signed(tally.counts[-1]) - listed
        best_volume = volumes[best] - (listed + own) if own >= enough else -2.0
        for slot in range(np.uint32(listed)):
            label = tally.met[slot]
            volume = volumes[label] if volumes[label] + (listed + own) <= groups.most_volume else -1.0
            wins = (signed(tally.counts[label]) - floor >= enough) & (volume > best_volume)
            best, best_volume = label if wins else best, volume if wins else best_volume
    return best


@kernel
def _join_larger(
    start: int, stop: int, wave: Indices, links: Links, groups: _Groups, is_waiting: Mask, tally: Tally
) -> tuple[Indices, int]:
    """Return the neighbours of the nodes that moved, unless they wait already, and the number of links read."""
    labels, links_read, filled = groups.labels, 0, 0
    for node in wave[start:stop]:
        links_read += signed(links.stops[node] - links.starts[node])
    later = np.empty(links_read + 1, np.uint32)
    for position in range(start, stop):
        prefetch_links(links, wave, position + 4)
        soon = wave[min(position + 3, len(wave) - 1)]
        for arc in range(links.starts[soon], links.stops[soon]):
            prefetch(labels, links.targets[arc])
            prefetch(is_waiting, links.targets[arc])
        node = wave[position]
        is_waiting[node], held, best = False, labels[node], _largest_with_room(tally, links, node, groups)
        if best != held:
            labels[node], degree = best, links.stops[node] - links.starts[node]
            groups.volumes[held] -= degree
            groups.volumes[best] += degree
            for arc in range(links.starts[node], links.stops[node]):
                later[np.uint32(filled)] = other = links.targets[arc]
                is_new = (labels[other] != best) & (not is_waiting[other])
                is_waiting[other] |= is_new
                filled += int(is_new)
    return later[:filled].copy(), links_read
