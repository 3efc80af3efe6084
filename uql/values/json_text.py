"""Values as JSON text, a column at a time: what `json_forms` gives, with no Python object for each value."""

from __future__ import annotations

from typing import IO

import numpy as np
import polars as pl

from uql.values.kinds import fields, kind_of, struct_of, variants
from uql.values.presenting import Carried, compact_json, element_columns, json_forms, time_texts
from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.graph.snapshot import Graph

_AS_THEY_ARE = ("integer", "boolean", "text", "double", "null")


def json_texts(graph: Graph, values: pl.Series, carried: Carried) -> pl.Series:
    """A null stays null."""
    return _Encoder(graph, carried).texts(values, None)


def write_json_members(graph: Graph, values: pl.Series, carried: Carried, file: IO[bytes]) -> None:
    """Write each value and a comma."""
    texts = json_texts(graph, values, carried).to_frame()
    texts.write_csv(file, include_header=False, quote_style="never", line_terminator=",", null_value="null")


class _Encoder:
    """`key` is the object key above a column, which says what its nodes and edges carry."""

    def __init__(self, graph: Graph, carried: Carried) -> None:
        self._graph, self._carried = graph, carried

    def texts(self, values: pl.Series, key: str | None) -> pl.Series:
        kind = kind_of(values)
        if kind in _AS_THEY_ARE or kind == "time":
            wrapped = self._objects({"v": values}, key)
            return arrays.null_like(wrapped.str.slice(len('{"v":')).str.strip_suffix("}"), values)
        if kind == "mixed":
            return _gathered(len(values), [(rows, self.texts(part, key)) for rows, part in variants(values)])
        if kind in ("node", "edge"):
            parts = element_columns(self._graph, kind, values, self._carried.under(key))
            return _gathered(len(values), [(rows, self._objects(columns, key)) for rows, columns in parts])
        if kind == "list":
            members = arrays.map_members(values, lambda flat: self.texts(flat, key).fill_null("null"))
            return "[" + members.list.join(",") + "]"
        if isinstance(values.dtype, pl.List):  # objects whose keys differ from row to row
            forms = json_forms(self._graph, values, self._carried.under(key))
            return pl.Series([None if form is None else compact_json(form) for form in forms], dtype=pl.String)
        columns = fields(values)
        if kind == "path":
            columns, key = dict(zip(("nodes", "edges"), columns.values(), strict=True)), key or ""
        return arrays.null_like(self._objects(columns, key), values)

    def _objects(self, columns: dict[str, pl.Series], key: str | None) -> pl.Series:
        columns = {name: time_texts(part) if kind_of(part) == "time" else part for name, part in columns.items()}
        if all(kind_of(part) in _AS_THEY_ARE for part in columns.values()):
            encoded = struct_of(columns).alias("row").to_frame().lazy().select(pl.col("row").struct.json_encode())
            return encoded.collect(engine="streaming").to_series()  # which uses every core
        pieces: list[pl.Expr] = []
        for name, part in columns.items():
            texts = self.texts(part, name if key is None else key).fill_null("null")
            pieces += [pl.lit(f"{',' if pieces else '{'}{compact_json(name)}:"), pl.lit(texts)]
        return pl.select(pl.concat_str([*pieces, pl.lit("}")])).to_series()


def _gathered(count: int, parts: list[tuple[Indices, pl.Series]]) -> pl.Series:
    """Put each part's texts in its rows, and null in the others."""
    if not parts:
        return arrays.nulls(count, pl.String)
    if len(parts[0][0]) == count:
        return parts[0][1]
    rows = np.concatenate([rows for rows, _ in parts])
    order = np.full(count, MISSING, np.uint32)
    order[rows] = arrays.indices(0, len(rows))
    return arrays.take(pl.concat([texts.alias("") for _, texts in parts]), order)
