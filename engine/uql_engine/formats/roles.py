"""Settles which columns of a table are keys. The user's choice comes first, then the headings, then the position."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.errors import ArgumentError, DataError, UnknownNameError, suggestion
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
from uql_engine.formats.report import counted, shown
from uql_engine.formats.table import Table
from uql_engine.graph.ids import as_integers
from uql_engine.graph.schema import Kind

GEPHI_DIRECTIONS = {"Directed": True, "Undirected": False}
_UNNAMED = ("", "Unnamed: 0")


def settled_headings(table: Table, kind: Kind, options: LoadOptions) -> list[Heading]:
    """Return a heading for each column, with the role that it has in this load and any type that an option gives."""
    headings = _headings(table, options)
    roles = _chosen_roles(headings, table, kind, options)
    roles |= _found_keys(headings, roles, table, kind)
    declared = {_find(name, "types", headings, table): type for name, type in (options.types or {}).items()}
    settled = []
    for at, heading in enumerate(headings):
        role = roles.get(at) or _side_role(heading, table.columns[at], kind)
        if role in roles.values() and at not in roles and role != IGNORED:
            role = None
        if role is None:
            name = heading.name or heading.text.strip("~_:").lower() or f"column{at + 1}"
        else:
            roles[at], name = role, heading.name if role == heading.role == ID else ""  # `code:ID` is a property too
        settled.append(Heading(heading.text, name, declared.get(at, heading.type), role, heading.space))
    return settled


def options_by_table(options: LoadOptions, tables: Sequence[Table]) -> list[LoadOptions]:
    """Narrow the options to each table's own columns. A name that no table has is left in, to be refused."""
    if len(tables) < 2:
        return [options] * len(tables)
    headings = [_headings(table, options) for table in tables]

    def applies(name: ColumnName | None, own: list[Heading]) -> bool:
        if not isinstance(name, str):
            return True
        return _position(name, own) is not None or all(_position(name, other) is None for other in headings)

    return [
        replace(
            options,
            label=options.label if applies(options.label, own) else None,
            ignore=[name for name in options.ignore or () if applies(name, own)],
            types={name: type for name, type in (options.types or {}).items() if applies(name, own)},
        )
        for own in headings
    ]


def kind_of(table: Table) -> Kind:
    """Tell from its headings whether a table holds nodes or edges."""
    headings = [parse_heading(name) for name in table.names or ()]
    if None not in find_ends(headings):
        return "edge"
    names_nodes = find_id(headings) is not None or any(heading.name.lower() == "name" for heading in headings[:1])
    return "node" if names_nodes or len(table.columns) == 1 else "edge"


def without_empty(values: pl.Series) -> pl.Series:
    """Make empty text null."""
    if values.dtype == pl.String and (empty := values.str.len_bytes() == 0).any():
        return arrays.keep_where(values, ~empty)
    return values


def _headings(table: Table, options: LoadOptions) -> list[Heading]:
    names, given = table.names or [""] * len(table.columns), options.columns or []
    if len(given) > len(names):
        width = counted(len(names), "column")
        raise ArgumentError(f'"columns" has {len(given)} names, but {table.origin} has {width}.')
    return [parse_heading(name.strip()) for name in (*given, *names[len(given) :])]


def _chosen_roles(headings: list[Heading], table: Table, kind: Kind, options: LoadOptions) -> dict[int, str]:
    roles = {_find(name, "ignore", headings, table): IGNORED for name in options.ignore or ()}
    keys = {"src": (FROM, options.src), "dst": (TO, options.dst)} if kind == "edge" else {"id": (ID, options.id)}
    for option, (role, name) in {**keys, "label": (SCHEMA, options.label)}.items():
        if name is not None and roles.setdefault(_find(name, option, headings, table), role) != role:
            raise ArgumentError(f'"{option}" names the column {shown(name)}, which another option names too.')
    return roles


def _found_keys(headings: list[Heading], chosen: dict[int, str], table: Table, kind: Kind) -> dict[int, str]:
    """Find the keys that the user did not name, and the columns that only fill space."""
    free = [Heading("", "") if chosen.get(at) == IGNORED else heading for at, heading in enumerate(headings)]
    named = dict(zip((FROM, TO), find_ends(free), strict=True)) if kind == "edge" else {ID: find_id(free)}
    wanted = [role for role in named if role not in chosen.values()]
    found = {at: role for role in wanted if (at := named[role]) is not None and at not in chosen}
    if [headings[at].role for at in found] == [FROM_UUID, TO_UUID]:
        return dict(zip(found, (FROM_UUID, TO_UUID), strict=True))
    wanted = [role for role in wanted if role not in found.values()]
    for at, (heading, column) in enumerate(zip(headings, table.columns, strict=True)):
        if at in chosen or at in found:
            continue
        is_index = table.names is not None and (kind == "edge" or not wanted)
        if heading.text in _UNNAMED and (_is_empty(column) or (is_index and _counts_rows(column))):
            found[at] = IGNORED
        elif wanted and heading.role in (None, ID, FROM, TO):
            found[at] = wanted.pop(0)
    if wanted:
        raise DataError(_too_few_columns(table, kind))
    return found


def _side_role(heading: Heading, column: pl.Series, kind: Kind) -> str | None:
    """Return the role of a column that is neither an id nor an end, or None for a property."""
    if heading.role in (FROM_UUID, TO_UUID):
        return IGNORED
    if heading.role in (UUID, SCHEMA, IGNORED) or (heading.role, kind) == (DIRECTED, "edge"):
        return heading.role
    from_gephi = (heading.text.lower(), kind) == ("type", "edge") and column.dtype == pl.String and column.count() > 0
    return DIRECTED if from_gephi and column.is_in(list(GEPHI_DIRECTIONS)).all() else None


def _is_empty(column: pl.Series) -> bool:
    return len(column) > 0 and not without_empty(column).count()


def _counts_rows(column: pl.Series) -> bool:
    """Tell whether a column is the row numbers that pandas and R save under an empty heading."""
    if not (column.dtype == pl.String or column.dtype.is_integer()) or (numbers := as_integers(column)).null_count():
        return False
    return bool((np.diff(numbers.to_numpy()) > 0).all())


def _too_few_columns(table: Table, kind: Kind) -> str:
    if kind == "node":
        return f'{table.origin}: there is no column of ids. Name one with "id".'
    found = f"is only {shown(table.names[0])}" if table.names and len(table.names) == 1 else "are fewer"
    advice = ' If the cells are not told apart, set "separator".' if table.inference == "all" else ""
    return f"{table.origin}: edges need two columns for their ends, but there {found}.{advice}"


def _find(wanted: ColumnName, option: str, headings: list[Heading], table: Table) -> int:
    """Return the column that an option names."""
    if isinstance(wanted, int):
        if not 1 <= wanted <= len(headings):
            raise ArgumentError(f'"{option}" is {wanted}, but {table.origin} has the columns 1 to {len(headings)}.')
        return wanted - 1
    if (at := _position(str(wanted), headings)) is not None:
        return at
    titles = _titles(headings)
    advice = suggestion(str(wanted), titles) or f" It has {', '.join(map(shown, titles[:20]))}."
    raise UnknownNameError(f'{table.origin} has no column "{wanted}", which "{option}" names.{advice}')


def _position(wanted: str, headings: list[Heading]) -> int | None:
    titles = _titles(headings)
    names = [heading.name or title.partition(":")[0] for heading, title in zip(headings, titles, strict=True)]
    for spellings, spelt in ((titles, wanted), (names, wanted), (list(map(folded, names)), folded(wanted))):
        if spelt in spellings:
            return spellings.index(spelt)
    return None


def _titles(headings: list[Heading]) -> list[str]:
    return [heading.text or f"column{at + 1}" for at, heading in enumerate(headings)]
