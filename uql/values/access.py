"""Reads into values: properties of nodes and edges, keys of objects, and members of lists."""

from __future__ import annotations

import numpy as np
import polars as pl

from uql.values.convert import assemble, concat, row_by_row
from uql.values.kinds import aligned, described, fields, from_stored, kind_of, simplified, struct_of, variants
from uql.values.operation import compute
from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import MismatchError
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind
from uql_engine.graph.snapshot import Graph


def property_at(graph: Graph, kind: Kind, name: str, positions: Indices, schema: str | None = None) -> pl.Series:
    elements = graph.elements(kind)
    if name not in SYSTEM_PROPERTIES[kind]:
        parts = [from_stored(part) for part in elements.values(name, positions, schema)]
        return parts[0] if len(parts) == 1 else assemble(len(positions), [p for part in parts for p in variants(part)])
    if name == "_uuid":
        return elements.uuids(positions)
    if kind == "edge":
        positions = graph.ends(positions)[name.startswith("_to")]
    return graph.nodes.uuids(positions) if name.endswith("_uuid") else graph.ids.text(positions)


def member(name: str, schema: str | None, graph: Graph, values: pl.Series) -> pl.Series:
    """`values.name`. With a `schema`, only its elements have the property."""
    kind = kind_of(values)
    if kind in ("node", "edge"):
        return property_at(graph, kind, name, arrays.to_indices(values), schema)
    if kind == "list":
        return arrays.map_members(values, lambda members: _of_each(name, graph, members))
    if kind != "object":
        raise MismatchError(f"{described(kind)} has no properties")
    if isinstance(values.dtype, pl.List):
        return row_by_row(lambda entries: entries.get(name), values)
    found = fields(values).get(name)
    return arrays.nulls(len(values)) if found is None else found


def _of_each(name: str, graph: Graph, members: pl.Series) -> pl.Series:
    """A list reads the property of each member: `pnodes(p).name`."""
    return assemble(len(members), [(rows, member(name, None, graph, part)) for rows, part in variants(members)])


def schema_name(graph: Graph, elements: pl.Series) -> pl.Series:
    """`elements.@`"""
    return graph.elements("node" if kind_of(elements) == "node" else "edge").schema_names(arrays.to_indices(elements))


def has_schema(name: str, graph: Graph, elements: pl.Series) -> pl.Series:
    table = graph.elements("node" if kind_of(elements) == "node" else "edge")
    return arrays.take(pl.Series(table.codes.values), arrays.to_indices(elements)) == table.schema(name).code


def at_index(lists: pl.Series, index: pl.Series) -> pl.Series:
    if kind_of(lists) == "object" and kind_of(index) == "text":
        return row_by_row(dict.get, lists, index)
    if (kind_of(lists), kind_of(index)) != ("list", "integer"):
        raise MismatchError(f"cannot index {described(kind_of(lists))} with {described(kind_of(index))}")
    lists, index = aligned(lists, _near(index))
    return compute(lambda xs, i: xs.list.get(i, null_on_oob=True), lists, index)


def sliced(lists: pl.Series, first: pl.Series, last: pl.Series) -> pl.Series:
    """`lists[first:last]`, both ends included."""

    def cut(xs: pl.Expr, first: pl.Expr, last: pl.Expr) -> pl.Expr:
        length = xs.list.len().cast(pl.Int64)
        start, end = (pl.when(i < 0).then(i + length).otherwise(i) for i in (first, last))
        start = start.clip(0, length)
        return xs.list.slice(start, (end.clip(-1, length) - start + 1).clip(0))

    lists, first, last = aligned(lists, _near(first), _near(last))
    return arrays.null_like(compute(cut, lists, first, last), first, last)


def _near(index: pl.Series) -> pl.Series:
    """An index past every list's end is as good as any farther one, and cannot overflow."""
    return index.clip(-(2**32), 2**32).cast(pl.Int64)


def make_list(*members: pl.Series) -> pl.Series:
    columns = aligned(*members)
    size, width = len(columns[0]), len(columns)
    row_major = arrays.indices(0, size * width).reshape(width, size).T.ravel()
    return arrays.lists(arrays.take(concat(columns), row_major), np.full(size, width))


def make_object(keys: tuple[str, ...], *members: pl.Series) -> pl.Series:
    return struct_of(dict(zip(keys, aligned(*members), strict=True)))


def as_id_text(values: pl.Series) -> pl.Series:
    """An integer that meets an `_id` stands for the text that it spells; so do those in a list."""
    if kind_of(values) == "list":
        return arrays.map_members(values, as_id_text)
    if kind_of(values) == "mixed":
        return simplified(assemble(len(values), [(rows, as_id_text(part)) for rows, part in variants(values)]))
    return values.cast(pl.String) if kind_of(values) == "integer" else values
