"""Weighted choices in O(1) each, by the alias method (Vose, 1991)."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from uql_engine.algorithms._matrix import Matrix
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.runtime import inline_kernel, kernel, run_ranges
from uql_engine.runtime.random import random_below, random_share


class Choices(NamedTuple):
    """Draw an entry of a row evenly; then take its column with its chance, or else its alias.

    Without weights, one chance of 1 stands for all.
    """

    offsets: Indices
    columns: Indices
    chances: Floats
    aliases: Indices

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        """Choose among a row's entries in proportion to their weights, which are above 0."""
        if not len(matrix.weights):
            return cls(matrix.offsets, matrix.columns, np.ones(1), np.zeros(1, np.uint32))
        chances, aliases = np.empty(len(matrix.columns)), matrix.columns.copy()
        longest = int(np.diff(matrix.offsets).max())
        run_ranges(
            _pair_entries,
            matrix.bounds,
            *matrix.arrays,
            chances,
            aliases,
            scratch=lambda: (np.empty(longest, np.int64),),
        )
        return cls(matrix.offsets, matrix.columns, chances, aliases)


@inline_kernel
def draw_entry(row: int, key: np.uint64, offsets: Indices) -> np.int64:
    """The first half of `choose`, after which a caller can prefetch."""
    return np.int64(offsets[row]) + random_below(key, 0, offsets[row + 1] - offsets[row])


@inline_kernel
def column_or_alias(entry: np.int64, key: np.uint64, columns: Indices, chances: Floats, aliases: Indices) -> int:
    """The second half of `choose`."""
    if len(chances) == 1:
        return columns[entry]
    column, chance, alias = columns[entry], chances[entry], aliases[entry]  # read up front, so that nothing branches
    return column if random_share(key, 1) < chance else alias


@inline_kernel
def choose(row: int, key: np.uint64, offsets: Indices, columns: Indices, chances: Floats, aliases: Indices) -> int:
    """Choose a column of a row that is not empty. This uses draws 0 and 1 of `key`."""
    return column_or_alias(draw_entry(row, key, offsets), key, columns, chances, aliases)


@kernel
def _pair_entries(
    start: int,
    stop: int,
    offsets: Indices,
    columns: Indices,
    weights: Floats,
    chances: Floats,
    aliases: Indices,
    waiting: Ints,
) -> None:
    """Fill up each entry below its row's mean from one above it. The two kinds wait at either end of `waiting`."""
    for row in range(start, stop):
        first, last = np.int64(offsets[row]), np.int64(offsets[row + 1])
        largest = total = 0.0
        for entry in range(first, last):
            largest = max(largest, weights[entry])
        for entry in range(first, last):
            total += weights[entry] / largest  # so that the sum cannot overflow
        light_count, first_heavy = 0, last - first
        for entry in range(first, last):
            chances[entry] = weights[entry] / largest * (last - first) / total
            is_light = int(chances[entry] < 1)
            waiting[light_count] = waiting[first_heavy - 1] = entry
            light_count, first_heavy = light_count + is_light, first_heavy - 1 + is_light
        while light_count and first_heavy < last - first:
            light, heavy = waiting[light_count - 1], waiting[first_heavy]
            aliases[light] = columns[heavy]
            chances[heavy] -= 1 - chances[light]
            if chances[heavy] < 1:
                waiting[light_count - 1] = heavy
                first_heavy += 1
            else:
                light_count -= 1
