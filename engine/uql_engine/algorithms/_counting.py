"""Counting and ordering of 32-bit indices, several times faster than NumPy's general routines."""

from __future__ import annotations

from functools import partial

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Array, Indices, Mask
from uql_engine.runtime import current_job, kernel, run_ranges, side_by_side, split_evenly

_FEWEST_KEYS_TO_SPLIT = 50_000


def ranked_by(keys: Indices) -> tuple[Indices, Indices]:
    """Return the nodes by ascending key, and each node's place in that order."""
    nodes = ascending_by(keys)
    ranks = np.empty_like(nodes)
    ranks[nodes] = arrays.indices(0, len(nodes))
    return nodes, ranks


def ascending_by(keys: Indices | Mask) -> Indices:
    """A stable argsort, which sorts each key and its index as one word."""
    words = keys.astype(np.uint64) << np.uint64(32) | arrays.indices(0, len(keys))
    sort_on_threads(words)
    return words.astype(np.uint32)


def sort_on_threads(keys: Array) -> None:
    """Sort in place: split at medians until each thread has a part."""
    parts = [keys]
    while len(parts) < current_job().threads and len(parts[0]) > _FEWEST_KEYS_TO_SPLIT:
        side_by_side([partial(part.partition, len(part) // 2) for part in parts])
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    side_by_side([part.sort for part in parts])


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
