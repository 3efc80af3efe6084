"""Puts a task's results on a graph that other statements have changed since the task began."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from uql_engine import arrays
from uql_engine.catalog.writeback import PropertyValues
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import Schema
from uql_engine.graph.snapshot import Graph


def landed(written: Sequence[PropertyValues], before: Graph, now: Graph) -> tuple[Graph, list[str]]:
    """A value that has changed since `before` was written after the task began, so it stays. Also return notes."""
    graph, notes = now, []
    for values in written:
        kind, name = values.kind, values.property.name
        graph, skipped = values.stored_in(graph)
        elements, kept = graph.elements(kind), 0
        for schema in now.elements(kind).schemas.values():
            column = now.elements(kind).columns.get((schema.code, name))
            if column and column.dtype == values.values.dtype:
                positions, newer = _changes(before.elements(kind), now.elements(kind), schema, name)
                elements, kept = elements.with_values(schema.name, positions, {name: newer}), kept + len(positions)
        graph = graph.with_elements(elements)
        notes += skipped
        if kept:
            notes.append(f'"{name}" was set on {kept:,} {kind}{"s" * (kept > 1)} while the task ran, and left so.')
    return graph, notes


def _changes(before: Elements, now: Elements, schema: Schema, name: str) -> tuple[arrays.Indices, pl.Series]:
    """Return the members of a schema whose property has another value than it had, and those values."""
    old, new = before.columns.get((schema.code, name)), now.columns[schema.code, name]
    members = arrays.NO_INDICES if old is new else now.members(schema)
    values = new.take(members)
    if old is None or old.dtype != new.dtype:
        changed = values.is_not_null()
    else:
        changed = values.ne_missing(old.take(before.find_serials(now.serials(members))))
    return members[changed.to_numpy()], values.filter(changed)
