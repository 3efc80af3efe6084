"""Matches loaded records with the nodes that exist: placeholders to fill in, and others to update."""

from __future__ import annotations

import polars as pl
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices, Mask
from uql_engine.errors import DataError
from uql_engine.formats.cells import Spelling, Typed, as_text, convert
from uql_engine.formats.groups import Group
from uql_engine.formats.headings import ID, SCHEMA, UUID
from uql_engine.formats.records import Records
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.graph.elements import Elements
from uql_engine.graph.ids import as_integers
from uql_engine.graph.schema import DEFAULT
from uql_engine.graph.snapshot import Graph

_EXACT = Spelling(decimal=".")


def is_settled(graph: Graph, positions: Indices) -> Mask:
    """Mark the nodes that exist and are no placeholders."""
    return (positions != MISSING) & ~graph.placeholders.take(positions).fill_null(False).to_numpy()


def with_present_schemas(graph: Graph, records: Records, schema: str, report: LoadReport) -> Records:
    """A node that is updated keeps its schema and its `_uuid`, so a record may leave them out but not differ."""
    positions = graph.find_ids(records.keys[ID])
    settled = pl.Series(is_settled(graph, positions))
    names = records.keys.get(SCHEMA, pl.Series([schema]).new_from_index(0, len(records)))
    present = graph.nodes.schema_names(positions).zip_with(settled, names)
    differs = (names != present) & (names != DEFAULT)
    if UUID in records.keys:
        differs |= settled & as_integers(records.keys[UUID]).ne_missing(graph.nodes.uuids(positions))

    def fault(row: int) -> str:
        uuid = graph.nodes.uuids(positions[row : row + 1])[0]
        node = f"the node {shown(records.keys[ID][row])} is in @{present[row]} with the _uuid {uuid}"
        return f"{node}, and a load changes neither."

    return records.with_key(SCHEMA, present).without(differs, fault, report)


def with_held_values(group: Group, nodes: Elements, positions: Indices, report: LoadReport | None) -> Group:
    """Add what the nodes at `positions` (MISSING for a new one) hold, wherever the records give no value.

    A `report` is warned of values that the records replace.
    """
    properties, declared = dict(group.properties), nodes.schema(group.schema).properties
    at_risk = [(group.schema, declared[name]) for name in group.properties if name in declared]
    if group.schema != DEFAULT:
        at_risk += [(DEFAULT, own) for own in nodes.schema(DEFAULT).properties.values()]
    for owner, own in at_risk:
        name = own.name
        held = nodes.values(name, positions, owner)[0]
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
        if report and (changed := (held.is_not_null() & is_given & ~is_same).sum()):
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
