"""Reads CSV and its relatives: finds the separator, the comments and the table's first row, then the columns."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, zip_longest
from pathlib import Path

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.errors import DataError, FileError, LimitError
from uql_engine.formats.headings import FROM, ID, TO, find_ends, parse_heading
from uql_engine.formats.readers.header import (
    Cells,
    Reading,
    first_table_row,
    is_blank,
    is_value,
    names_keys,
    table_under,
)
from uql_engine.formats.readers.networks import WITH_ATTRIBUTES, read_edges_with_attributes
from uql_engine.formats.readers.sources import read_utf8
from uql_engine.formats.readers.splitting import WHITESPACE, split_regular, split_rows
from uql_engine.formats.report import counted, shown
from uql_engine.formats.table import Network, Table
from uql_engine.formats.writing import FORMULA
from uql_engine.graph.ids import as_integers
from uql_engine.runtime import current_job

MOST_COLUMNS = 10_000
PIECE_BYTES = 1 << 23
_SAMPLE_ROWS = 200
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_SEPARATOR_HINT = re.compile(rb'"?sep=([^\w"\r\n])"?\r?\n')  # a first line that Excel reads and writes
_PLAIN_COMMENT = r"^\s*(?:[#%]+(?:\s|$)|##|%%)"
_MAYBE_ROW = r"^(?:[#%]\t|(?:##|%%)[^\s#%])"  # though like a comment: the id # before a tab, or an id such as ##ing
_SPREADSHEET_ERROR = r"^#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)$"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d. \u00a0\u202f]*,\d+(?:[eE][-+]?\d+)?")


def read_delimited(path: Path, reading: Reading) -> Table:
    data, options = _read_lines(path, reading), reading.options
    if reading.kind != "node" and options.separator is None and WITH_ATTRIBUTES.match(data):
        return read_edges_with_attributes(data, str(path), reading)
    hint = _SEPARATOR_HINT.match(data)
    skipped = max(options.skip or 0, bool(hint))
    start = _after_lines(data, 0, skipped)
    sample = data[start : _sample_end(data, start)]
    separator = options.separator or (hint[1].decode() if hint else _find_separator(sample, path, reading))
    every_row = split_rows(sample, separator, skipped + 1)
    rows = _without_comments(every_row, path, reading, at_top=True)
    if rows.select(pl.col("cells").list.len().max() > MOST_COLUMNS).item():
        raise LimitError(f"{path}: a table has at most {MOST_COLUMNS:,} columns.")
    top = first_table_row(rows["cells"].to_list(), reading)
    if top == rows.height:
        raise FileError(f'"{path}" holds no rows.')
    line, text, first, misquoted = rows.select("line", "text", "cells", "misquoted").row(top)
    if misquoted:
        raise DataError(f"{path}, line {line}: {_misquoted(text)}")
    body_line = line + text.count("\n") + 1
    body_start = _after_lines(data, start, body_line - skipped - 1)
    columns, lines = _Body(separator, rows[top:], path, reading).read(data, body_start, body_line)
    if not options.raw and b"'" in data:
        first, *columns = (_without_formula_guards(cells) for cells in (pl.Series(first, dtype=pl.String), *columns))
    reading.report.layout["separator"] = separator
    above = rows[:top].select("line", "text", "cells").rows()
    table = table_under(above, line, list(first), columns, lines, str(path), reading)
    if table.names is None and options.header is None:
        table = replace(table, names=_commented_header(every_row, line, separator, len(columns)))
    return replace(table, decimal=None if separator == ";" else ".")


def read_adjacency(path: Path, reading: Reading) -> Network:
    """Read lines of the form `node neighbour neighbour ...`."""
    options = reading.options
    rows = split_rows(_read_lines(path, reading), options.separator or WHITESPACE)
    rows = _without_comments(rows.filter(pl.col("line") > (options.skip or 0)), path, reading)
    cells = pl.col("cells").list.drop_nulls()
    rows = rows.filter(cells.list.len() > 0).select(
        "line", cells.list.first().alias(FROM), cells.list.slice(1).alias(TO)
    )
    edges = rows.explode(TO, empty_as_null=False)

    def table(frame: pl.DataFrame) -> Table:
        return replace(Table.of(str(path), frame.drop("line")), place=lambda row: f"{path}, line {frame['line'][row]}")

    ids = pl.concat([rows.select("line", pl.col(FROM).alias(ID)), edges.select("line", pl.col(TO).alias(ID))])
    return Network(table(ids.unique(ID, keep="first", maintain_order=True)), table(edges), directed=True)


def _read_lines(path: Path, reading: Reading) -> bytes:
    data = read_utf8(path, reading.options.encoding)
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    return data.rstrip(b"\r\n") if data.endswith((b"\n\n", b"\n\r\n")) else data


def _after_lines(data: bytes, start: int, count: int) -> int:
    for _ in range(count):
        if not (start := data.find(b"\n", start) + 1):
            return len(data)
    return start


def _sample_end(data: bytes, start: int) -> int:
    """Return the end of the first rows, however many comments and empty lines come before them."""
    preamble = re.compile(rb"(?:[#%][ #%][^\n]*\n|\s*\n)*+").match(data, start)
    return _after_lines(data, preamble.end() if preamble else start, _SAMPLE_ROWS)


def _find_separator(sample: bytes, path: Path, reading: Reading) -> str:
    """Choose the separator that cuts the most rows into the same number of cells."""
    fits: dict[str, tuple[bool, float]] = {}
    cut: dict[str, list[Cells]] = {}
    for separator in _SEPARATORS:
        if separator.encode() not in sample and (separator != WHITESPACE or b"\t" not in sample):
            continue
        split = split_rows(sample, separator).filter(~pl.col("text").str.contains(_PLAIN_COMMENT), ~pl.col("misquoted"))
        split = split.filter(pl.col("cells").list.len() <= MOST_COLUMNS)
        rows = cut[separator] = [cells for cells in split["cells"].to_list() if not is_blank(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        named = any(len(cells) > 1 and names_keys(cells, reading) for cells in rows[:3])
        if widths and (named or (2 * widths.total() >= len(rows) and _may_separate(separator, rows, path, reading))):
            fits[separator] = named, max(widths.values())
    if WHITESPACE in fits and len(fits) > 1 and not _only_numbers_hold(_SEPARATORS[1:-1], cut[WHITESPACE]):
        del fits[WHITESPACE]  # the spaces are within names, or pad the cells
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) < 2 or best[0] == "\t":
        return best[0] if best else ","
    for separator in best:
        if _only_numbers_hold([other for other in best if other != separator], cut[separator]):
            return separator
    raise DataError(
        f'{path}: the cells may be separated by "{best[0]}" or by "{best[1]}". Say which, as in separator: "{best[0]}".'
    )


def _may_separate(separator: str, rows: list[Cells], path: Path, reading: Reading) -> bool:
    """A list of names such as `Ann Lee` is one column of node ids, not two."""
    if separator != WHITESPACE or reading.kind != "node":
        return True
    return ".csv" not in path.name.lower() and any(is_value(cell or "") for cell in rows[-1])


def _commented_header(rows: pl.DataFrame, line: int, separator: str, width: int) -> list[str] | None:
    """Return the headings in a comment such as `# src dst weight`, if that is what stands just above `line`."""
    for text in rows.filter(pl.col("line") == line - 1)["text"].str.extract(r"^[#%]+\s(.+)").drop_nulls():
        names = [cell or "" for cell in split_rows(text.encode(), separator)["cells"][0]]
        if len(names) == width and None not in find_ends(list(map(parse_heading, names))):
            return names
    return None


def _only_numbers_hold(marks: Sequence[str], rows: list[Cells]) -> bool:
    marked = (cell for cells in rows[1:] or rows for cell in cells if cell and any(mark in cell for mark in marks))
    return all(_DECIMAL_COMMA.fullmatch(cell) for cell in marked)


def _without_comments(rows: pl.DataFrame, path: Path, reading: Reading, *, at_top: bool = False) -> pl.DataFrame:
    """Drop comment lines. A line such as `#rust,#python` may be one, or a row whose first id starts with the mark."""
    text, cells = pl.col("text"), pl.col("cells")
    if (mark := reading.options.comment) is not None:
        return rows.filter(~text.str.strip_chars_start().str.starts_with(mark)) if mark else rows
    may_be_row = pl.lit(False) if at_top else text.str.contains(_MAYBE_ROW)
    rows = rows.filter(may_be_row | ~text.str.contains(_PLAIN_COMMENT))
    is_marked = text.str.contains(r"^[#%]")
    marked, others = rows.filter(is_marked), rows.filter(~is_marked, cells.list.first().is_not_null())
    if marked.is_empty():
        return rows
    kept = at_top and marked["line"][0] == rows["line"][0] and names_keys(marked["cells"][0].to_list(), reading)
    is_marked &= pl.col("line") != (marked["line"][0] if kept else 0)
    width = (marked if others.is_empty() else others)["cells"].list.len().mode().max()
    rows = rows.filter(~is_marked | (cells.list.len() == width))
    doubtful = rows.filter(is_marked)
    if doubtful.is_empty() or others.is_empty():
        return rows
    if rows.select(cells.list.get(1, null_on_oob=True).str.contains("^[#%]").any()).item():
        return rows
    if others.height > 1 and not as_integers(others["cells"].list.first()[1:]).null_count():
        doubtful = doubtful.filter(cells.list.first().str.contains(_SPREADSHEET_ERROR))
        if doubtful.is_empty():
            return rows.filter(~is_marked)
    line, found = doubtful.select("line", "text").row(0)
    raise DataError(
        f"{path}, line {line}: {shown(found)} may be a comment or a row. "
        f'Add comment: "{found[0]}" to leave such lines out, or comment: "" to load them.'
    )


class _Body(Struct, frozen=True):
    """Reads what lies below the first row of `sample`, piece by piece, each with the faster splitter if it can."""

    separator: str
    sample: pl.DataFrame
    path: Path
    reading: Reading

    def read(self, data: bytes, start: int, line: int) -> tuple[list[pl.Series], Callable[[int], int]]:
        """Return the columns from the offset `start`, which is on `line`, and a way to tell each row's line."""
        width, integers = len(self.sample["cells"][0]), self._integer_columns()
        is_long = self.sample.height > _SAMPLE_ROWS // 2 and self.reading.options.comment in (None, "", "#", "%")
        pieces: list[list[pl.Series]] = []
        lines: list[Sequence[int] | pl.Series] = []
        while start < len(data) or not pieces:
            current_job().report(start, len(data))
            stop = data.find(b"\n", start + PIECE_BYTES) + 1 or len(data)
            piece = data[start:stop]
            columns = split_regular(piece, self.separator, width, integers) if is_long else None
            if columns is not None and not _has_blank_row(columns):
                lines.append(range(line, line + len(columns[0])))
                line += len(columns[0])
            else:
                if b'"' in piece:  # the cut may be inside quotes
                    piece, stop = data[start:], len(data)
                columns, numbers = self._read_irregular(piece, line)
                lines.append(numbers)
                line += piece.count(b"\n")
            pieces.append(columns)
            start = stop
        firsts = list(accumulate(map(len, lines), initial=0))

        def line_of(row: int) -> int:
            piece = bisect_right(firsts, row) - 1
            return lines[piece][row - firsts[piece]]

        return [_concatenated(parts) for parts in zip(*pieces, strict=True)], line_of

    def _integer_columns(self) -> set[int]:
        rows = self.sample["cells"][1:].to_list()
        columns = zip_longest(*rows) if len(rows) >= _SAMPLE_ROWS // 2 else ()
        return {
            at for at, cells in enumerate(columns) if any(cells) and all(map(_INTEGER.fullmatch, filter(None, cells)))
        }

    def _read_irregular(self, piece: bytes, line: int) -> tuple[list[pl.Series], pl.Series]:
        cells, first = pl.col("cells"), self.sample["cells"][0].to_list()
        rows = _without_comments(split_rows(piece, self.separator, line), self.path, self.reading)
        rows = rows.filter(cells.list.drop_nulls().list.join("") != "")
        needed = max((at + 1 for at, cell in enumerate(first) if cell is not None), default=0)
        ragged = (cells.list.len() < needed) | (cells.list.slice(len(first)).list.drop_nulls().list.len() > 0)
        bad = rows.select(ragged | pl.col("misquoted")).to_series()

        def describe(row: int) -> str:
            number, text, found, misquoted = rows.select("line", "text", "cells", "misquoted").row(row)
            fault = f"{shown(text)} has {counted(len(found), 'cell')}, but the first row has {needed}."
            if self.separator == WHITESPACE:
                fault += ' If each line lists a node\'s neighbours, add format: "adjacency".'
            return f"{self.path}, line {number}: {_misquoted(text) if misquoted else fault}"

        self.reading.report.reject(arrays.indices_of(bad.to_numpy()), describe)
        good = rows.filter(~bad)
        columns = good.select(cells.list.get(at, null_on_oob=True).alias(str(at)) for at in range(len(first)))
        return columns.get_columns(), good["line"]


def _concatenated(parts: Sequence[pl.Series]) -> pl.Series:
    """Some pieces of a column may have come as integers and others as text."""
    if len({part.dtype for part in parts}) == 1:
        return pl.concat(parts)
    integers = [as_integers(part) for part in parts]
    exact = all(numbers.null_count() == part.null_count() for numbers, part in zip(integers, parts, strict=True))
    return pl.concat(integers if exact else [part.cast(pl.String) for part in parts])


def _has_blank_row(columns: list[pl.Series]) -> bool:
    if not all(column.null_count() or column.dtype == pl.String for column in columns):
        return False
    blank = (column.is_null() | (column == "") if column.dtype == pl.String else column.is_null() for column in columns)
    return bool(pl.select(pl.all_horizontal(blank).any()).item())


def _misquoted(text: str) -> str:
    return f'{shown(text)} has a quote that is not closed at the end of its cell. Within quotes, write " as "".'


def _without_formula_guards(cells: pl.Series) -> pl.Series:
    """Remove the apostrophe that our CSV writer puts before text that a spreadsheet would run."""
    if cells.dtype != pl.String or not cells.str.starts_with("'").any():
        return cells
    return cells.str.strip_prefix("'").zip_with(cells.str.contains(FORMULA), cells)
