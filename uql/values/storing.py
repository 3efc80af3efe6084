"""Fits values to the type of a property."""

from __future__ import annotations

import polars as pl

from uql.values.convert import assemble
from uql.values.kinds import NUMBERS, kind_of, variants
from uql.values.operation import compute, is_whole
from uql.values.presenting import compact_json, json_forms
from uql_engine import arrays
from uql_engine.errors import DataError
from uql_engine.graph.schema import TIME, Property, dtype_of
from uql_engine.graph.snapshot import Graph
from uql_engine.times import in_range, parse_times

_LAST_SECOND = 10**12  # later than the year 9999, and no overflow in microseconds


def stored_form(graph: Graph, values: pl.Series, target: Property) -> pl.Series:
    """Return the values as the property stores them; one that it cannot take is an error."""
    is_list = target.type.endswith("[]")

    def fit(values: pl.Series, type_name: str) -> pl.Series:
        dtype, kind = dtype_of(type_name), kind_of(values)
        if values.null_count() == len(values):
            return arrays.nulls(len(values), dtype)
        if kind == "mixed":
            return assemble(len(values), [(rows, fit(part, type_name)) for rows, part in variants(values)])
        if is_list and type_name == target.type and kind == "list":
            return arrays.map_members(values, lambda members: fit(members, type_name.removesuffix("[]")))
        fitted = _scalar_form(values, type_name, dtype)
        if fitted.null_count() > values.null_count():
            refused = values.filter(fitted.is_null() & values.is_not_null()).head(1)
            shown = compact_json(json_forms(graph, refused)[0])[:200]
            raise DataError(f'The property "{target.name}" is {target.type}, so it cannot take {shown}.')
        return fitted

    return fit(values, target.type)


def _scalar_form(values: pl.Series, type_name: str, dtype: pl.DataType) -> pl.Series:
    """What does not fit becomes null."""
    kind = kind_of(values)
    if dtype.is_integer() and kind in NUMBERS:
        whole = arrays.keep_where(values, is_whole(values)) if kind == "double" else values
        return whole.cast(dtype, strict=False)
    if dtype.is_float() and kind in NUMBERS:
        rounded = values.cast(dtype)
        return rounded if dtype == pl.Float64 else arrays.keep_where(rounded, rounded.is_finite())
    if type_name == "timestamp" and kind == "integer":
        times = (values.clip(-_LAST_SECOND, _LAST_SECOND).cast(pl.Int64) * 1_000_000).cast(TIME)
        return arrays.keep_where(times, compute(in_range, times))
    if dtype == TIME and kind in ("time", "text"):
        times = parse_times(values) if kind == "text" else values
        return times.dt.truncate("1s") if type_name == "timestamp" else times
    return values if values.dtype == dtype and kind in ("text", "boolean") else arrays.nulls(len(values), dtype)
