"""Keeps the values that placeholder nodes already have when a load of nodes fills them in."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import DataError
from uql_engine.formats.cells import Spelling, Typed, as_text, convert
from uql_engine.formats.groups import Group
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import DEFAULT

_EXACT = Spelling(decimal=".")


def with_held_values(group: Group, nodes: Elements, positions: Indices, report: LoadReport) -> Group:
    """Add what the placeholders at `positions` (MISSING for a new node) hold, wherever the records give no value."""
    properties, declared = dict(group.properties), nodes.schema(group.schema).properties
    for name, own in nodes.schema(DEFAULT).properties.items():
        held = nodes.values(name, positions, DEFAULT)[0]
        if not held.count():
            continue
        if (given := properties.get(name)) is None:
            type_name = declared.get(name, own).type
            properties[name] = Typed(type_name, _retyped(held, name, type_name, group.schema))
            continue
        is_given = given.values.is_not_null()
        kept = _retyped(arrays.keep_where(held, ~is_given), name, given.type, group.schema)
        properties[name] = Typed(given.type, given.values.zip_with(is_given, kept))
        is_same = convert(held, given.type, _EXACT)[0].eq_missing(given.values)
        if changed := (held.is_not_null() & is_given & ~is_same).sum():
            report.warn(f'The column "{name}" replaced the value that {counted(int(changed), "node")} already had.')
    return replace(group, properties=properties)


def _retyped(held: pl.Series, name: str, type_name: str, schema: str) -> pl.Series:
    values, unfit = convert(held, type_name, _EXACT)
    if (lost := unfit | (values.is_null() & held.is_not_null())).any():
        raise DataError(
            f'A node to fill in has the value {shown(as_text(held.filter(lost))[0])} in "{name}", which the '
            f"{type_name} property of that name in @{schema} cannot take. Rename or drop @{DEFAULT}.{name} first."
        )
    return values
