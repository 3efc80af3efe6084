"""Finds where a table starts among rows of text, and whether its first row is a header or data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct

from uql_engine.errors import DataError
from uql_engine.formats.cells import NULL_WORDS
from uql_engine.formats.headings import find_ends, find_id, folded, parse_heading
from uql_engine.formats.options import LoadOptions
from uql_engine.formats.report import LoadReport, shown
from uql_engine.formats.table import Table
from uql_engine.graph.ids import as_integers
from uql_engine.graph.schema import Kind

Cells = Sequence[str | None]

MOST_TITLE_ROWS = 20
_JUDGED_ROWS = 1000
_ROWS_TO_EXPECT_REPEATS = 30
_VALUE = re.compile(r"(?i)[-+]?[.,]?\d[\d.,:/ TZe+-]*|true|false|-?inf(?:inity)?|\d{1,2}[ -][a-z]{3,9}[ -]\d{4}.*")
_DIGITS = re.compile(r"\d+")
_COLUMN_WORDS = frozenset(
    """account actor age airport amount author buyer callee caller category character child cited citing city class
    code col column company cost count country customer date department description dest destination distance dst edge
    email employee end entity first followed followee follower following follows friend from gender gene group head id
    item key kind label left link manager member mentee mentor movie name node object origin page paper parent payee
    payer person player predicate product protein rating receiver recipient relation relationship right role score
    second seller sender source src start station status subject supplier tail target team time timestamp title to
    type user username value vertex weight year""".split()  # noqa: SIM905
)


class Reading(Struct, frozen=True):
    """What the reader of one table needs to know. `kind` is None where the table itself must tell."""

    kind: Kind | None
    options: LoadOptions
    report: LoadReport


def is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number, a time or a truth value, which a heading hardly ever does."""
    return _VALUE.fullmatch(cell) is not None


def is_blank(cells: Cells) -> bool:
    return not any(cells)


def names_keys(cells: Cells, reading: Reading) -> bool:
    """Tell whether a row names the key columns, or declares types, so that it can only be a header."""
    options = reading.options
    headings = [parse_heading(cell or "") for cell in cells]
    names = {folded(heading.name) for heading in headings}
    wanted = [name for name in (options.src, options.dst, options.id) if isinstance(name, str)]
    if not options.columns and any(folded(name) in names for name in wanted):
        return True
    if any(heading.text.startswith(("~", ":", "_")) and heading.role for heading in headings):
        return True
    values = [bool(cell and is_value(cell)) for cell in cells]
    if None not in find_ends(headings):
        return not any(values[:2])
    id_column = None if reading.kind == "edge" else find_id(headings)
    return id_column == 0 or (id_column is not None and not any(values))


def first_table_row(rows: Sequence[Cells], reading: Reading) -> int:
    """Return the index of the header or, without one, of the first row that has the shape of the table's rows."""
    filled = [at for at, cells in enumerate(rows) if not is_blank(cells)]
    if not filled or reading.options.skip is not None:
        return filled[0] if filled else len(rows)
    later_half = filled[(len(filled) - 1) // 2 :]  # titles may outnumber the rest
    widths = Counter(len(rows[at]) for at in reversed(later_half))
    width = widths.most_common(1)[0][0]
    is_wide = any(sum(map(bool, rows[at])) > 1 for at in filled)
    candidates = filled[:MOST_TITLE_ROWS]
    shaped = next((at for at in candidates if len(rows[at]) == width and sum(map(bool, rows[at])) > is_wide), filled[0])
    if reading.options.header is False:
        return shaped
    for at in candidates:
        if names_keys(rows[at], reading):
            above = [rows[other] for other in candidates if shaped <= other < at]
            like_rows = [cells for cells in above if all(cells[:2]) and len(cells) >= width]
            return at if not like_rows or (len(above) == 1 and _is_title(above[0], rows, at)) else shaped
    return shaped


def _is_title(cells: Cells, rows: Sequence[Cells], header: int) -> bool:
    """Judge a line above the header that has as many cells as a row: it stands apart, or is words above numbers."""
    above_numbers = any(is_value(below[0] or "") for below in rows[header + 1 : header + 2] if below)
    return not is_value(cells[0] or "") and (is_blank(rows[header - 1]) or above_numbers)


def table_under(
    above: Sequence[tuple[int, str, Cells]],
    line: int,
    first: Cells,
    body: list[pl.Series],
    line_of: Callable[[int], int],
    origin: str,
    reading: Reading,
    unit: str = "line",
) -> Table:
    """Make a table of its first row and the columns below. `above` has the line, text and cells of earlier rows."""
    has_header = _is_header(first, body, f"{origin}, {unit} {line}", reading)
    reading.report.layout.setdefault("header", has_header)
    stands_apart = bool(above) and (is_blank(above[-1][2]) or is_value(first[0] or ""))
    misfits = []
    for number, text, cells in above:
        found = f"{origin}, {unit} {number}: {shown(text)}"
        if is_blank(cells):
            continue
        if has_header or (stands_apart and not is_value(next(filter(None, cells)))):
            reading.report.note(f"{found} was taken for a title.")
        else:
            misfits.append(f"{found} does not fit the rows below. If it is a title, add skip: {line - 1}.")
    reading.report.reject(np.arange(len(misfits)), misfits.__getitem__)
    if has_header:
        return Table(
            origin, [cell or "" for cell in first], body, lambda row: f"{origin}, {unit} {line_of(row)}", "all"
        )
    columns = [_prepended(cell, column) for cell, column in zip(first, body, strict=True)]
    return Table(origin, None, columns, lambda row: f"{origin}, {unit} {line_of(row - 1) if row else line}", "all")


def _prepended(cell: str | None, column: pl.Series) -> pl.Series:
    top = pl.Series([cell], dtype=pl.String)
    if column.dtype == pl.Int64 and as_integers(top).null_count() == top.null_count():
        return top.cast(pl.Int64).append(column)
    return top.append(column.cast(pl.String))


def _is_header(first: Cells, body: Sequence[pl.Series], place: str, reading: Reading) -> bool:
    """Weigh the first row against the rest. Raise unless the evidence is clear."""
    options = reading.options
    if options.header is not None:
        return options.header
    if names_keys(first, reading) or [folded(cell or "") for cell in first] == list(map(folded, options.columns or ())):
        return True
    row = shown(",".join(cell or "" for cell in first))
    verdict = _verdict(first, body, key_count=1 if reading.kind == "node" else 2)
    is_later_part = "header" in reading.report.layout  # of a file that was cut up, where no one option fits all parts
    if verdict == "either" or (verdict == "no sign" and not is_later_part):
        raise DataError(f"{place}: {row} may be a header or data. Say which with header: true or header: false.")
    return verdict == "header"


def _verdict(first: Cells, body: Sequence[pl.Series], key_count: int) -> Literal["header", "either", "no sign", "data"]:
    """For a header speak words above numbers, and words that name columns. For data, values and repeated cells."""
    cells = {at: cell for at, cell in enumerate(first) if cell and cell.lower() not in (*NULL_WORDS, "nan")}
    samples = {at: body[at].head(_JUDGED_ROWS).drop_nulls().cast(pl.String).to_list() for at in cells}
    above_values = [at for at, cell in cells.items() if not is_value(cell) and _holds_values(samples[at])]
    column_words = [
        _is_column_word(cell) and not any(map(_is_column_word, samples[at][:20])) for at, cell in cells.items()
    ]
    if any(map(is_value, cells.values())):
        numbered = list(first) == list(map(str, range(len(first)))) and not any(map(_holds_values, samples.values()))
        like_header = len(above_values) >= key_count or all(column_words[:key_count]) or (numbered and len(body[0]) > 0)
        return "either" if like_header else "data"
    if _repeats(cells, body, key_count) or not cells:
        return "either" if above_values else "data"
    if above_values or all(column_words):
        return "header"
    unlike = all(samples[at] and _shape(cell) not in map(_shape, samples[at]) for at, cell in cells.items())
    if any(column_words) or unlike or (key_count == 2 and _most_rows_repeat(body[:2])):
        return "either"
    return "data" if any(_is_code_like(cell, samples[at]) for at, cell in cells.items()) else "no sign"


def _is_code_like(cell: str, sample: list[str]) -> bool:
    """Tell whether a cell is an address above addresses, or differs from one below only in digits, as `u1` and `u7`."""
    if "@" in cell or "://" in cell:
        return any("@" in other or "://" in other for other in sample)
    return _DIGITS.sub("0", cell) in (_DIGITS.sub("0", other) for other in sample)


def _holds_values(sample: list[str]) -> bool:
    present = [text for text in sample if text and text.lower() not in NULL_WORDS]
    words = islice(filterfalse(is_value, present), len(present) // 10, None)  # those beyond a tenth
    return bool(present) and not any(words)


def _repeats(cells: dict[int, str], body: Sequence[pl.Series], key_count: int) -> bool:
    """Tell whether a cell comes again in its column or, for an end of an edge, in the other end's column."""
    for at, cell in cells.items():
        columns = body[:key_count] if at < key_count else [body[at]]
        if any(column.dtype == pl.String and (column == cell).any() for column in columns):
            return True
    return False


def _most_rows_repeat(ends: Sequence[pl.Series]) -> bool:
    """Tell whether an edge with two ends that appear nowhere else would be a rarity."""
    if len(ends) < 2 or len(ends[0]) < _ROWS_TO_EXPECT_REPEATS:
        return False
    repeated = pl.concat([end.head(100 * _JUDGED_ROWS).cast(pl.String) for end in ends]).is_duplicated()
    return bool(repeated.to_numpy().reshape(2, -1).any(axis=0).mean() > 0.95)


def _is_column_word(cell: str) -> bool:
    """Tell whether a cell is made like `follower`, `user_a`, `Node 1` or `parentId`."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", cell)]
    words = [word for word in words if len(word) > 1]
    return bool(words) and (all(word in _COLUMN_WORDS for word in words) or words[-1] in ("id", "name"))


def _shape(cell: str) -> tuple[bool, ...]:
    capitals = cell.isupper() and len(cell) > 1
    return cell[:1].isupper(), cell[:1].islower(), capitals, any(map(str.isdigit, cell)), "@" in cell or "/" in cell
