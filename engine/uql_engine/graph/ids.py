"""The `_id`s of the nodes. Ids that all spell integers are held as integers, and become text on the way out."""

from __future__ import annotations

import re
from functools import cached_property

import polars as pl
from msgspec import Struct, field

from uql_engine.arrays import Indices, keep_where
from uql_engine.graph.column import Column

_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")


def as_integers(ids: pl.Series) -> pl.Series:
    """Return the Int64 that each id spells exactly, or null: `7` is one, `007` and `+7` are not."""
    numbers = ids.cast(pl.Int64, strict=False)
    if ids.dtype != pl.String:
        return numbers
    exact = numbers.cast(pl.String) == ids
    return numbers if exact.all() else keep_where(numbers, exact)


class NodeIds(Struct, frozen=True, eq=False, dict=True):
    """Methods take ids as text or as integers."""

    column: Column = field(default_factory=lambda: Column.empty(pl.Int64))

    def text(self, positions: Indices) -> pl.Series:
        if not self._are_integers:
            return self.column.take(positions)
        if len(positions) * 4 < self.column.base.size:
            return self.column.take(positions).cast(pl.String)
        return self._text_column.take(positions)

    @cached_property
    def _text_column(self) -> Column:
        return self.column.cast(pl.String)

    def find(self, ids: pl.Series) -> Indices:
        """Return the last position that was given each id, or MISSING."""
        return self.column.find(as_integers(ids) if self.column.dtype == pl.Int64 else ids.cast(pl.String))

    def find_one(self, text: str) -> int:
        if not self._are_integers:
            return self.column.find_one(text)
        return self.column.find_one(int(text) if _INTEGER.fullmatch(text) else None)

    @cached_property
    def _are_integers(self) -> bool:
        return self.column.dtype == pl.Int64

    def appended(self, positions: Indices, ids: pl.Series) -> NodeIds:
        column = self.column
        if column.dtype == pl.Int64 and not (numbers := as_integers(ids)).null_count():
            return NodeIds(column.with_values(positions, numbers))
        column = column if column.dtype == pl.String else self._text_column
        return NodeIds(column.with_values(positions, ids.cast(pl.String)))

    def renumbered(self, new_positions: Indices) -> NodeIds:
        return NodeIds(self.column.renumbered(new_positions))
