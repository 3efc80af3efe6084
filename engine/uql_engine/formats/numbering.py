"""Numbers the distinct ids among the ends of edges: integers in ascending order, text in order of first appearance.

Large inputs go through a hash table of 64-bit keys. Text is keyed by its hash, and the result is then checked against
the text itself, so that a collision costs time and never merges two nodes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import MISSING, Array, Indices, Ints
from uql_engine.graph.ids import as_integers
from uql_engine.runtime import current_job, inline_kernel, kernel, map_ranges, prefetch, split_evenly

FEWEST_HASHED = 400_000  # edges; below this Polars is done before Numba has loaded
_RANGE = 1 << 17
_LOOK_AHEAD = 32
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Numbered(NamedTuple):
    """Edge e runs from `ids[sources[e]]` to `ids[targets[e]]`."""

    ids: pl.Series
    sources: Indices
    targets: Indices


def number_ends(starts: pl.Series, ends: pl.Series) -> Numbered:
    """Each column is text or Int64, with no nulls."""
    if not len(starts):
        return Numbered(pl.Series([], dtype=pl.Int64), arrays.NO_INDICES, arrays.NO_INDICES)
    if all(not as_integers(side.head(100)).null_count() for side in (starts, ends)):
        integers = as_integers(starts), as_integers(ends)
        if not any(side.null_count() for side in integers):
            return _number_integers(*integers)
    return _number_any(starts.cast(pl.String), ends.cast(pl.String))


def _number_integers(starts: pl.Series, ends: pl.Series) -> Numbered:
    limits = [int(limit) for side in (starts, ends) for limit in (side.min(), side.max())]  # type: ignore[arg-type]
    lowest, span = min(limits), max(limits) - min(limits) + 1
    if span > min(8 * len(starts), MISSING):
        found = _number_any(starts, ends)
        order = found.ids.arg_sort().to_numpy()
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = arrays.indices(0, len(order))
        return Numbered(arrays.take(found.ids, order), ranks[found.sources], ranks[found.targets])
    used = np.zeros(span, np.bool_)
    offsets = np.empty((2, len(starts)), np.uint32)

    def mark(start: int, stop: int) -> None:
        for side, values in enumerate((starts, ends)):
            part = values[start:stop].to_numpy() - lowest
            used[part] = True
            offsets[side, start:stop] = part

    def rank(start: int, stop: int) -> None:
        offsets[:, start:stop] = ranks.take(offsets[:, start:stop])

    bounds = split_evenly(len(starts), _RANGE)
    list(map_ranges(mark, bounds))
    if not used.all():
        ranks = arrays.ranks_among(used)
        list(map_ranges(rank, bounds))
    return Numbered(pl.Series(np.flatnonzero(used) + lowest), offsets[0], offsets[1])


def _number_any(starts: pl.Series, ends: pl.Series) -> Numbered:
    """Number ids in order of first appearance."""
    if len(starts) >= FEWEST_HASHED and (found := _number_by_hash(starts, ends)):
        return found
    by_row = arrays.indices(0, 2 * len(starts)).reshape(2, -1).T.ravel()
    appearances = arrays.take(pl.concat([starts, ends], rechunk=True), by_row).alias("id").to_frame()
    ids = appearances.unique(maintain_order=True)
    codes = appearances.join(ids.with_row_index(), on="id", how="left", maintain_order="left")["index"].to_numpy()
    return Numbered(ids["id"], codes[::2].copy(), codes[1::2].copy())


def _keys(ids: pl.Series) -> Array:
    return (ids.hash() if ids.dtype == pl.String else ids).to_numpy().view(np.uint64)


def _number_by_hash(starts: pl.Series, ends: pl.Series) -> Numbered | None:
    """Return None if two ids have the same key."""
    bounds = split_evenly(len(starts), _RANGE)
    codes = np.empty((2, len(starts)), np.uint32)
    firsts = np.empty(2 * len(starts), np.int64)  # by code: twice the row of its first appearance, plus 1 for an end
    slots = np.zeros((1, 2), np.uint64)
    count = 0

    def keys(start: int, stop: int) -> tuple[int, Array]:
        return start, np.column_stack((_keys(starts[start:stop]), _keys(ends[start:stop]))).ravel()

    for start, part in map_ranges(keys, bounds):
        if 4 * (count + len(part)) > 3 * len(slots):
            old, slots = slots, np.zeros((1 << (2 * (count + len(part))).bit_length(), 2), np.uint64)
            _move_slots(old, slots)
        count = _assign_codes(part, start, slots, count, codes, firsts)
    rows, is_end = np.divmod(firsts[:count], 2)
    ids = arrays.take(ends, rows).zip_with(pl.Series(is_end == 1), arrays.take(starts, rows)).rechunk()
    if ids.dtype != pl.String:
        return Numbered(ids, codes[0], codes[1])
    ids = ids + ""  # a copy, which lets go of the buffers of all the other rows
    current_job().check()

    def agrees(start: int, stop: int) -> bool:
        sides = enumerate((starts, ends))
        return all((ids[pl.Series(codes[at, start:stop])] == side[start:stop]).all() for at, side in sides)

    return Numbered(ids, codes[0], codes[1]) if all(map_ranges(agrees, bounds)) else None


@inline_kernel
def _home(key: np.uint64, slots: Array) -> int:
    mixed = (key ^ (key >> np.uint64(32))) * _SPREAD
    return np.int64((mixed ^ (mixed >> np.uint64(32))) & np.uint64(len(slots) - 1))  # type: ignore[return-value]


@inline_kernel
def _slot_of(key: np.uint64, slots: Array) -> int:
    """A slot holds a key and its code plus one, or zeros."""
    slot = _home(key, slots)
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _move_slots(old: Array, slots: Array) -> None:
    for source in range(len(old)):
        if old[source, 1]:
            slot = _slot_of(old[source, 0], slots)
            slots[slot, 0], slots[slot, 1] = old[source, 0], old[source, 1]


@kernel
def _assign_codes(keys: Array, first_row: int, slots: Array, count: int, codes: Array, firsts: Ints) -> int:
    """`keys` alternates between the starts and the ends of the rows from `first_row` on. Return the new count."""
    for at in range(len(keys)):
        prefetch(slots, 2 * _home(keys[min(at + _LOOK_AHEAD, len(keys) - 1)], slots))
        slot = _slot_of(keys[at], slots)
        if not slots[slot, 1]:
            firsts[count] = 2 * first_row + at
            count += 1
            slots[slot, 0], slots[slot, 1] = keys[at], count
        codes[at & 1, first_row + (at >> 1)] = slots[slot, 1] - np.uint64(1)
    return count
