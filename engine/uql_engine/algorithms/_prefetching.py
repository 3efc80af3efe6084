"""Fetches ahead along short adjacency lists, where the processor does not do so by itself."""

from __future__ import annotations

from uql_engine.arrays import Array, Indices
from uql_engine.runtime import inline_kernel, prefetch, signed

_CACHED_NODES = 200_000  # up to here, a value for each stays in the processor's cache
_SHORT_LIST = 6


@inline_kernel
def prefetch_neighbors(offsets: Indices, targets: Indices, node: int, values: Array) -> None:
    """On a large, sparse graph, start to fetch the values at the four arcs from a node's first on."""
    if len(values) > _CACHED_NODES and 0 < len(targets) < _SHORT_LIST * len(values):
        first = signed(offsets[node])
        for arc in range(4):
            prefetch(values, targets[min(first + arc, len(targets) - 1)])
