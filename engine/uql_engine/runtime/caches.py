"""Brings what other threads have just written into a thread's own cache.

Where cores share no cache, each such line takes several times as long as one from memory. Read in order, they overlap.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from uql_engine.arrays import Array
from uql_engine.runtime.job import current_job
from uql_engine.runtime.kernel import kernel

_LINE_BYTES = 64
_WORTHWHILE_BYTES = range(200_000, 12_000_000)  # more would not stay in the cache


def warming(values: Array) -> Callable[[], tuple[Any, ...]]:
    """Return a `scratch` for `run_ranges`, by which each thread reads through an array that it will read at random."""
    if current_job().threads == 1 or values.nbytes not in _WORTHWHILE_BYTES:
        return tuple

    def warm() -> tuple[()]:
        _read_lines(np.ravel(values).view(np.uint8))
        return ()

    return warm


@kernel
def _read_lines(data: Array) -> np.uint8:
    """Loads, because a processor drops prefetches that come this fast."""
    seen = np.uint8(0)
    for line in range(np.uint64(len(data) // _LINE_BYTES)):
        seen |= data[line * np.uint64(_LINE_BYTES)]
    return seen
