"""A head start for label propagation where nodes have few neighbours: O(n + m).

There, labels that start apart soon meet in ties everywhere, and the votes end with a few nodes to each label.
"""

from __future__ import annotations

import math

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.community._tally import Links
from uql_engine.arrays import Array, Indices
from uql_engine.runtime import kernel, prefetch, run_ranges, signed, split_evenly

_LINKS_PER_BOND = 4  # a node joins a patch that one in this many of its links lead to
_MOST_RANGE_LOAD = 50_000_000  # if each of its nodes starts a full patch


def patches(links: Links) -> Indices:
    """Name each node's patch by its first node. The links must run both ways.

    A patch grows from a node with few links, and stops short of the volume at which modularity tells two groups apart
    (Fortunato and Barthélemy, 2007). A node that no patch takes in stays alone.
    """
    count, most_volume = len(links.starts), math.isqrt(len(links.targets))
    firsts = arrays.indices(0, count)
    lacking = ((links.degrees + np.uint32(_LINKS_PER_BOND - 1)) // np.uint32(_LINKS_PER_BOND)).view(np.int32)
    members, reached = np.empty((2, most_volume + 2), np.uint32)
    arguments = (links, most_volume, firsts, lacking, members, reached)
    bounds = split_evenly(count, _MOST_RANGE_LOAD // (most_volume + 1))
    run_ranges(_grow, bounds, *arguments, work=count + len(links.targets), serial=True)
    return firsts


@kernel
def _grow(
    start: int,
    stop: int,
    links: Links,
    most_volume: int,
    firsts: Indices,
    lacking: Array,
    members: Indices,
    reached: Indices,
) -> None:
    """`lacking` is how many more links from the growing patch would take a node in, and 0 or less once it is in one."""
    for first in range(start, stop):
        if lacking[first] != 1:
            continue
        lacking[first], members[0] = 0, first
        size, queued, volume = 0, 1, 0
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
