"""`take` for large arrays: on all threads, and without NumPy's 64-bit copy of the indices."""

from __future__ import annotations

import numpy as np

from uql_engine.arrays import Array, Indices
from uql_engine.runtime.kernel import kernel
from uql_engine.runtime.ranges import run_ranges, split_evenly

_RANGE_SIZE = 500_000


def gathered(values: Array, indices: Indices, room: Array | None = None) -> Array:
    """A large result is put in `room`, if there is one."""
    if len(indices) <= _RANGE_SIZE:
        return values.take(indices)
    found = np.empty(len(indices), values.dtype) if room is None else room
    run_ranges(_gather, split_evenly(len(indices), _RANGE_SIZE), values, indices, found)
    return found


@kernel
def _gather(start: int, stop: int, values: Array, indices: Indices, found: Array) -> None:
    for place in range(np.uint64(start), np.uint64(stop)):
        found[place] = values[indices[place]]
