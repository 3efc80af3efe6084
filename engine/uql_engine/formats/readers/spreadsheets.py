"""Reads a sheet of a workbook. Its cells are written out as exact text, and then judged as those of a CSV file are."""

from __future__ import annotations

import io
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from uql_engine.errors import DataError, FileError, unknown_name
from uql_engine.formats.readers.header import (
    MOST_TITLE_ROWS,
    Cells,
    Reading,
    first_table_row,
    is_blank,
    names_keys,
    table_under,
)
from uql_engine.formats.readers.sources import read_bytes
from uql_engine.formats.table import Table

_SAMPLE_ROWS = 200


def read_workbook(path: Path, reading: Reading) -> Table:
    try:
        import python_calamine as calamine
    except ImportError:
        raise FileError(f'Reading "{path}" needs the extra "xlsx": pip install "uql-graph[xlsx]".') from None
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        sheet = _chosen(
            [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names], path, reading
        )
        rows = _rows(sheet)
    except (calamine.CalamineError, OSError) as error:
        raise FileError(f'"{path}" cannot be read as a workbook: {error}.') from None
    reading.report.layout["sheet"] = sheet.name
    numbered = [
        (number, cells)
        for number, cells in enumerate(rows, sheet.start[0] + 1)
        if number > (reading.options.skip or 0) and not (cells[0] or "").startswith("# ")
    ]
    top = first_table_row([cells for _, cells in numbered[:_SAMPLE_ROWS]], reading)
    filled = [(number, cells) for number, cells in numbered[top:] if not is_blank(cells)]
    if not filled:
        raise FileError(f'"{path}" holds no rows.')
    body = [pl.Series([cells[at] for _, cells in filled[1:]], dtype=pl.String) for at in range(len(filled[0][1]))]
    above = [(number, " ".join(filter(None, cells)), cells) for number, cells in numbered[:top]]
    table = table_under(above, *filled[0], body, lambda row: filled[row + 1][0], str(path), reading, unit="row")
    return replace(table, decimal=".")


def _chosen(sheets: list[Any], path: Path, reading: Reading) -> Any:
    """Return the sheet that the user names, or the only one that looks like the table asked for."""
    if (wanted := reading.options.sheet) is not None:
        sheets, names = (
            [sheet for at, sheet in enumerate(sheets, 1) if wanted in (at, sheet.name)],
            [s.name for s in sheets],
        )
        if not sheets:
            raise unknown_name("sheet", str(wanted), names, f"{path} has")
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        raise FileError(f'"{path}" holds no rows.')
    with_header = [sheet for sheet in sheets if any(names_keys(row, reading) for row in _rows(sheet, MOST_TITLE_ROWS))]
    fitting = with_header or [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(fitting) > 1:
        listed = ", ".join(f'"{sheet.name}"' for sheet in fitting)
        raise DataError(f'{path} has the sheets {listed}. Say which to load, as in sheet: "{fitting[0].name}".')
    return fitting[0]


def _rows(sheet: Any, most: int | None = None) -> list[Cells]:
    return [list(map(_text, row)) for row in sheet.to_python(nrows=most, preserve_errors=True)]


def _text(cell: Any) -> str | None:
    """A workbook holds every number as a float. An error such as #DIV/0! has its text in `value`."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return str(int(cell))
    return str(getattr(cell, "value", cell)).strip() or None
