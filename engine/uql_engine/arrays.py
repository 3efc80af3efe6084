"""The array types of the engine, and the few moves between NumPy and Polars that everything needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
Indices = NDArray[np.uint32]  # unsigned, which spares Numba its check for negative indexes
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MISSING = 2**32 - 1  # the index of nothing
NO_INDICES: Indices = np.empty(0, np.uint32)
_FEW_ROWS = 64
_ROWS_COPIED_PER_SLICE = 1000  # to gather from a nested column, Polars first copies all its chunks into one


def indices(start: int, stop: int) -> Indices:
    return np.arange(start, stop, dtype=np.uint32)


def indices_of(mask: Mask) -> Indices:
    return np.flatnonzero(mask).astype(np.uint32)


def plain(values: Array) -> Indices:
    """Return indices as a contiguous, writable array. Numba would compile a kernel again for any other form."""
    return values if values.dtype == np.uint32 and values.flags.carray else np.array(values, np.uint32)


def offsets_of(lengths: Array) -> Ints:
    """Return where each of some consecutive runs starts, and then where the last one ends."""
    return np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)


def starts_of(lengths: Array) -> Array:
    """Return where each of some consecutive runs starts."""
    return np.cumsum(lengths) - lengths


def ranks_among(marked: Mask) -> Indices:
    """Number the marked places from 0. The numbers at the other places mean nothing."""
    return np.cumsum(marked, dtype=np.uint32) - np.uint32(1)


def is_ascending(values: Array) -> bool:
    """Tell whether each value is greater than the one before."""
    return len(values) < 2 or bool((values[1:] > values[:-1]).all())


def is_consecutive(values: Array) -> bool:
    return len(values) > 0 and int(values[-1]) - int(values[0]) == len(values) - 1 and is_ascending(values)


def distinct(values: Array) -> Array:
    """Return the distinct values, ascending. A sort is several times faster than the hashing in `np.unique`."""
    if is_ascending(values):
        return values
    values = np.sort(values)
    return values[np.concatenate(([True], values[1:] != values[:-1]))]


def slots_in(ascending: Array, wanted: Array) -> Indices:
    """Return where each wanted value stands in an ascending array, or MISSING."""
    if not len(ascending):
        return np.full(len(wanted), MISSING, np.uint32)
    slots = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1).astype(np.uint32)
    slots[ascending[slots] != wanted] = MISSING
    return slots


def take(values: pl.Series, rows: Array) -> pl.Series:
    """Gather rows; one past the end, such as MISSING, gives null."""
    if len(rows) == 1 and (row := rows.item()) < len(values):
        return values.slice(row, 1)
    if is_consecutive(rows) and rows[-1] < len(values):
        return values.slice(int(rows[0]), len(rows))
    rows = rows.astype(np.uint32, copy=False)
    wanted = _few_rows(rows.tobytes()) if len(rows) < _FEW_ROWS else pl.Series(rows)
    if not len(rows) or highest(rows) < len(values):
        if 0 < len(rows) * _ROWS_COPIED_PER_SLICE < len(values) and values.n_chunks() > 1 and values.dtype.is_nested():
            return pl.concat([values.slice(row, 1) for row in rows.tolist()], rechunk=True)
        return values[wanted]  # unlike `gather`, indexing does not start Polars' query engine
    return values[keep_where(wanted, pl.Series(rows < len(values)))] if len(values) else nulls(len(rows), values.dtype)


@lru_cache(1)
def _few_rows(rows: bytes) -> pl.Series:
    """The same rows are often read from one column after another, and making the series takes longer than the read."""
    return pl.Series(np.frombuffer(rows, np.uint32))


def highest(values: Array) -> int:
    """The greatest of some indices, or 0. For a few, Python is quicker than starting a NumPy reduction."""
    return max(values.tolist(), default=0) if len(values) < 32 else int(values.max())


def nulls(count: int, dtype: pl.DataType | type[pl.DataType] = pl.Null) -> pl.Series:
    return pl.Series("", [None], dtype=dtype).new_from_index(0, count)


def to_indices(values: pl.Series) -> Indices:
    """Turn a column of positions into an array in which null is MISSING."""
    if not values.null_count() and type(values.dtype) in (pl.UInt32, pl.Int32):
        return values.to_numpy().view(np.uint32)
    values = values.cast(pl.UInt32)
    return (values.fill_null(MISSING) if values.null_count() else values).to_numpy()


def from_indices(values: Array) -> pl.Series:
    """The reverse of `to_indices`."""
    column = pl.Series(values.astype(np.uint32, copy=False))
    if not len(values) or values.max() != MISSING:
        return column
    return keep_where(column, pl.Series(values != MISSING))


def lists(members: pl.Series | Array, lengths: Array) -> pl.Series:
    """Cut a flat column into consecutive lists of the given lengths."""
    flat = members if isinstance(members, pl.Series) else pl.Series(members)
    lengths = lengths.astype(np.int64, copy=False)
    if not len(lengths):
        return pl.Series("", [], dtype=pl.List(flat.dtype))
    if lengths[0] > 0 and (lengths == lengths[0]).all() and not flat.dtype.is_nested():
        return flat.reshape((len(lengths), int(lengths[0]))).cast(pl.List(flat.dtype))
    cuts = pl.DataFrame({"start": starts_of(lengths), "length": lengths})
    pieces = pl.lit(flat.implode()).first().list.slice("start", "length")
    return cuts.select(pieces).to_series().cast(pl.List(flat.dtype))


def flatten(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The reverse of `lists`. A null list has no members."""
    sizes = column.list.len()
    lengths = (sizes.fill_null(0) if sizes.null_count() else sizes).to_numpy().astype(np.int64)
    return column.explode(empty_as_null=False, keep_nulls=False), lengths


def map_members(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a function to the members of all lists at once."""
    members, lengths = flatten(column)
    return null_like(lists(change(members), lengths), column)


def null_like(values: pl.Series, *others: pl.Series) -> pl.Series:
    """Make null the rows in which any of the other columns is null."""
    for other in others:
        if other.null_count():
            values = keep_where(values, other.is_not_null())
    return values


def keep_where(values: pl.Series, keep: pl.Series) -> pl.Series:
    """Make null the rows that are not marked true."""
    return values.zip_with(keep, nulls(1, values.dtype))


def best_rows(keys: Sequence[pl.Series], descending: Sequence[bool], count: int = -1) -> Indices:
    """Return the first `count` rows (-1 for all) in the order of the keys: nulls last, ties as they stand."""
    frame, first = pl.DataFrame({str(index): key for index, key in enumerate(keys)}), keys[0]
    names, frame = frame.columns, frame.with_row_index()
    if 0 < count < len(first) - first.null_count() and first.dtype.is_numeric():
        last = first.top_k(count).min() if descending[0] else first.bottom_k(count).max()
        frame = frame.filter(first >= last if descending[0] else first <= last)
    order = frame.sort(names, descending=descending, nulls_last=True, maintain_order=True)["index"].to_numpy()
    return order if count < 0 else order[:count]
