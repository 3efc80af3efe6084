"""A head start for label propagation where nodes have few neighbours: O(n + m).

There, labels that start apart soon meet in ties everywhere, and the votes end with a few nodes to each label.
"""

from __future__ import annotations

import math

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.community._tally import Links
from uql_engine.arrays import MISSING, Array, Indices
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, split_evenly

_LINKS_PER_BOND = 4  # a node joins a patch that one in this many of its links lead to
_LONGEST_SCANNED = 64
_MOST_RANGE_LOAD = 50_000_000  # if each of its nodes starts a full patch


def patches(links: Links, partners: Indices) -> Indices:
    """Name each node's patch by its first node. The links must run both ways.

    A patch grows from a node with few links, and stops short of the volume at which modularity tells two groups apart
    (Fortunato and Barthélemy, 2007). A node of a triangle joins only by two links, so that a patch does not cross from
    one clique to the next. A node that no patch takes in stays alone.
    """
    count, most_volume = len(links.starts), math.isqrt(len(links.targets))
    firsts = arrays.indices(0, count)
    lacking = ((links.degrees + np.uint32(_LINKS_PER_BOND - 1)) // np.uint32(_LINKS_PER_BOND)).view(np.int32)
    lacking += partners != MISSING
    members, reached = np.empty((2, most_volume + 3), np.uint32)
    arguments = (links, partners, most_volume, firsts, lacking, members, reached)
    bounds = split_evenly(count, _MOST_RANGE_LOAD // (most_volume + 1))
    run_ranges(_grow, bounds, *arguments, work=count + len(links.targets), serial=True)
    return firsts


def triangle_partners(links: Links) -> Indices:
    """For each node that a single link would take into a patch, find a neighbour in a triangle with it, or MISSING."""
    partners = np.full(len(links.starts), MISSING, np.uint32)
    run_ranges(_find_partners, split_evenly(len(partners), 50_000), links, partners, work=len(links.targets))
    return partners


@kernel
def _find_partners(start: int, stop: int, links: Links, partners: Indices) -> None:
    for node in range(start, stop):
        first, last = signed(links.starts[node]), signed(links.stops[node])
        if last - first <= _LINKS_PER_BOND:
            for arc in range(first, last):
                for earlier in range(first, arc):
                    one, other = links.targets[earlier], links.targets[arc]
                    if one != other and one != node and other != node and _may_be_joined(links, one, other):
                        partners[node] = one


@inline_kernel
def _may_be_joined(links: Links, one: int, other: int) -> bool:
    if links.stops[one] - links.starts[one] > links.stops[other] - links.starts[other]:
        one, other = other, one
    found = links.stops[one] - links.starts[one] > _LONGEST_SCANNED
    if not found:
        for arc in range(links.starts[one], links.stops[one]):
            found |= links.targets[arc] == other
    return found


@kernel
def _grow(
    start: int,
    stop: int,
    links: Links,
    partners: Indices,
    most_volume: int,
    firsts: Indices,
    lacking: Array,
    members: Indices,
    reached: Indices,
) -> None:
    """`lacking` is how many more links from the growing patch would take a node in, and 0 or less once it is in one."""
    for first in range(start, stop):
        partner, size, queued, volume = partners[first], 0, 1, 0
        if partner != MISSING and lacking[first] == 2 and lacking[partner] == 2:
            lacking[partner], members[1], queued = 0, partner, 2
        elif lacking[first] != 1:
            continue
        lacking[first], members[0] = 0, first
        while size < queued:
            member = members[size]
            if volume + signed(links.stops[member] - links.starts[member]) > most_volume:
                break
            size += 1
            prefetch(links.targets, links.starts[members[min(size + 2, queued - 1)]])
            for arc in range(links.starts[member], links.stops[member]):
                node = links.targets[arc]
                prefetch(links.starts, node)
                lacking[node] -= 1
                reached[volume] = members[queued] = node
                volume += 1
                queued += int(lacking[node] == 0)
        for node in reached[:volume]:
            lacking[node] += 1
        for member in members[:size]:
            firsts[member], lacking[member] = first, 0
