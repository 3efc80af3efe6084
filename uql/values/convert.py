"""Moves between columns and Python values, and joins columns of different kinds."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from uql.values.kinds import (
    ENTRY_KEY,
    ENTRY_VALUE,
    HIGHEST_INTEGER,
    LOWEST_INTEGER,
    VARIANT,
    ValueKind,
    aligned,
    check_depth,
    fields,
    kind_of,
    kind_of_dtype,
    simplified,
    struct_of,
    variants,
)
from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.errors import ArgumentError, DataError
from uql_engine.graph.paths import EDGE, NODE, PATH_EDGES, PATH_NODES
from uql_engine.graph.schema import TIME
from uql_engine.times import in_utc


class NodeRef(Struct, frozen=True):
    position: int


class EdgeRef(Struct, frozen=True):
    position: int


class PathRef(Struct, frozen=True):
    nodes: tuple[NodeRef, ...]
    edges: tuple[EdgeRef, ...]


_KINDS: dict[type, ValueKind] = {
    bool: "boolean",
    int: "integer",
    float: "double",
    str: "text",
    datetime: "time",
    list: "list",
    dict: "object",
    NodeRef: "node",
    EdgeRef: "edge",
    PathRef: "path",
}
_PLAIN_DTYPES: dict[type, pl.DataType] = {bool: pl.Boolean(), float: pl.Float64(), str: pl.String(), datetime: TIME}


def from_user(value: Any, depth: int = 0) -> Any:
    """Check a value that a program passes in, and give it the Python type that we use for its kind."""
    kind = type(value)
    if value is None or kind is bool or (kind is int and LOWEST_INTEGER <= value < 2**64):
        return value
    if isinstance(value, str):
        if not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
            raise ArgumentError("the text is not valid Unicode")
        return str.__str__(value)
    if isinstance(value, np.generic):
        return from_user(value.astype("datetime64[us]").item() if isinstance(value, np.datetime64) else value.item())
    if isinstance(value, int):
        if not LOWEST_INTEGER <= value < 2**64:
            raise DataError("the integer would overflow 64 bits")
        return int(value)
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise ArgumentError(f"{value} is not a finite number")
        return float(value)
    if isinstance(value, date) and value == value:  # pandas' NaT is a date that equals nothing
        return datetime.fromisoformat(in_utc(value).isoformat())
    check_depth(depth + 1)
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) and "\0" not in key for key in value):
            raise ArgumentError("the keys of an object must be text")
        return {from_user(key): from_user(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range | pl.Series) or hasattr(value, "tolist"):
        members = value.to_list() if isinstance(value, pl.Series) else getattr(value, "tolist", lambda: value)()
        return [from_user(member, depth + 1) for member in members] if np.iterable(members) else from_user(members)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise ArgumentError(f"a {kind.__name__} is not a value that UQL has")


def from_python(values: Sequence[Any]) -> pl.Series:
    types = set(map(type, values))
    has_nulls = type(None) in types
    types.discard(type(None))
    if not types:
        return arrays.nulls(len(values))
    if len(types) > 1:
        parts = {_KINDS[kind]: from_python([v if type(v) is kind else None for v in values]) for kind in types}
        return _mixed(parts)
    kind = types.pop()
    if kind in _PLAIN_DTYPES:
        return pl.Series("", values, dtype=_PLAIN_DTYPES[kind])
    if kind is int:
        wide = max(v for v in values if v is not None) > HIGHEST_INTEGER
        return pl.Series("", values, dtype=pl.Int128 if wide else pl.Int64)
    if kind in (NodeRef, EdgeRef):
        return pl.Series("", [v and v.position for v in values], dtype=NODE if kind is NodeRef else EDGE)
    present = [value for value in values if value is not None] if has_nulls else values
    column = _objects(present) if kind is dict else _lists(present) if kind is list else _paths(present)
    if not has_nulls:
        return column
    return assemble(len(values), [(arrays.indices_of(np.array([v is not None for v in values])), column)])


def _lists(values: Sequence[Sequence[Any]]) -> pl.Series:
    return arrays.lists(from_python(list(chain.from_iterable(values))), np.array([len(value) for value in values]))


def _objects(values: Sequence[dict[str, Any]]) -> pl.Series:
    keys = values[0].keys()
    if keys and all(value.keys() == keys for value in values):
        return struct_of({key: from_python([value[key] for value in values]) for key in keys})
    entries = {
        ENTRY_KEY: pl.Series([key for value in values for key in value], dtype=pl.String),
        ENTRY_VALUE: from_python([member for value in values for member in value.values()]),
    }
    return arrays.lists(struct_of(entries), np.array([len(value) for value in values]))


def _paths(values: Sequence[PathRef]) -> pl.Series:
    nodes, edges = _lists([path.nodes for path in values]), _lists([path.edges for path in values])
    return struct_of({PATH_NODES: nodes, PATH_EDGES: edges.cast(pl.List(EDGE))})


def _mixed(parts: Mapping[ValueKind, pl.Series]) -> pl.Series:
    column = struct_of({VARIANT + kind: parts[kind] for kind in sorted(parts)})
    present = pl.select(pl.any_horizontal(part.is_not_null() for part in parts.values())).to_series()
    return column if present.all() else arrays.keep_where(column, present)


def unpack(
    values: pl.Series, leaf: Callable[[pl.Series, str | None], list[Any] | None], key: str | None = None
) -> list[Any]:
    """Turn a column into Python values. `leaf` may convert any column itself; it is told the object key above it."""
    if (converted := leaf(values, key)) is not None:
        return converted
    dtype = values.dtype
    if not dtype.is_nested():
        return values.to_list()
    rows: list[Any]
    if isinstance(dtype, pl.List):
        members, lengths = arrays.flatten(values)
        flat = unpack(members, leaf, key)
        rows = [flat[start:stop] for start, stop in pairwise(accumulate(lengths.tolist(), initial=0))]
        if kind_of(values) == "object":
            rows = [{entry[ENTRY_KEY]: entry[ENTRY_VALUE] for entry in entries} for entries in rows]
    elif kind_of(values) == "mixed":
        parts = (unpack(part, leaf, key) for part in fields(values).values())
        return [next((value for value in row if value is not None), None) for row in zip(*parts, strict=True)]
    else:
        columns = {name: unpack(column, leaf, key or name) for name, column in fields(values).items()}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if not values.null_count():
        return rows
    return [row if present else None for row, present in zip(rows, values.is_not_null().to_list(), strict=True)]


def to_python(values: pl.Series) -> list[Any]:
    """The reverse of `from_python`."""
    return unpack(values, _reference)


def _reference(values: pl.Series, _: str | None) -> list[Any] | None:
    kind = kind_of(values)
    if kind in ("node", "edge"):
        make = NodeRef if kind == "node" else EdgeRef
        return [None if position is None else make(position) for position in values.to_list()]
    if kind == "path":
        sides = zip(*(to_python(side) for side in fields(values).values()), strict=True)
        return [None if nodes is None else PathRef(tuple(nodes), tuple(edges)) for nodes, edges in sides]
    return None


def row_by_row(function: Callable[..., Any], *columns: pl.Series) -> pl.Series:
    """Apply a Python function, for what Polars cannot do. A row with a null gives null."""
    rows = zip(*map(to_python, aligned(*columns)), strict=True)
    return from_python([None if any(value is None for value in row) else function(*row) for row in rows])


def concat(columns: Sequence[pl.Series], *, rechunk: bool = True) -> pl.Series:
    """Put columns end to end, whatever their kinds."""
    if len(columns) == 1:
        return columns[0]
    dtypes = {column.dtype for column in columns}
    if len(dtypes) > 1:
        dtypes = {column.dtype for column in columns if column.null_count() < len(column)} or {columns[0].dtype}
    if dtypes == {pl.Int64(), pl.Int128()}:
        dtypes = {pl.Int128()}
    if len(dtypes) == 1:
        dtype = dtypes.pop()
        return pl.concat([_as(column, dtype) for column in columns], rechunk=rechunk)
    kinds = {kind_of_dtype(dtype) for dtype in dtypes}
    if kinds == {"list"}:
        flat = [
            arrays.flatten(_as(column, pl.List(pl.Null)) if kind_of(column) != "list" else column) for column in columns
        ]
        joined = arrays.lists(concat([members for members, _ in flat]), np.concatenate([count for _, count in flat]))
        return arrays.keep_where(joined, pl.concat([column.is_not_null() for column in columns]))
    if kinds == {"object"}:
        return from_python([value for column in columns for value in to_python(column)])
    by_kind: dict[ValueKind, list[tuple[Indices, pl.Series]]] = {}
    starts = list(accumulate(map(len, columns), initial=0))
    for start, column in zip(starts, columns, strict=False):
        for rows, part in variants(column):
            by_kind.setdefault(kind_of(part), []).append((rows + np.uint32(start), part))
    return _mixed({kind: assemble(starts[-1], parts) for kind, parts in by_kind.items()})


def _as(column: pl.Series, dtype: Any) -> pl.Series:
    if column.dtype == dtype:
        return column
    return arrays.nulls(len(column), dtype) if column.null_count() == len(column) else column.cast(dtype)


def assemble(size: int, parts: Sequence[tuple[Indices, pl.Series]]) -> pl.Series:
    """Build a column from values for some of its rows; the rest are null. A part may be one value for all its rows."""
    if not parts:
        return arrays.nulls(size)
    source, start = np.full(size, MISSING, np.uint32), 0
    for rows, values in parts:
        source[rows] = start if len(values) == 1 else arrays.indices(start, start + len(values))
        start += len(values)
    return arrays.take(concat([values for _, values in parts]), source)


def grouping_key(values: pl.Series) -> pl.Series:
    """Return a column whose rows Polars finds equal just when grouping should: 2 equals 2.0, but not "2"."""
    values = simplified(values)
    if _has_one_form(values.dtype):
        return values.cast(pl.Boolean) if values.dtype == pl.Null else values
    codes: dict[Hashable, int] = {}
    keys = [None if value is None else codes.setdefault(_hashable(value), len(codes)) for value in to_python(values)]
    return pl.Series(keys, dtype=pl.Int64)


def _has_one_form(dtype: Any) -> bool:
    if isinstance(dtype, pl.List):
        return kind_of_dtype(dtype) == "list" and _has_one_form(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return kind_of_dtype(dtype) != "mixed" and all(_has_one_form(field.dtype) for field in dtype.fields)
    return True


def _hashable(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return frozenset((key, _hashable(member)) for key, member in value.items())
    return (bool, value) if isinstance(value, bool) else value
