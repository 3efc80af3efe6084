"""Counting and ordering of 32-bit indices, several times faster than NumPy's general routines."""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.runtime import kernel, run_ranges, split_evenly


def ranked_by(keys: Indices) -> tuple[Indices, Indices]:
    """Return the nodes by ascending key, and each node's place in that order."""
    nodes = ascending_by(keys)
    ranks = np.empty_like(nodes)
    ranks[nodes] = arrays.indices(0, len(nodes))
    return nodes, ranks


def ascending_by(keys: Indices | Mask) -> Indices:
    """A stable argsort, which sorts each key and its index as one word."""
    return np.sort(keys.astype(np.uint64) << np.uint64(32) | arrays.indices(0, len(keys))).astype(np.uint32)


def occurrences(node_count: int, *sides: Indices) -> Indices:
    """Count how often each node occurs in some arrays, such as the ends of edges."""
    counts = np.zeros(node_count, np.uint32)
    for ends in sides:
        run_ranges(_count_ends, split_evenly(len(ends), 10_000_000), ends, counts, serial=True)
    return counts


@kernel
def _count_ends(start: int, stop: int, ends: Indices, counts: Indices) -> None:
    for node in ends[start:stop]:
        counts[node] += 1
