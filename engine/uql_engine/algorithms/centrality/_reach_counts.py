"""How many nodes each node leads to, by carrying bit sets up the strong components: O(n (n + m) / 256)."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.connectivity._components import strong_components
from uql_engine.arrays import Array, Indices, Ints, Mask
from uql_engine.graph.topology import Topology
from uql_engine.runtime import count_ones, kernel, run_ranges, signed, split_evenly

_WORDS = 4
NODES_PER_PASS = 64 * _WORDS


def reach_counts(topology: Topology, counted: Mask) -> Ints:
    """Count the `counted` nodes that each node leads to, itself included."""
    components = strong_components(topology)
    count = int(components.max(initial=0)) + 1
    tails, heads = components.take(topology.sources), components.take(topology.targets)
    between = Topology(count, tails[tails != heads], heads[tails != heads]).adjacency("out")
    owners, totals = np.sort(components[counted]), [np.zeros(count, np.int64)]

    def scratch() -> tuple[Array, Ints]:
        totals.append(own := np.zeros(count, np.int64))
        return np.empty((count, _WORDS), np.uint64), own

    bounds = split_evenly(len(owners), NODES_PER_PASS)
    work = len(bounds) * _WORDS * (count + len(between.targets))
    run_ranges(_add_counts, bounds, owners, between.offsets, between.targets, scratch=scratch, work=work)
    return np.sum(totals, axis=0).take(components)


@kernel
def _add_counts(
    start: int, stop: int, owners: Indices, offsets: Indices, targets: Indices, bits: Array, counts: Ints
) -> None:
    """Give a bit to each of some nodes, whose components are `owners`. No later component leads to any of them."""
    last = owners[stop - 1]
    bits[: signed(last) + 1] = 0
    for place in range(stop - start):
        bits[owners[start + place], place >> 6] |= np.uint64(1) << np.uint64(place & 63)
    for step in range(signed(last) + 1):
        component = np.uint32(signed(last) - step)
        for arc in range(offsets[component], offsets[component + np.uint32(1)]):
            child = targets[arc]
            if child <= last:
                for word in range(_WORDS):
                    bits[component, word] |= bits[child, word]
        for word in range(_WORDS):
            counts[component] += count_ones(bits[component, word])
