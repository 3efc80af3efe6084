"""The records of an `insert`, as a column per key."""

from __future__ import annotations

import numpy as np
import polars as pl
from msgspec import Struct

from uql.values.convert import from_python, to_python
from uql.values.kinds import described, fields, kind_of, simplified
from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.errors import MismatchError


class Records(Struct, frozen=True):
    """Record i comes from row `rows[i]`. `given` marks the records that have a key, where only some do."""

    rows: Indices
    columns: dict[str, pl.Series]
    given: dict[str, Mask]

    @classmethod
    def of(cls, values: pl.Series) -> Records:
        """Read one record, or a list of them, from each row."""
        values, rows = simplified(values), arrays.indices(0, len(values))
        if kind_of(values) == "list":
            values, lengths = arrays.flatten(values)
            values, rows = simplified(values), np.repeat(rows, lengths)
        if not len(values):
            return cls(rows, {}, {})
        if kind_of(values) != "object" or values.null_count():
            found = "null" if values.null_count() else described(kind_of(values))
            raise MismatchError(f"a record is an object, such as {{key: value}}, not {found}")
        if isinstance(values.dtype, pl.Struct):
            return cls(rows, fields(values), {})
        objects = to_python(values)
        keys = dict.fromkeys(key for each in objects for key in each)
        columns = {key: from_python([each.get(key) for each in objects]) for key in keys}
        return cls(rows, columns, {key: np.array([key in each for each in objects]) for key in keys})

    def __len__(self) -> int:
        return len(self.rows)

    def head(self, count: int) -> Records:
        columns = {key: column.head(count) for key, column in self.columns.items()}
        return Records(self.rows[:count], columns, {key: mask[:count] for key, mask in self.given.items()})
