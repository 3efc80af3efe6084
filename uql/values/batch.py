"""Some rows of a stream."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import polars as pl
from msgspec import Struct

from uql.values.convert import concat
from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.runtime.memory import require_room_for_values

_FEW_ROWS = 16


class Batch(Struct, frozen=True):
    """Columns are named by slot: the planner gives one to each alias and to each value that steps pass on."""

    size: int
    columns: Mapping[str, pl.Series]

    def take(self, rows: Indices, slots: Collection[str] | None = None) -> Batch:
        """Gather rows, of just some slots if they are given. MISSING gives a row of nulls."""
        kept = self.columns if slots is None else self.only(slots).columns
        if len(rows) > max(self.size, _FEW_ROWS):
            for column in kept.values():
                if column.dtype.is_nested():  # lists are copied, where text is shared
                    require_room_for_values(column, len(rows))
        return Batch(len(rows), {slot: arrays.take(column, rows) for slot, column in kept.items()})

    def slice(self, start: int, stop: int) -> Batch:
        size = max(min(stop, self.size) - start, 0)
        return Batch(size, {slot: column.slice(start, size) for slot, column in self.columns.items()})

    def only(self, slots: Collection[str]) -> Batch:
        return Batch(self.size, {slot: column for slot, column in self.columns.items() if slot in slots})

    def plus(self, columns: Mapping[str, pl.Series]) -> Batch:
        return Batch(self.size, {**self.columns, **columns})

    def indices(self, slot: str) -> Indices:
        return arrays.to_indices(self.columns[slot])


ONE_ROW = Batch(1, {})


def joined(batches: Sequence[Batch]) -> Batch:
    """Put batches end to end. A slot that some lack is null there."""
    if len(batches) == 1:
        return batches[0]
    slots = dict.fromkeys(slot for batch in batches for slot in batch.columns)
    columns = {
        slot: concat([b.columns[slot] if slot in b.columns else arrays.nulls(b.size) for b in batches])
        for slot in slots
    }
    return Batch(sum(batch.size for batch in batches), columns)
