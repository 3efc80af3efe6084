"""Splits records by schema, and gives each schema's properties their types."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import ArgumentError, DataError, LimitError
from uql_engine.formats.cells import Typed, as_text, convert, first_misfit, infer
from uql_engine.formats.dates import AmbiguousCellError
from uql_engine.formats.headings import SCHEMA
from uql_engine.formats.records import Field, Records
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import DEFAULT, Property, check_name
from uql_engine.runtime import current_job

MOST_LABELS = 1000
_DATABASE_NULLS = ("\\N", "NULL")


class Group(Struct, frozen=True):
    """The records of one schema: their ascending rows (None for all), and their properties."""

    schema: str
    rows: Indices | None
    properties: dict[str, Typed]

    def among(self, values: Indices) -> Indices:
        """Pick this group's entries from an array that has one for each record."""
        return values if self.rows is None else values[self.rows]

    def keeping(self, kept: Indices) -> Group:
        """Follow the records, of which only the ascending rows `kept` are left."""
        rows, inner = None, kept
        if self.rows is not None:
            slots = arrays.slots_in(kept, self.rows)
            inner = arrays.indices_of(slots != arrays.MISSING)
            rows = slots[inner]
        properties = {name: Typed(type, arrays.take(values, inner)) for name, (type, values) in self.properties.items()}
        return Group(self.schema, rows, properties)


def with_schema_names(records: Records, schema: str, report: LoadReport) -> Records:
    """Leave a schema column only where it decides: a schema that the user names wins over the source's labels."""
    if SCHEMA not in records.keys:
        return records
    keys = dict(records.keys)
    labels = keys.pop(SCHEMA).cast(pl.String).replace("", None)
    names = labels.drop_nulls().unique(maintain_order=True)
    if schema != DEFAULT:
        if len(names) < 2 or any(field.name == "label" for field in records.fields):
            return replace(records, keys=keys)
        report.note(f'All rows went into @{schema}, with their labels in the property "label".')
        return replace(records, keys=keys, fields={**records.fields, Field("label", "string"): labels})
    if len(names) > MOST_LABELS:
        raise LimitError(f"One load makes at most {MOST_LABELS:,} schemas, but there are {len(names):,} labels.")
    refused = labels.is_in([name for name in names if not _is_schema_name(name)])
    records = replace(records, keys={**keys, SCHEMA: labels.fill_null(schema)})
    return records.without(refused, lambda row: f"the label {shown(labels[row])} cannot name a schema.", report)


def _is_schema_name(name: str) -> bool:
    try:
        check_name(name, "schema")
    except ArgumentError:
        return False
    return True


def rows_by_schema(records: Records, schema: str) -> Mapping[str, Indices | None]:
    if SCHEMA not in records.keys or not len(records):
        return {schema: None}
    frame = records.keys[SCHEMA].to_frame(SCHEMA).with_row_index()
    found = frame.group_by(SCHEMA, maintain_order=True).agg("index")
    return {name: found["index"][at].to_numpy() if found.height > 1 else None for at, name in enumerate(found[SCHEMA])}


def typed_groups(records: Records, elements: Elements, schema: str, report: LoadReport) -> tuple[Records, list[Group]]:
    """Return the records whose cells all fit their types, and those records' groups."""
    bad = np.zeros(len(records), np.bool_)
    groups = []
    for name, rows in rows_by_schema(records, schema).items():
        own = records if rows is None else records.take(rows)
        existing = elements.schemas[name].properties if name in elements.schemas else {}
        properties, own_bad = _typed_properties(own, existing, report, shares_columns=rows is not None)
        bad[own_bad if rows is None else rows[own_bad]] = True
        groups.append(Group(name, rows, properties))
    if not bad.any():
        return records, groups
    kept = arrays.indices_of(~bad)
    return records.take(kept), [group.keeping(kept) for group in groups]


def _typed_properties(
    records: Records, existing: Mapping[str, Property], report: LoadReport, *, shares_columns: bool
) -> tuple[dict[str, Typed], Indices]:
    """Return the properties of one schema's records, and the rows in which a cell does not fit."""
    properties: dict[str, Typed] = {}
    bad = arrays.NO_INDICES
    for field, cells in records.fields.items():
        current_job().check()
        if not cells.count() and (shares_columns or (field.type is None and cells.dtype == pl.String)):
            continue  # the column is another schema's, or says nothing about its type
        if field.name in properties:
            raise DataError(f'{records.place(0)}: two columns are named "{field.name}". Rename them with "columns".')
        declared = existing[field.name].type if field.name in existing else field.type
        properties[field.name], unfit = _typed(records, field, declared, report)
        if len(unfit):
            report.reject(np.setdiff1d(unfit, bad), partial(_unfit, records, field, declared))
            bad = np.union1d(bad, unfit)
    return properties, bad


def _unfit(records: Records, field: Field, type_name: str | None, row: int) -> str:
    cell = as_text(records.fields[field][row : row + 1])[0]
    return f'{records.place(row)}: the {type_name} property "{field.name}" cannot take {shown(cell)}.'


def _typed(records: Records, field: Field, declared: str | None, report: LoadReport) -> tuple[Typed, Indices]:
    """Return a column's values, and the rows that do not fit its declared type."""
    cells, unfit = records.fields[field], arrays.NO_INDICES
    try:
        if declared is None:
            typed = infer(cells, records.spelling)
        else:
            values, bad = convert(cells, declared, records.spelling)
            typed, unfit = Typed(declared, values), arrays.indices_of(bad.to_numpy())
    except AmbiguousCellError as doubt:
        cell = shown(cells[doubt.row])
        raise DataError(f'{records.place(doubt.row)}: {cell} in the column "{field.name}" {doubt.advice}') from None
    report.understood(field.name, typed.type)
    if typed.values.null_count() > cells.null_count():
        nulled = np.setdiff1d((typed.values.is_null() & cells.is_not_null()).arg_true(), unfit)
        if len(nulled):
            example = shown(cells[int(nulled[0])])
            report.note(f'In "{field.name}", {counted(len(nulled), "cell")} such as {example} became null.')
    if typed.type == "string" and cells.dtype == pl.String and records.spelling.inference == "all":
        _remark_on_text(records, field, report, inferred=declared is None)
    return typed, unfit


def _remark_on_text(records: Records, field: Field, report: LoadReport, *, inferred: bool) -> None:
    cells = records.fields[field]
    if inferred and (misfit := first_misfit(cells, records.spelling)):
        row, kind = misfit
        report.warn(
            f'{records.place(row)}: {shown(cells[row])} is no {kind}, so all of "{field.name}" was read as text. '
            'To refuse such cells, declare the type with "types".'
        )
    for word in _DATABASE_NULLS:
        if (cells == word).any():
            report.note(f'"{word}" was read as text. If it stands for a missing value, add null: "{word}".')


def with_groups(elements: Elements, groups: list[Group], positions: Indices) -> Elements:
    """Write the properties of records that now stand at `positions`. Their schemas exist."""
    for group in groups:
        schema, own = elements.schema(group.schema), group.among(positions)
        if len(strays := own[elements.codes.values[own] != schema.code]):
            elements = elements.moved_to(group.schema, strays)
        for name, typed in group.properties.items():
            if name not in schema.properties:
                elements = elements.with_property(group.schema, Property(name, typed.type))
        values = {name: typed.values.rechunk() for name, typed in group.properties.items()}
        elements = elements.with_values(group.schema, own, values)
    return elements
