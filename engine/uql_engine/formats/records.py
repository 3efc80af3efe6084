"""The rows of one load, from all of its tables, as key columns and fields. Each row knows where it came from."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.errors import ArgumentError, DataError, unknown_name
from uql_engine.formats.cells import Spelling, as_text
from uql_engine.formats.frames import as_ids, storable
from uql_engine.formats.headings import DIRECTED, FROM, FROM_UUID, ID, IGNORED, SCHEMA, TO, TO_UUID, Heading
from uql_engine.formats.options import LoadOptions
from uql_engine.formats.report import LoadReport, shown
from uql_engine.formats.roles import GEPHI_DIRECTIONS, options_by_table, settled_headings, without_empty
from uql_engine.formats.table import Table
from uql_engine.graph.schema import Kind, check_name

_ROLE_WORDS = {FROM: "start", TO: "end", FROM_UUID: "start", TO_UUID: "end", ID: "id"}


class Field(NamedTuple):
    """A property as the source gives it. `type` is None unless a heading or an option declares one."""

    name: str
    type: str | None


class Records(Struct, frozen=True):
    """`keys` holds columns by role. `rows` says which of the source's rows are left; None while all are."""

    keys: dict[str, pl.Series]
    fields: dict[Field, pl.Series]
    spelling: Spelling
    source_place: Callable[[int], str]
    rows: Indices | None = None

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())))

    @property
    def source_rows(self) -> Indices:
        return arrays.indices(0, len(self)) if self.rows is None else self.rows

    def place(self, row: int) -> str:
        return self.source_place(row if self.rows is None else int(self.rows[row]))

    def with_key(self, role: str, values: pl.Series) -> Records:
        return replace(self, keys={**self.keys, role: values})

    def take(self, rows: Indices) -> Records:
        return replace(
            self,
            keys={role: arrays.take(values, rows) for role, values in self.keys.items()},
            fields={field: arrays.take(values, rows) for field, values in self.fields.items()},
            rows=rows if self.rows is None else self.rows[rows],
        )

    def without(self, bad: Mask | pl.Series, fault: Callable[[int], str], report: LoadReport) -> Records:
        """Fail on the marked rows, or leave them out if the load skips bad rows."""
        if not bad.any():
            return self
        marks = bad.fill_null(False).to_numpy() if isinstance(bad, pl.Series) else bad
        report.reject(np.flatnonzero(marks), lambda row: f"{self.place(row)}: {fault(row)}")
        return self.take(arrays.indices_of(~marks))


def records_of(tables: Sequence[Table], kind: Kind, options: LoadOptions, report: LoadReport) -> Records:
    first = tables[0]
    # A large file that was cut into parts has its header in the first part only.
    tables = [
        replace(table, names=first.names) if table.names is None and len(table.columns) == len(first.columns) else table
        for table in tables
    ]
    parts = [
        _records_of(table, kind, own, report)
        for table, own in zip(tables, options_by_table(options, tables), strict=True)
    ]
    return parts[0] if len(parts) == 1 else _joined(parts)


def rekeyed(nodes: Records, edges: Records, attribute: str, report: LoadReport) -> tuple[Records, Records]:
    """Make an attribute the nodes' `_id`, and follow suit at the ends of the edges."""
    by_name = {field.name: values for field, values in nodes.fields.items()}
    if attribute not in by_name:
        raise unknown_name("node attribute", attribute, by_name)
    old, new = nodes.keys[ID].cast(pl.String), as_ids(by_name[attribute])
    if (row := old.is_duplicated().index_of(True)) is not None:
        raise DataError(f"{nodes.place(row)}: two nodes have the id {shown(old[row])}.")
    nodes = nodes.with_key(ID, new)
    nodes = nodes.without(new.is_null(), lambda row: f'the node {shown(old[row])} has no "{attribute}".', report)
    for role in (FROM, TO):
        edges = edges.with_key(role, edges.keys[role].cast(pl.String).replace_strict(old, new, default=None))
    unknown = edges.keys[FROM].is_null() | edges.keys[TO].is_null()
    return nodes, edges.without(unknown, lambda _: f'an end of the edge has no "{attribute}".', report)


def _records_of(table: Table, kind: Kind, options: LoadOptions, report: LoadReport) -> Records:
    if not table.columns:  # an empty list has no way to name its columns
        no_rows = pl.DataFrame(schema=dict.fromkeys((ID,) if kind == "node" else (FROM, TO), pl.String))
        table, options = Table.of(table.origin, no_rows), LoadOptions()
    headings = settled_headings(table, kind, options)
    keys: dict[str, pl.Series] = {}
    fields: dict[Field, pl.Series] = {}
    for at, (heading, column) in enumerate(zip(headings, table.columns, strict=True)):
        if heading.role == IGNORED:
            continue
        title = heading.text or f"column{at + 1}"
        values = _stored(column, title, table, options)
        if heading.role:
            keys = {**_keys(heading, values), **keys} if heading.role == ID else keys | _keys(heading, values)
            report.understood(title, heading.role)
        if heading.name:
            field = Field(_property_name(heading.name, table), heading.type)
            if field in fields:
                raise DataError(f'{table.origin}: two columns are named "{field.name}". Rename them with "columns".')
            fields[field] = values
    spelling = Spelling(table.inference, options.decimal, table.decimal, options.date_format)
    records = Records(keys, fields, spelling, table.place)
    titles = {str(heading.role): heading.text for heading in headings if heading.role in _ROLE_WORDS}
    for role, title in titles.items():
        records = _with_key_present(records, role, title, report)
    return _without_second_header(records, titles, report) if table.inference == "all" and table.names else records


def _keys(heading: Heading, values: pl.Series) -> dict[str, pl.Series]:
    """An id space is a prefix of the ids in it, and the schema of its nodes unless they have labels."""
    role = str(heading.role)
    if role == DIRECTED:
        return {role: values.cast(pl.String).replace({word: str(mark) for word, mark in GEPHI_DIRECTIONS.items()})}
    ids = without_empty(as_ids(values))
    if not heading.space:
        return {role: ids}
    keys = {role: f"{heading.space}:" + ids.cast(pl.String)}
    return keys | {SCHEMA: pl.Series([heading.space]).new_from_index(0, len(ids))} if role == ID else keys


def _stored(column: pl.Series, title: str, table: Table, options: LoadOptions) -> pl.Series:
    values = storable(column)
    if values is None:
        advice = f'Add ignore: "{title}".'
        raise DataError(f'{table.origin}: no property can hold the {column.dtype} column "{title}". {advice}')
    if options.null and (values.dtype == pl.String or table.inference == "all"):
        return arrays.keep_where(values, ~values.cast(pl.String).is_in(options.null))
    return values


def _property_name(name: str, table: Table) -> str:
    try:
        check_name(name, "property")
    except ArgumentError as error:
        advice = 'Rename the column with "columns", or leave it out with "ignore".'
        raise DataError(f"{table.origin}: {error.message} {advice}") from None
    return name


def _with_key_present(records: Records, role: str, title: str, report: LoadReport) -> Records:
    def fault(row: int) -> str:
        cells = (as_text(column[row : row + 1])[0] for column in (*records.keys.values(), *records.fields.values()))
        where = f' in the column "{title}"' if title else ""
        return f"the row {shown(','.join(cell or '' for cell in cells))} has no {_ROLE_WORDS[role]}{where}."

    return records.without(records.keys[role].is_null(), fault, report)


def _without_second_header(records: Records, titles: dict[str, str], report: LoadReport) -> Records:
    """Refuse a header that comes again, as it does in files that were glued together."""
    columns = {title: records.keys[role] for role, title in titles.items()}
    columns |= {field.name: cells for field, cells in records.fields.items() if field.type is None}
    if len(columns) < 2 or any(cells.dtype != pl.String for cells in columns.values()):
        return records
    again = pl.Series([True])
    for title, cells in columns.items():
        if not (again := (cells == title) & again).any():
            return records
    return records.without(again, lambda _: "the header comes again.", report)


def _joined(parts: list[Records]) -> Records:
    """Put the records of several files one after the other. Columns are matched by name."""
    starts = list(accumulate(map(len, parts), initial=0))

    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return parts[part].place(row - starts[part])

    def column(pieces: list[pl.Series | None]) -> pl.Series:
        given = {at: piece for at, piece in enumerate(pieces) if piece is not None and piece.count()}
        dtypes = {piece.dtype for piece in given.values()}
        if len(dtypes) > 1:
            numeric = all(dtype.is_numeric() for dtype in dtypes)
            wide = pl.Int128 if all(dtype.is_integer() for dtype in dtypes) else pl.Float64
            given = {at: piece.cast(wide) if numeric else as_text(piece) for at, piece in given.items()}
        dtype = next((piece.dtype for piece in given.values()), pl.String())
        joined = pl.concat(given.get(at, arrays.nulls(len(part), dtype)) for at, part in enumerate(parts))
        return as_ids(joined) if dtype == pl.Int128 else joined

    roles = dict.fromkeys(role for part in parts for role in part.keys)
    fields = dict.fromkeys(field for part in parts for field in part.fields)
    if FROM in roles and FROM_UUID in roles:
        raise DataError("Some of the files give the ends by _id and others by _uuid. Load them one by one.")
    return Records(
        {role: column([part.keys.get(role) for part in parts]) for role in roles},
        {field: column([part.fields.get(field) for part in parts]) for field in fields},
        next((part.spelling for part in parts if part.spelling.inference == "all"), parts[0].spelling),
        place,
    )
