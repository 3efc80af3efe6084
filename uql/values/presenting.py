"""Values on their way out: as the JSON forms of `to_dict`, and as ordinary Polars columns."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl
from msgspec import Struct, field

from uql.values.access import property_at
from uql.values.convert import unpack
from uql.values.kinds import fields, from_stored, kind_of, simplified, struct_of
from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.graph.paths import PATH_EDGES, PATH_NODES
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind, Schema
from uql_engine.graph.snapshot import Graph
from uql_engine.times import format_times

Names = tuple[str, ...] | None  # None is all properties


class Carried(Struct, frozen=True):
    """The properties that the nodes and edges of a result carry. `by_key` holds the choices of a table's columns."""

    nodes: Names = ()
    edges: Names = ()
    by_key: Mapping[str, Carried] = field(default_factory=dict)

    def __or__(self, other: Carried) -> Carried:
        """Carry what either does."""
        pairs = (self.nodes, other.nodes), (self.edges, other.edges)
        nodes, edges = (None if a is None or b is None else tuple(dict.fromkeys(a + b)) for a, b in pairs)
        return Carried(nodes, edges, {key: self.under(key) | other.under(key) for key in {*self.by_key, *other.by_key}})

    def under(self, key: str | None) -> Carried:
        return self.by_key.get(key, self) if key else self

    def of(self, kind: Kind, schema: Schema) -> list[str]:
        names = self.nodes if kind == "node" else self.edges
        return list(schema.properties) if names is None else [name for name in names if name in schema.properties]


BARE = Carried()


def json_forms(graph: Graph, values: pl.Series, carried: Carried = BARE) -> list[Any]:
    if kind_of(values) in ("integer", "double", "text", "boolean"):
        return values.to_list()
    return unpack(values, partial(_json_leaf, graph, carried))


def _json_leaf(graph: Graph, carried: Carried, values: pl.Series, key: str | None) -> list[Any] | None:
    kind = kind_of(values)
    if kind == "time":
        return time_texts(values).to_list()
    if kind == "path":
        sides = zip(*(json_forms(graph, side, carried.under(key)) for side in fields(values).values()), strict=True)
        return [None if nodes is None else {"nodes": nodes, "edges": edges} for nodes, edges in sides]
    if kind not in ("node", "edge"):
        return None
    forms: list[Any] = [None] * len(values)
    for rows, columns in element_columns(graph, kind, values, carried.under(key)):
        for row, *cells in zip(rows.tolist(), *(json_forms(graph, c) for c in columns.values()), strict=True):
            forms[row] = dict(zip(columns, cells, strict=True))
    return forms


def element_columns(
    graph: Graph, kind: Kind, values: pl.Series, carried: Carried
) -> Iterator[tuple[Indices, dict[str, pl.Series]]]:
    """Split nodes or edges by schema: the rows of each, and what they show."""
    rows = arrays.indices_of(values.is_not_null().to_numpy()) if values.null_count() else arrays.indices(0, len(values))
    positions = arrays.to_indices(values)[rows]
    elements = graph.elements(kind)
    for schema, mask in elements.by_schema(positions):
        columns = _system_columns(graph, kind, positions[mask])
        for name in carried.of(kind, schema):
            columns[name] = from_stored(elements.values(name, positions[mask], schema.name)[0])
        yield rows[mask], columns


def _system_columns(graph: Graph, kind: Kind, positions: Indices) -> dict[str, pl.Series]:
    columns = {name: property_at(graph, kind, name, positions) for name in SYSTEM_PROPERTIES[kind]}
    return columns | {"_schema": graph.elements(kind).schema_names(positions)}


def time_texts(times: pl.Series) -> pl.Series:
    return pl.select(format_times(pl.lit(times))).to_series()


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_texts(graph: Graph, values: pl.Series, carried: Carried = BARE) -> pl.Series:
    """`toString`"""
    if kind_of(values) in ("text", "integer", "boolean"):
        return values.cast(pl.String)
    forms = json_forms(graph, values, carried)
    return pl.Series(
        [form if form is None or type(form) is str else compact_json(form) for form in forms], dtype=pl.String
    )


def plain_column(graph: Graph, values: pl.Series, carried: Carried = BARE) -> pl.Series:
    """Nodes, edges and paths become structs. Values that no one Polars type holds become their `toString` text."""
    values = simplified(values)
    kind, dtype = kind_of(values), values.dtype
    if kind in ("node", "edge"):
        positions = arrays.to_indices(values)
        columns = _system_columns(graph, kind, positions)
        if (carried.nodes if kind == "node" else carried.edges) != ():
            present = graph.elements(kind).by_schema(positions[positions != arrays.MISSING])
            for name in (name for schema, _ in present for name in carried.of(kind, schema) if name not in columns):
                columns[name] = plain_column(graph, property_at(graph, kind, name, positions))
        return arrays.null_like(struct_of(columns), values)
    if kind == "list":
        inner = dtype.inner  # type: ignore[attr-defined]
        is_plain = not inner.is_nested() and inner not in (pl.UInt32, pl.Int32, pl.Int128)
        return values if is_plain else arrays.map_members(values, lambda flat: plain_column(graph, flat, carried))
    if kind == "mixed" or isinstance(dtype, pl.List):
        return as_texts(graph, values, carried)
    if isinstance(dtype, pl.Struct):
        names = {PATH_NODES: "nodes", PATH_EDGES: "edges"}
        parts = {
            names.get(key, key): plain_column(graph, part, carried.under(key)) for key, part in fields(values).items()
        }
        return arrays.null_like(struct_of(parts), values)
    return values.cast(pl.UInt64) if dtype == pl.Int128 and (values >= 0).all() else values
