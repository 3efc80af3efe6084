"""One value per position, stored so that a small write costs what it changes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count
from math import isqrt
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import Struct

from uql_engine.arrays import MISSING, Array, Indices, distinct, indices, is_ascending, is_consecutive, slots_in, take

_REMEMBERED_ROWS = 4096
_SPARSE_BELOW = 0.25  # share of its span that a layer must fill to be stored without positions
_ROWS_PER_PROBE = 300  # a hash join passes over this many rows in the time of one binary search
_MOST_SIGNPOSTS = 32_768
_MOST_ROWS_SCANNED, _MOST_SCANS = 16_384, 8  # a recent layer is replaced by the next write, so a sort seldom pays


@dataclass(frozen=True, eq=False)
class Layer:
    """Values for the consecutive positions from `start`, or for the ascending `positions`."""

    values: pl.Series
    start: int = 0
    positions: Indices | None = None

    @classmethod
    def of(cls, positions: Indices, values: pl.Series) -> Layer:
        """Of repeated positions, the last wins."""
        if is_consecutive(positions):
            return cls(values, int(positions[0]))
        if not is_ascending(positions):
            order = np.argsort(positions, kind="stable")
            positions = positions[order]
            last = np.append(positions[1:] != positions[:-1], True)
            return cls.of(positions[last], take(values, order[last]))
        return cls(values, 0, positions)

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> pl.DataType:
        return self.values.dtype

    def at(self, rows: Indices) -> pl.Series:
        """Gather rows; one past the end gives null."""
        return take(self.values, rows)

    def covered(self) -> Indices:
        return indices(self.start, self.start + self.size) if self.positions is None else self.positions

    def slots(self, positions: Indices) -> Indices:
        """Return each position's row in `values`; for one not covered, something past the end."""
        if self.positions is not None:
            return slots_in(self.positions, positions)
        return positions - np.uint32(self.start) if self.start else positions

    def under(self, newer: Layer, *, is_base: bool = False) -> Layer:
        """Merge with a layer that overrides this one. Only a base may fill its gaps: a null hides what is below."""
        if not len(newer.values) or not len(self.values):
            return self if len(self.values) else newer
        both = pl.concat([self.values, newer.values], rechunk=True)
        if self.positions is None and newer.positions is None and newer.start == self.start + len(self.values):
            return Layer(both, self.start)
        old, new = self.covered(), newer.covered()
        first, last = int(min(old[0], new[0])), int(max(old[-1], new[-1]))
        dense = is_base and len(both) >= _SPARSE_BELOW * (last - first + 1)
        merged = Layer(both, first) if dense else Layer(both, 0, distinct(np.concatenate((old, new))))
        rows = np.full(last - first + 1 if merged.positions is None else len(merged.positions), MISSING, np.uint32)
        rows[merged.slots(old)] = indices(0, len(old))
        rows[merged.slots(new)] = indices(len(old), len(both))
        return replace(merged, values=take(both, rows))

    @cached_property
    def order(self) -> Indices:
        """The rows by ascending value, equal values in row order: the index of a key column."""
        frame = self.values.alias("key").to_frame().with_row_index()
        return frame.sort("key", maintain_order=True)["index"].to_numpy()

    def find(self, keys: pl.Series) -> Indices:
        """Return the last position that holds each key, or MISSING."""
        is_few = len(keys) <= 16 + self.size // _ROWS_PER_PROBE
        if is_few and len(keys) > 16 and keys.dtype == pl.Int64 and not keys.null_count():
            stored, probes = self.values.to_numpy(), keys.to_numpy()
            rows = self.order[self._ascending.searchsorted(probes, "right") - 1].astype(np.int64)
            rows[stored[rows] != probes] = -1
        elif is_few:
            rows = np.array([self._search(key) for key in keys.to_list()], np.int64)
        else:
            wanted = keys.alias("key").to_frame().with_row_index("probe")
            pairs = wanted.join(self.values.alias("key").to_frame().with_row_index("row"), on="key")
            rows = np.full(len(keys), -1, np.int64)
            np.maximum.at(rows, pairs["probe"].to_numpy(), pairs["row"].to_numpy().astype(np.int64))
        found = rows + self.start if self.positions is None else np.append(self.positions, MISSING)[rows]
        return np.where(rows < 0, MISSING, found).astype(np.uint32)

    @cached_property
    def _ascending(self) -> Array:
        return self.values.to_numpy()[self.order]

    def find_one(self, key: Any) -> int:
        if (row := self._search(key)) < 0:
            return MISSING
        return row + self.start if self.positions is None else int(self.positions[row])

    @cached_property
    def _stride(self) -> int:
        return self.size // _MOST_SIGNPOSTS + 1

    @cached_property
    def _signposts(self) -> list[Any]:
        """Evenly spaced keys in ascending order. A step of a search among them is ten times as quick as in Polars."""
        return take(self.values, self.order[:: self._stride]).to_list()

    @cached_property
    def _searches(self) -> Iterator[int]:
        return count()

    @cached_property
    def _value_at(self) -> Callable[[int], Any]:
        """Every binary search starts with the same few rows."""
        return lru_cache(_REMEMBERED_ROWS)(self.values.__getitem__)

    def _search(self, key: Any) -> int:
        if key is None or not len(self.values):
            return -1
        if self.size <= _MOST_ROWS_SCANNED and "order" not in vars(self) and next(self._searches) < _MOST_SCANS:
            equal = self.values == key
            return int(np.flatnonzero(equal.to_numpy())[-1]) if equal.any() else -1
        order, value_at = self.order.data, self._value_at
        stop = bisect_right(self._signposts, key) * self._stride
        after = bisect_right(order, key, max(stop - self._stride, 0), min(stop, len(order)), key=value_at)
        return order[after - 1] if after and value_at(order[after - 1]) == key else -1


class Column(Struct, frozen=True, eq=False):
    """A large base layer under a small one of recent writes. Positions that neither covers are null."""

    base: Layer
    recent: Layer | None = None
    # The recent layer before the last write, and that write: all that storage has to add to what it holds.
    last_write: tuple[Layer | None, Layer] | None = None

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        return cls(Layer(values))

    @classmethod
    def empty(cls, dtype: pl.DataType | type[pl.DataType]) -> Self:
        return cls.of(pl.Series("", [], dtype=dtype))

    @property
    def dtype(self) -> pl.DataType:
        return self.base.dtype

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (self.base,) if self.recent is None else (self.base, self.recent)

    def take(self, positions: Indices) -> pl.Series:
        values = self.base.at(self.base.slots(positions))
        if self.recent is None:
            return values
        slots = self.recent.slots(positions)
        overridden = slots < self.recent.size
        if not overridden.any():
            return values
        return self.recent.at(slots).zip_with(pl.Series(overridden), values)

    def with_values(self, positions: Indices, values: pl.Series) -> Column:
        if not len(positions):
            return self
        written = Layer.of(positions, values)
        recent = written if self.recent is None else self.recent.under(written)
        # A write costs the size of the recent layer and a merge that of the base: a square root balances them.
        if recent.size <= 4 * isqrt(self.base.size) < self.base.size // 4:
            return Column(self.base, recent, (self.recent, written))
        return Column(self.base.under(recent, is_base=True))

    def find(self, keys: pl.Series) -> Indices:
        """Return the last position that holds each key, or MISSING. For columns that are only appended to."""
        found = self.base.find(keys)
        if self.recent is None:
            return found
        newer = self.recent.find(keys)
        return np.where(newer == MISSING, found, newer)

    def find_one(self, key: Any) -> int:
        found = MISSING if self.recent is None else self.recent.find_one(key)
        return self.base.find_one(key) if found == MISSING else found

    def cast(self, dtype: pl.DataType | type[pl.DataType]) -> Column:
        base, *recent = (Layer(layer.values.cast(dtype), layer.start, layer.positions) for layer in self.layers)
        return Column(base, recent[0] if recent else None)

    def renumbered(self, new_positions: Indices) -> Column:
        """Move each value to the new position of its old one, and drop it where that is MISSING."""
        merged = self.base if self.recent is None else self.base.under(self.recent, is_base=True)
        moved = new_positions[merged.covered()]
        kept = moved != MISSING
        return Column(Layer.of(moved[kept], merged.values.filter(pl.Series(kept))))


class Growable:
    """An immutable array whose appends share one buffer, so that each costs only what it adds."""

    def __init__(self, values: Array, buffer: Array | None = None, unclaimed: list[int] | None = None) -> None:
        self.values = values
        self._buffer = values if buffer is None else buffer
        self._unclaimed = [len(values)] if unclaimed is None else unclaimed  # where the buffer's free room starts

    def __len__(self) -> int:
        return len(self.values)

    def starts_with(self, other: Growable) -> bool:
        if len(other) > len(self):
            return False
        return self._unclaimed is other._unclaimed or np.array_equal(self.values[: len(other)], other.values)

    def extended(self, more: Array) -> Growable:
        old, new = len(self.values), len(self.values) + len(more)
        if not old or old == new:
            return self if old else Growable(more.astype(self.values.dtype, copy=False))
        buffer, unclaimed = self._buffer, self._unclaimed
        if unclaimed[0] != old or new > len(buffer):  # full, or another snapshot has appended here
            buffer, unclaimed = np.empty(new + new // 8 + 64, self.values.dtype), [old]
            buffer[:old] = self.values
        unclaimed[0] = new
        buffer[old:new] = more
        return Growable(buffer[:new], buffer, unclaimed)
