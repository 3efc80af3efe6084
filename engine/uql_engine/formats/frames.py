"""Turns typed columns from outside (data frames, Arrow, Python values) into columns that a property can store."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.errors import ArgumentError
from uql_engine.formats.cells import as_text
from uql_engine.formats.headings import FROM, TO, find_id, parse_heading
from uql_engine.graph.schema import TIME, type_name_of
from uql_engine.times import in_utc

_EXACT_FLOATS = 2**53


def library_of(source: object) -> set[str]:
    """Name the packages that an object's class comes from, without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(source).__mro__}


def frame_of(source: Any, *, wants_ids: bool = False) -> tuple[pl.DataFrame, bool]:
    """Return a Python object's table, and whether its columns have names. `wants_ids` lets an index supply them."""
    try:
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return source.lazy().collect(), True
        if "pandas" in library_of(source) and hasattr(source, "reset_index"):
            source = _with_index_columns(source, wants_ids=wants_ids)
            return _from_pandas(source), not all(isinstance(name, int) for name in source.columns)
        if hasattr(source, "to_polars"):
            return source.to_polars(), True
        if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
            return pl.DataFrame(source), True
        if "networkx" in library_of(source) and isinstance(source, Mapping):  # a view, which holds no columns
            raise ArgumentError(f"Load the NetworkX graph itself, not its {type(source).__name__}.")
        if isinstance(source, Mapping):
            return pl.DataFrame([series_of(str(name), list(values)) for name, values in source.items()]), True
        if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype != object:
            return pl.DataFrame(source, orient="row"), False
        rows = list(source) if isinstance(source, Iterable) and not isinstance(source, bytes) else [source]
        if all(isinstance(row, Mapping) for row in rows):
            return frame_of_records(rows), True
        if not wants_ids and all(isinstance(row, tuple) and len(row) == 3 and type(row[2]) is dict for row in rows):
            return frame_of_records([{**more, FROM: start, TO: end} for start, end, more in rows]), True
        if all(isinstance(row, list | tuple | np.ndarray) for row in rows):
            columns = enumerate(zip(*rows, strict=True))
            return pl.DataFrame([series_of(str(at), values) for at, values in columns]), False
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise ArgumentError(f"The {type(source).__name__} cannot be read as a table: {error}") from error
    raise ArgumentError(
        f"A source is a path, a data frame, a list of rows, a NetworkX graph or a SciPy sparse matrix, "
        f"not {type(source).__name__}."
    )


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([series_of(str(name), [record.get(name) for record in records]) for name in names])


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Make a column of Python values. Where they are of several kinds, they become text."""
    values = [value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and all(issubclass(kind, date) for kind in kinds):
        return pl.Series(name, [value and in_utc(value) for value in values], TIME)
    if kinds and kinds <= {list, tuple}:
        members = series_of(name, [member for value in values for member in value or ()])
        lists = arrays.lists(members, np.array([len(value or ()) for value in values]))
        return arrays.keep_where(lists, pl.Series([value is not None for value in values])).alias(name)
    integers = [value for value in values if type(value) is int] if int in kinds else [0]
    if kinds == {int} and min(integers) >= -(2**63) and max(integers) < 2**63:
        return pl.Series(name, values, pl.Int64)
    if kinds == {int} and min(integers) >= 0 and max(integers) < 2**64:
        return pl.Series(name, values, pl.UInt64)
    if kinds in ({float}, {int, float}) and max(map(abs, integers)) <= _EXACT_FLOATS:
        return pl.Series(name, values, pl.Float64)
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    return pl.Series(name, values if kinds == {str} else list(map(_text_of, values)), pl.String)


def _text_of(value: Any) -> str | None:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return None if value is None else str(value)


def _with_index_columns(source: Any, *, wants_ids: bool) -> Any:
    """Turn a pandas frame's or series' index into columns, unless it only numbers the rows."""
    is_series, index = source.ndim == 1, source.index
    frame = source.to_frame("value" if source.name is None else source.name) if is_series else source
    if any(name is not None and name not in frame.columns for name in index.names) or (is_series and index.nlevels > 1):
        return frame.reset_index()
    if wants_ids and index.names == [None] and find_id([parse_heading(str(name)) for name in frame.columns]) is None:
        first = frame.iloc[:, :1].select_dtypes("float")
        if index.inferred_type == "string" or (first % 1 > 0).any(axis=None):
            return frame.reset_index(names="id")
    return frame


def _from_pandas(frame: Any) -> pl.DataFrame:
    columns = []
    for name, column in frame.items():
        try:
            columns.append(pl.Series(pl.from_pandas(column)).alias(str(name)))
        except (ImportError, TypeError, ValueError, OverflowError, NotImplementedError):  # mixed, or no pyarrow
            columns.append(series_of(str(name), column.astype(object).where(column.notna(), None).tolist()))
    return pl.DataFrame(columns)


def storable(values: pl.Series) -> pl.Series | None:
    """Return a column in a type that a property can have, or None if there is none."""
    dtype = values.dtype
    if type_name_of(dtype):
        return values
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        lists = values.cast(pl.List(dtype.inner))
        members, lengths = arrays.flatten(lists)
        stored = storable(members)
        return None if stored is None else arrays.null_like(arrays.lists(stored, lengths), lists)
    if dtype in (pl.Binary, pl.Object):
        return series_of("", values.to_list()) if dtype == pl.Object else None
    if isinstance(dtype, pl.Datetime):
        return values.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(TIME)
    if dtype == pl.Date:
        return values.cast(TIME)
    if dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        integers = values.cast(pl.Int64, strict=False)
        return integers if integers.null_count() == values.null_count() else as_text(values)
    return values.cast(pl.Float64) if dtype.is_numeric() else as_text(values)


def as_ids(values: pl.Series) -> pl.Series:
    """Return a stored column as ids: Int64 or text. A float is the integer that it equals, as pandas means it."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
        is_whole = (values == values.floor()) & (values.abs() <= _EXACT_FLOATS)
        integers = values.cast(pl.Int64, strict=False)
        return integers if is_whole.all() else as_text(integers).zip_with(is_whole, as_text(values))
    if values.dtype.is_integer():
        integers = values.cast(pl.Int64, strict=False)
        return integers if integers.null_count() == values.null_count() else as_text(values)
    return as_text(values)
