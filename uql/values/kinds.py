"""How each kind of value is held. A column's Polars type tells its kind, at any depth of nesting.

Integers are Int64 (Int128 only for a uint64 beyond that), which frees the 32-bit types to mean "node" and "edge".
A column of several kinds is a struct with one field per kind, of which each row fills one. Objects are structs, or
lists of entries where their keys differ. A column of one row stands for that value in every row.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import LimitError
from uql_engine.graph.paths import PATH_NODES
from uql_engine.graph.schema import TIME
from uql_engine.runtime.memory import require_room_for_values

ValueKind = Literal[
    "null", "boolean", "integer", "double", "text", "time", "list", "object", "node", "edge", "path", "mixed"
]

VARIANT = "\0|"  # starts the field names of a mixed column
ENTRY_KEY, ENTRY_VALUE = "\0key", "\0value"
NUMBERS = frozenset({"integer", "double"})
LOWEST_INTEGER, HIGHEST_INTEGER = -(2**63), 2**63 - 1
EXACT_IN_DOUBLE = 2**53
DEEPEST_VALUE = 100  # lists and objects within each other

_SIMPLE_KINDS: dict[type, ValueKind] = {
    pl.Null: "null",
    pl.Boolean: "boolean",
    pl.Int64: "integer",
    pl.Int128: "integer",
    pl.Float64: "double",
    pl.String: "text",
    pl.Datetime: "time",
    pl.UInt32: "node",
    pl.Int32: "edge",
}

_ALREADY_WIDE = (pl.Int64, pl.Float64, pl.String, pl.Boolean)


def kind_of(values: pl.Series) -> ValueKind:
    return kind_of_dtype(values.dtype)


def kind_of_dtype(dtype: Any) -> ValueKind:
    if simple := _SIMPLE_KINDS.get(type(dtype)):
        return simple
    if isinstance(dtype, pl.List):
        return "object" if _first_field(dtype.inner) == ENTRY_KEY else "list"
    if isinstance(dtype, type):
        return _SIMPLE_KINDS[dtype]
    first = _first_field(dtype)
    return "mixed" if first.startswith(VARIANT) else "path" if first == PATH_NODES else "object"


def _first_field(dtype: Any) -> str:
    return dtype.fields[0].name if isinstance(dtype, pl.Struct) and dtype.fields else ""


def depth_of(dtype: Any) -> int:
    """How many lists and structs lie within each other."""
    if isinstance(dtype, pl.List):
        return 1 + depth_of(dtype.inner)
    return 1 + max(depth_of(field.dtype) for field in dtype.fields) if isinstance(dtype, pl.Struct) else 0


def check_depth(depth: int) -> None:
    if depth > DEEPEST_VALUE:
        raise LimitError(f"the value is nested too deeply: more than {DEEPEST_VALUE} levels")


def described(kind: str) -> str:
    """Name a kind in a sentence."""
    if kind == "mixed":
        return "a mix of kinds"
    return kind if kind in ("text", "null") else f"an {kind}" if kind[0] in "aeio" else f"a {kind}"


def fields(values: pl.Series) -> dict[str, pl.Series]:
    return {column.name: column for column in values.struct.unnest().get_columns()}


def struct_of(columns: dict[str, pl.Series]) -> pl.Series:
    return pl.DataFrame(columns).to_struct()


def objects_of(frame: pl.DataFrame) -> pl.Series:
    """Make an object of each of an algorithm's rows."""
    if is_plain(frame):
        return frame.to_struct()
    return struct_of({c.name: c if isinstance(c.dtype, pl.Struct) else from_stored(c) for c in frame.get_columns()})


def is_plain(frame: pl.DataFrame) -> bool:
    """Tell whether each column is held in the same way when stored, as values, and in a user's frame."""
    return all(type(dtype) in _ALREADY_WIDE for dtype in frame.dtypes)


def variants(values: pl.Series) -> Iterator[tuple[Indices, pl.Series]]:
    """Split a column by kind, without its nulls: the rows of each kind, and their values."""
    for column in fields(values).values() if kind_of(values) == "mixed" else [values]:
        if len(column) and not column.null_count():
            yield arrays.indices(0, len(column)), column
        elif column.null_count() < len(column):
            present = column.is_not_null()
            yield arrays.indices_of(present.to_numpy()), column.filter(present)


def fits_double(integers: pl.Series) -> bool:
    low, high = bounds(integers)
    return low >= -EXACT_IN_DOUBLE and high <= EXACT_IN_DOUBLE


def bounds(numbers: pl.Series) -> tuple[Any, Any]:
    return numbers.min() or 0, numbers.max() or 0


def simplified(values: pl.Series) -> pl.Series:
    """Unmix a column that has one kind after all, or only numbers that doubles hold exactly."""
    if kind_of(values) != "mixed":
        return values
    used = {kind_of(column): column for column in fields(values).values() if column.null_count() < len(column)}
    if len(used) < 2:
        return next(iter(used.values()), arrays.nulls(len(values)))
    if used.keys() == NUMBERS and fits_double(used["integer"]):
        return used["double"].fill_null(used["integer"].cast(pl.Float64))
    return values


def from_stored(values: pl.Series) -> pl.Series:
    """Widen a stored column, or one of a user's frame, to the types that values have."""
    if type(values.dtype) in _ALREADY_WIDE:
        return values
    wide = _widened(values.dtype)
    if wide == pl.Int128 and bounds(values)[1] <= HIGHEST_INTEGER:
        wide = pl.Int64()
    return values if wide == values.dtype else values.cast(wide)


def _widened(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_widened(dtype.inner))
    if dtype.is_integer():
        return pl.Int128() if dtype in (pl.UInt64, pl.Int128) else pl.Int64()
    return pl.Float64() if dtype.is_float() else TIME if dtype == pl.Date else dtype


def broadcast(values: pl.Series, size: int) -> pl.Series:
    if len(values) == size:
        return values
    if isinstance(values.dtype, pl.List):
        require_room_for_values(values, size)
    return values.new_from_index(0, size) if size else values.clear()


def aligned(*columns: pl.Series) -> list[pl.Series]:
    """Give columns one length, by repeating those of one row."""
    size = common_size(columns)
    return [broadcast(column, size) for column in columns]


def common_size(columns: tuple[pl.Series, ...] | list[pl.Series]) -> int:
    return next((len(column) for column in columns if len(column) != 1), 1)


def take_rows(values: pl.Series, rows: Indices) -> pl.Series:
    """Gather rows of a column that may be one value standing for all."""
    return values if len(values) == 1 and len(rows) else arrays.take(values, rows)
