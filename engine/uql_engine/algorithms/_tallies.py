"""What searches keep of the distances that they find: a row of running totals for each node of interest."""

from __future__ import annotations

from typing import Any

import numpy as np

from uql_engine.arrays import Floats
from uql_engine.runtime import inline_kernel

COUNT, TOTAL, RECIPROCALS, FARTHEST = range(4)


def new_tallies(row_count: int) -> Floats:
    return np.zeros((row_count, 4))


def merge_tallies(merged: Floats, part: Floats) -> Floats:
    farthest = np.maximum(merged[:, FARTHEST], part[:, FARTHEST])
    merged += part
    merged[:, FARTHEST] = farthest
    return merged


@inline_kernel
def record(tallies: Floats, row: Any, distance: float, count: Any) -> None:
    """Add `count` nodes at a distance above 0."""
    if count:
        tallies[row, COUNT] += count
        tallies[row, TOTAL] += count * distance
        tallies[row, RECIPROCALS] += count / distance
        tallies[row, FARTHEST] = max(tallies[row, FARTHEST], distance)
