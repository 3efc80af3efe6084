"""Functions that turn one kind of value into another."""

from __future__ import annotations

import json
from typing import Any

import polars as pl

from uql.values.convert import assemble, from_user, row_by_row
from uql.values.kinds import aligned, kind_of
from uql.values.operation import ANY, RAW, Operation, finite, to_int64
from uql.values.presenting import as_texts, compact_json
from uql_engine import arrays
from uql_engine.errors import ArgumentError
from uql_engine.graph.snapshot import Graph

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def _coalesce(*choices: pl.Series) -> pl.Series:
    choices = tuple(aligned(*choices))
    open_rows, parts = arrays.indices(0, len(choices[0])), []
    for choice in choices:
        values = arrays.take(choice, open_rows)
        present = values.is_not_null()
        parts.append((open_rows[present.to_numpy()], values.filter(present)))
        open_rows = open_rows[~present.to_numpy()]
    return assemble(len(choices[0]), parts)


def _to_double(graph: Graph, values: pl.Series) -> pl.Series:
    kind = kind_of(values)
    if kind == "text":
        trimmed = values.str.strip_chars()
        return finite(arrays.keep_where(trimmed, trimmed.str.contains(_NUMBER)).cast(pl.Float64, strict=False))
    if kind == "time":
        return values.cast(pl.Int64) // 1_000_000 + values.dt.microsecond() / 1e6
    return (values if kind in ("double", "integer") else _to_integer(graph, values)).cast(pl.Float64)


def _to_integer(graph: Graph, values: pl.Series) -> pl.Series:
    kind = kind_of(values)
    if kind == "text":  # whole numbers are read as such, since a double would round the large ones
        whole = values.str.strip_chars().cast(pl.Int64, strict=False)
        if whole.null_count() == values.null_count():
            return whole
        return whole.fill_null(to_int64(_to_double(graph, arrays.keep_where(values, whole.is_null()))))
    if kind in ("node", "edge"):
        return graph.elements(kind).uuids(arrays.to_indices(values))
    if kind == "time":
        microseconds = values.cast(pl.Int64)
        return microseconds.abs() // 1_000_000 * microseconds.sign()
    if kind == "boolean":
        return values.cast(pl.Int64)
    return to_int64(values) if kind in ("integer", "double") else arrays.nulls(len(values), pl.Int64)


def _decode(text: str) -> Any:
    try:
        return from_user(json.loads(text))
    except ValueError as error:
        raise ArgumentError(f"the text is not JSON: {error}") from None


def _merge(first: str, second: str) -> str:
    objects = _decode(first), _decode(second)
    if not all(isinstance(each, dict) for each in objects):
        raise ArgumentError("both texts must be JSON objects")
    return compact_json(dict(sorted((objects[0] | objects[1]).items())))


FUNCTIONS = [
    Operation("coalesce", _coalesce, (RAW,), variadic=True, can_fail=False),
    Operation("ifnull", _coalesce, (RAW, RAW), can_fail=False),
    Operation("toInteger", _to_integer, (ANY,), reads_graph=True),
    Operation("toDouble", _to_double, (ANY,), reads_graph=True),
    Operation("toFloat", _to_double, (ANY,), reads_graph=True),
    Operation("toString", as_texts, (ANY,), reads_graph=True, can_fail=False),
    Operation("JSON_decode", lambda texts: row_by_row(_decode, texts), ("text",)),
    Operation("JSON_merge", lambda first, second: row_by_row(_merge, first, second), ("text", "text")),
]
