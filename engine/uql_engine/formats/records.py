"""Gives each column of a table its role, and joins the tables of one load into one set of records."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.errors import ArgumentError, DataError, UnknownNameError, suggestion
from uql_engine.formats.cells import Spelling, as_text
from uql_engine.formats.frames import as_ids, storable
from uql_engine.formats.headings import (
    DIRECTED,
    FROM,
    FROM_UUID,
    ID,
    IGNORED,
    SCHEMA,
    TO,
    TO_UUID,
    UUID,
    Heading,
    find_ends,
    find_id,
    folded,
    parse_heading,
)
from uql_engine.formats.options import ColumnName, LoadOptions
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.formats.table import Table
from uql_engine.graph.schema import PROTECTED_NAMES, Kind, check_name

_ROLE_WORDS = {FROM: "start", TO: "end", FROM_UUID: "start", TO_UUID: "end", ID: "id"}


class Field(NamedTuple):
    """A property as the source gives it. `type` is None unless a heading or an option declares one."""

    name: str
    type: str | None


@dataclass(frozen=True)
class Records:
    """`keys` holds columns by role. `rows` says which of the source's rows are left; None while all are."""

    keys: dict[str, pl.Series]
    fields: dict[Field, pl.Series]
    spelling: Spelling
    source_place: Callable[[int], str]
    rows: Indices | None = None

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())))

    def place(self, row: int) -> str:
        return self.source_place(row if self.rows is None else int(self.rows[row]))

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
    parts = []
    for table in tables:
        if not table.columns:  # an empty list has no way to name its columns
            table = Table.of(
                table.origin, pl.DataFrame(schema=dict.fromkeys((ID,) if kind == "node" else (FROM, TO), pl.String))
            )
        if table.names is None and len(table.columns) == len(tables[0].columns):
            table = replace(table, names=tables[0].names)  # a large file that was cut has one header
        parts.append(_records_of(table, kind, options, report))
    return parts[0] if len(parts) == 1 else _joined(parts)


def _records_of(table: Table, kind: Kind, options: LoadOptions, report: LoadReport) -> Records:
    headings = _with_roles(_headings(table, options), table, kind, options, report)
    declared = {_find(name, "types", headings, table): type for name, type in (options.types or {}).items()}
    keys, fields = {}, {}
    for at, (heading, column) in enumerate(zip(headings, table.columns, strict=True)):
        if heading.role == IGNORED or (not heading.text and not heading.role and _is_empty(column)):
            continue
        title = heading.text or f"column{at + 1}"
        values = _stored(column, title, table, options)
        if heading.role:
            ids = as_ids(values) if heading.role != DIRECTED else values
            keys[heading.role] = f"{heading.space}:" + _without_empty(ids).cast(pl.String) if heading.space else ids
            report.understood(title, heading.role)
            if heading.role == ID and heading.space:
                keys.setdefault(SCHEMA, pl.Series([heading.space]).new_from_index(0, len(ids)))
        if not heading.role or heading.name:
            field = Field(_property_name(heading.name or title, table), declared.get(at, heading.type))
            if field in fields:
                raise DataError(f'{table.origin}: two columns are named "{field.name}". Rename them with "columns".')
            fields[field] = values
    spelling = Spelling(table.inference, options.decimal, table.decimal, options.date_format)
    records = Records(keys, fields, spelling, table.place)
    return _with_keys_present(records, headings, table, report)


def _headings(table: Table, options: LoadOptions) -> list[Heading]:
    names = table.names or [""] * len(table.columns)
    given = options.columns or []
    if len(given) > len(names):
        raise ArgumentError(
            f'"columns" has {len(given)} names, but {table.origin} has {counted(len(names), "column")}.'
        )
    return [parse_heading(name.strip()) for name in (*given, *names[len(given) :])]


def _with_roles(
    headings: list[Heading], table: Table, kind: Kind, options: LoadOptions, report: LoadReport
) -> list[Heading]:
    """Settle which columns are keys. The user's choice comes first, then the headings, then the position."""
    roles = {_find(name, "ignore", headings, table): IGNORED for name in options.ignore or ()}
    chosen = {"src": (FROM, options.src), "dst": (TO, options.dst)} if kind == "edge" else {"id": (ID, options.id)}
    for option, (role, name) in {**chosen, "label": (SCHEMA, options.label)}.items():
        if name is not None and roles.setdefault(_find(name, option, headings, table), role) != role:
            raise ArgumentError(f'"{option}" names the column {shown(name)}, which another option names too.')
    free = [Heading("", "") if roles.get(at) == IGNORED else heading for at, heading in enumerate(headings)]
    named = dict(zip((FROM, TO), find_ends(free), strict=True)) if kind == "edge" else {ID: find_id(free)}
    for role, at in named.items():
        if at is not None and role not in roles.values():
            by_uuid = headings[at].role in (FROM_UUID, TO_UUID) and not options.src and not options.dst
            roles.setdefault(at, str(headings[at].role) if by_uuid else role)
    unused = [at for at, heading in enumerate(headings) if at not in roles and heading.role in (None, ID, FROM, TO)]
    unused = [at for at in unused if headings[at].text or not _is_empty(table.columns[at])]
    for role in named:
        if role not in roles.values() and f"{role}_uuid" not in roles.values():
            if not unused:
                raise DataError(_too_few_columns(table, kind))
            roles[unused.pop(0)] = role
    settled = []
    for at, heading in enumerate(headings):
        if at in roles:  # `code:ID` is a property as well
            settled.append(heading._replace(role=roles[at], name=heading.name if heading.role == ID else ""))
        elif heading.role in (UUID, IGNORED) or (heading.role == DIRECTED and kind == "edge"):
            settled.append(heading)
        elif heading.role in (FROM_UUID, TO_UUID):
            settled.append(heading._replace(role=IGNORED))
        elif heading.role == SCHEMA and SCHEMA not in roles.values():
            roles[at] = SCHEMA
            settled.append(heading)
        else:
            settled.append(heading._replace(role=None, name=heading.name or heading.text.strip("~_:").lower()))
    return settled


def _too_few_columns(table: Table, kind: Kind) -> str:
    if kind == "node":
        return f'{table.origin}: there is no column of ids. Name one with "id".'
    found = f"only {shown(table.names[0])}" if table.names and len(table.names) == 1 else "too few"
    advice = ' If the cells are not told apart, set "separator".' if table.inference == "all" else ""
    return f"{table.origin}: edges need two columns for their ends, but there is {found}.{advice}"


def _find(wanted: ColumnName, option: str, headings: list[Heading], table: Table) -> int:
    """Return the column that an option names."""
    if isinstance(wanted, int):
        if not 1 <= wanted <= len(headings):
            raise ArgumentError(f'"{option}" is {wanted}, but {table.origin} has the columns 1 to {len(headings)}.')
        return wanted - 1
    titles = [heading.text or f"column{at + 1}" for at, heading in enumerate(headings)]
    names = [heading.name or title.partition(":")[0] for heading, title in zip(headings, titles, strict=True)]
    for spellings, spelt in ((titles, wanted), (names, wanted), (list(map(folded, names)), folded(wanted))):
        if spelt in spellings:
            return spellings.index(spelt)
    advice = suggestion(wanted, titles) or f" It has {', '.join(map(shown, titles[:20]))}."
    raise UnknownNameError(f'{table.origin} has no column "{wanted}", which "{option}" names.{advice}')


def _is_empty(column: pl.Series) -> bool:
    return len(column) > 0 and _without_empty(column).null_count() == len(column)


def _without_empty(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String and (empty := values.str.len_bytes() == 0).any():
        return arrays.keep_where(values, ~empty)
    return values


def _stored(column: pl.Series, title: str, table: Table, options: LoadOptions) -> pl.Series:
    values = storable(column)
    if values is None:
        raise DataError(
            f'{table.origin}: no property can hold the {column.dtype} column "{title}". Add ignore: "{title}".'
        )
    if options.null and (values.dtype == pl.String or table.inference == "all"):
        return arrays.keep_where(values, ~values.cast(pl.String).is_in(options.null))
    return values


def _property_name(name: str, table: Table) -> str:
    try:
        check_name(name, "property")
    except ArgumentError as error:
        what = "protected" if name in PROTECTED_NAMES else "not allowed"
        advice = 'Rename the column with "columns", or leave it out with "ignore".'
        raise DataError(f"{table.origin}: a column's name is {what}. {error.message} {advice}") from None
    return name


def _with_keys_present(records: Records, headings: list[Heading], table: Table, report: LoadReport) -> Records:
    """Refuse rows that lack an id or an end, and a header that comes again, as in files that were glued together."""
    titles = {heading.role: heading.text for heading in headings if heading.role in _ROLE_WORDS}
    for role in map(str, titles):
        where = f' in the column "{titles[role]}"' if titles[role] else ""

        def fault(row: int, records: Records = records, role: str = role, where: str = where) -> str:
            cells = (as_text(column[row : row + 1])[0] for column in (*records.keys.values(), *records.fields.values()))
            return f"the row {shown(','.join(cell or '' for cell in cells))} has no {_ROLE_WORDS[role]}{where}."

        if (ids := _without_empty(records.keys[role])).null_count():
            records = records.without(ids.is_null(), fault, report)
    keys = {title: records.keys[str(role)] for role, title in titles.items()}
    if table.inference != "all" or any(ids.dtype != pl.String or not title for title, ids in keys.items()):
        return records
    cells = {**keys, **{field.name: values for field, values in records.fields.items() if field.type is None}}
    again = None
    for title, values in cells.items():
        again = (values.cast(pl.String) == title) & (True if again is None else again)
        if not again.any():
            return records
    return (
        records
        if again is None or len(cells) < 2
        else records.without(again, lambda _: "the header comes again.", report)
    )


def _joined(parts: list[Records]) -> Records:
    """Put the records of several files one after the other. Columns are matched by name."""
    starts = list(accumulate(map(len, parts), initial=0))

    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return parts[part].place(row - starts[part])

    def column(pieces: list[pl.Series | None]) -> pl.Series:
        dtypes = {piece.dtype for piece in pieces if piece is not None and piece.count()} or {pl.String()}
        if len(dtypes) > 1 and not all(dtype.is_numeric() for dtype in dtypes):
            pieces, dtypes = [piece if piece is None else as_text(piece) for piece in pieces], {pl.String()}
        frames = [
            (piece if piece is not None and piece.count() else arrays.nulls(len(part), next(iter(dtypes)))).to_frame("")
            for piece, part in zip(pieces, parts, strict=True)
        ]
        joined = pl.concat(frames, how="vertical_relaxed").to_series()
        return joined if (stored := storable(joined)) is None else stored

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
