"""A sparse matrix, laid out for repeated products with vectors.

Nearby rows are put in order of length, so that the processor can predict where each ends. Where the vector is too
large for the cache, a product has two passes: its values are first copied out one block of columns at a time, and the
rows then read those copies as a few ascending streams (after Beamer, Asanović and Patterson, 2017). Neither changes
the order of any sum.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct

from uql_engine.arrays import NO_INDICES, Floats, Indices
from uql_engine.graph.topology import counts_to_cursors
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, split_evenly
from uql_engine.runtime.caches import warming
from uql_engine.runtime.gathering import gathered
from uql_engine.runtime.ranges import Bounds, split_rows

CACHED_COLUMNS = 2_500_000
_NEAR_COLUMNS = 1_200_000
_ENTRIES_AHEAD = np.uint64(48)
_COLUMN_BLOCKS = 32
_NEARBY_ROWS = 4096
_LONG_ROW = 255
_RANGE_LOAD = 250_000
FEWEST_PRODUCTS = 10  # how often a matrix is used at least, for the choice between Python and compiled loops


class Product(Struct, frozen=True, eq=False):
    """Row `rows[r]` has the entries `offsets[r]:offsets[r + 1]`.

    `places` index the vector, or, if there are `copied` columns, the copies of those.
    """

    rows: Indices
    offsets: Indices
    places: Indices
    weights: Floats
    copied: Indices
    bounds: Bounds

    @classmethod
    def of(cls, offsets: Indices, columns: Indices, weights: Floats) -> Self:
        count = len(offsets) - 1
        laid_out = np.empty(count, np.uint32), offsets.copy(), np.empty_like(columns), np.empty_like(weights)
        bounds = split_evenly(count, 8 * _NEARBY_ROWS)
        work = FEWEST_PRODUCTS * (count + len(columns))
        run_ranges(_order_rows, bounds, offsets, columns, weights, *laid_out, work=work)
        copied = _copies(laid_out[2]) if columns.max(initial=0) > CACHED_COLUMNS else NO_INDICES
        return cls(*laid_out, copied, split_rows(laid_out[1], _RANGE_LOAD))

    def multiplier(self) -> Callable[[Floats], Floats]:
        """For one thread's products in a row. They share the room for the copies, which is slow to get afresh."""
        return partial(self, room=np.empty(len(self.copied)))

    def __call__(self, vector: Floats, room: Floats | None = None) -> Floats:
        product, streamed = np.empty(len(self.rows)), len(self.copied) > 0
        vector = gathered(vector, self.copied, room) if streamed else vector
        work = FEWEST_PRODUCTS * (len(self.rows) + len(self.places))
        entries = (self.rows, self.offsets, self.places, self.weights)
        run_ranges(_multiply, self.bounds, *entries, vector, product, scratch=warming(vector), work=work)
        return product


def _copies(columns: Indices) -> Indices:
    """List the entries' columns by block, and replace each entry's column by its place in that list."""
    shift = (int(columns.max()) // _COLUMN_BLOCKS).bit_length()
    bounds, copied = split_evenly(len(columns), 20 * _RANGE_LOAD), np.empty_like(columns)
    cursors = np.array(run_ranges(_count_by_block, bounds, columns, shift))
    counts_to_cursors(cursors)
    run_ranges(_list_by_block, bounds, 20 * _RANGE_LOAD, columns, shift, cursors, copied)
    return copied


@inline_kernel
def row_product(entry: np.uint64, stop: np.uint64, columns: Indices, weights: Floats, vector: Floats) -> float:
    total = 0.0
    while entry < stop:
        if len(vector) > _NEAR_COLUMNS:
            prefetch(vector, columns[min(entry + _ENTRIES_AHEAD, np.uint64(len(columns) - 1))])
        total += vector[columns[entry]] * weights[entry] if len(weights) else vector[columns[entry]]
        entry += np.uint64(1)
    return total


@kernel
def _multiply(
    start: int,
    stop: int,
    rows: Indices,
    offsets: Indices,
    places: Indices,
    weights: Floats,
    vector: Floats,
    product: Floats,
) -> None:
    first = np.uint64(offsets[start])
    for row in range(np.uint32(start), np.uint32(stop)):
        last = np.uint64(offsets[row + 1])
        product[rows[row]], first = row_product(first, last, places, weights, vector), last


@kernel
def _order_rows(
    start: int,
    stop: int,
    offsets: Indices,
    columns: Indices,
    weights: Floats,
    rows: Indices,
    new_offsets: Indices,
    new_columns: Indices,
    new_weights: Floats,
) -> None:
    next_place = np.empty(_LONG_ROW + 2, np.uint32)
    for first in range(start, stop, _NEARBY_ROWS):
        last = min(first + _NEARBY_ROWS, stop)
        next_place.fill(0)
        next_place[0] = first
        for row in range(first, last):
            next_place[min(signed(offsets[row + 1] - offsets[row]), _LONG_ROW) + 1] += 1
        for length in range(_LONG_ROW):
            next_place[length + 1] += next_place[length]
        for row in range(first, last):
            length = min(signed(offsets[row + 1] - offsets[row]), _LONG_ROW)
            rows[next_place[length]] = row
            next_place[length] += 1
        filled = np.uint64(offsets[first])
        for place in range(first, last):
            new_offsets[place] = filled
            for entry in range(offsets[rows[place]], offsets[rows[place] + 1]):
                new_columns[filled] = columns[entry]
                if len(weights):
                    new_weights[filled] = weights[entry]
                filled += np.uint64(1)


@kernel
def _count_by_block(start: int, stop: int, columns: Indices, shift: int) -> Indices:
    counts = np.zeros(_COLUMN_BLOCKS, np.uint32)
    for column in columns[start:stop]:
        counts[column >> shift] += 1
    return counts


@kernel
def _list_by_block(
    start: int, stop: int, range_size: int, columns: Indices, shift: int, cursors: Indices, copied: Indices
) -> None:
    next_place = cursors[start // range_size].copy()  # another thread's row may share its cache line
    for entry in range(start, stop):
        block = columns[entry] >> shift
        copied[next_place[block]] = columns[entry]
        columns[entry] = next_place[block]
        next_place[block] += 1
