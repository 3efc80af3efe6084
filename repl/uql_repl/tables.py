"""Lays a result out as a table that fits the terminal. Only the rows that are shown are ever made into text."""

from __future__ import annotations

import errno
import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from msgspec import Struct
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

import uql
from uql_repl.grid import DIM, Cell, Grid
from uql_repl.terminal import counted, duration, visible

_END_ROWS = 10  # shown at each end of a long result
_DIGITS = 6
_MOST_EXACT_DIGITS = 12  # a number with no more digits was probably typed by someone, and is left alone
_NARROWEST = 16  # text is not wrapped into less than this
_MOST_LINES = 4  # of a cell, where there are several rows
_WIDEST_ROW = 160  # a lone row that is wider is turned on its side, even in a pipe
_RULE_WIDTH = 3  # a column's rule and padding
_UNLIMITED = 1 << 30
_HEADING = Style(bold=True, color="cyan")
_NULL = Cell("null", Style(dim=True, italic=True))


class Column(Struct, frozen=True, dict=True):
    name: str
    cells: list[str | None]
    numeric: bool

    @cached_property
    def width(self) -> int:
        return max(cell_len(_NULL.text if text is None else text) for text in (self.name, *self.cells))

    @property
    def least_width(self) -> int:
        """Numbers are never broken."""
        return self.width if self.numeric else min(self.width, max(_NARROWEST, cell_len(self.name)))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")  # rich would exit with the status of a failed statement


def make_console(*, colour: bool) -> Console:
    """Output to a file or a pipe is not fitted to any width."""
    on_terminal = sys.stdout.isatty()
    return _Console(
        force_terminal=on_terminal,
        color_system="standard" if colour else None,
        width=None if on_terminal else _UNLIMITED,
        markup=False,
        emoji=False,
        highlight=False,
    )


def print_table(
    console: Console,
    table: uql.Table,
    *,
    max_rows: int,
    advice: str = "",
    took: str = "",
    is_tasks: bool = False,
) -> None:
    """Print a table and its footer. One of more than `max_rows` rows shows only its ends, and the `advice`."""
    count = len(table)
    shown = count if count <= max_rows else min(max_rows, 2 * _END_ROWS)
    first = count if shown == count else math.ceil(shown / 2)
    parts = [table] if shown == count else [table.head(first), table.tail(shown - first)]
    columns = _task_columns(parts) if is_tasks else _columns(parts)
    fitting = _fitting(columns, console.width)
    notes = [counted(count, "row") + (f" ({shown} shown; {advice})" if shown < count else "")]
    is_wide = _total_width([column.width for column in columns]) > min(console.width, _WIDEST_ROW)
    if count == 1 and len(columns) > 1 and is_wide and (not is_tasks or fitting != columns):
        _print_record(console, columns)
    elif columns:
        _print_rows(console, fitting, gap_at=first if shown < count else None)
        if hidden := columns[len(fitting) :]:
            names = _shortened(", ".join(column.name for column in hidden), 60)
            notes.append(f"no room for {counted(len(hidden), 'column')}: {names}")
    footer = " · ".join(filter(None, [*notes, visible(table.caption), took]))
    console.print(Text(footer, "dim"))


def rounded(number: str) -> str:
    """Shorten a computed double to six decimals, or to six significant digits where that keeps more."""
    if "." not in number or len(re.sub(r"e.*|\D", "", number).strip("0")) <= _MOST_EXACT_DIGITS:
        return number
    value = float(number)
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{_DIGITS}g}"
    decimals = max(_DIGITS, _DIGITS - 1 - math.floor(math.log10(abs(value))))
    whole, fraction = f"{value:.{decimals}f}".split(".")
    return f"{whole}.{fraction.rstrip('0') or '0'}"


def _columns(parts: Sequence[uql.Table]) -> list[Column]:
    frames = [part.text_frame() for part in parts]
    numeric = set.intersection(*(part.numeric_columns for part in parts if len(part) or part is parts[0]))
    columns = []
    for name in dict.fromkeys(name for frame in frames for name in frame.columns):  # schemas differ in their properties
        cells = [cell for frame in frames for cell in frame.get_column(name, default=[None] * len(frame))]
        cells = _aligned(cells) if name in numeric else [cell and visible(cell) for cell in cells]
        columns.append(Column(visible(name), cells, name in numeric))
    return columns


def _task_columns(parts: Sequence[uql.Table]) -> list[Column]:
    """Say of each task what a person wants to know. CSV and JSON keep the whole row."""
    tasks = [task for part in parts for task in part]

    def status(task: dict[str, Any]) -> str:
        return task["status"] + (f" {task['progress']:.0%}" if 0 < (task["progress"] or 0) < 1 else "")

    texts = {
        "id": [str(task["id"]) for task in tasks],
        "name": [task["name"] for task in tasks],
        "params": [_listed(task["params"]) for task in tasks],
        "status": [status(task) for task in tasks],
        "start (UTC)": [task["start"][:19] if len(tasks) > 1 else "" for task in tasks],
        "took": [duration(task["totalTime"]) if task["totalTime"] else "" for task in tasks],
        "result": [_listed(task["result"]) for task in tasks],
    }
    return [Column(name, [*map(visible, cells)], name in ("id", "took")) for name, cells in texts.items() if any(cells)]


def _listed(entries: dict[str, Any] | None) -> str:
    def text(value: Any) -> str:
        if isinstance(value, str):
            return value
        return rounded(repr(value)) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)

    return ", ".join(f"{key}: {text(value)}" for key, value in (entries or {}).items())


def _aligned(numbers: list[str | None]) -> list[str | None]:
    """Give the doubles of a column equally many decimals, so that their points line up."""
    short = {number: rounded(number) for number in numbers if number}
    fixed = {number for number, text in short.items() if "." in text and "e" not in text}
    decimals = max((len(short[number].partition(".")[2]) for number in fixed), default=0)
    return [number and (f"{Decimal(number):.{decimals}f}" if number in fixed else short[number]) for number in numbers]


def _total_width(widths: Sequence[int]) -> int:
    return sum(widths) + _RULE_WIDTH * len(widths) + 1


def _fitting(columns: list[Column], width: int) -> list[Column]:
    """Return the columns, from the left, for which there is room."""
    used = _total_width([])
    for position, column in enumerate(columns):
        used += column.least_width + _RULE_WIDTH
        if used > width and position:
            return columns[:position]
    return columns


def _widths(columns: list[Column], width: int) -> list[int]:
    """Share the spare room out evenly among the columns that need more than their least."""
    widths = [column.least_width for column in columns]
    wanted = [column.width - least for column, least in zip(columns, widths, strict=True)]
    spare = width - _total_width(widths)
    if spare < 0:  # on a very narrow terminal even the least is too much
        return [max((width - _total_width([0] * len(columns))) // len(columns), 2)] * len(columns)
    for served, position in enumerate(sorted(range(len(columns)), key=wanted.__getitem__)):
        extra = min(wanted[position], spare // (len(columns) - served))
        widths[position] += extra
        spare -= extra
    return widths


def _print_rows(console: Console, columns: list[Column], gap_at: int | None) -> None:
    grid = Grid(console, _widths(columns, console.width), [column.numeric for column in columns])
    rows = list(zip(*(column.cells for column in columns), strict=True))
    rooms = [width * _MOST_LINES if len(rows) > 1 else _UNLIMITED for width in grid.widths]

    def body() -> Iterator[list[Cell]]:
        for position, row in enumerate(rows, 1):
            yield [_cell(text, room) for text, room in zip(row, rooms, strict=True)]
            if position == gap_at:
                yield [Cell("…", DIM)] * len(columns)

    grid.print(body(), header=[Cell(column.name, _HEADING) for column in columns])


def _print_record(console: Console, columns: list[Column]) -> None:
    """Turn one wide row on its side."""
    names = Column("", [column.name for column in columns], numeric=False)
    values = Column("", [column.cells[0] for column in columns], numeric=False)
    grid = Grid(console, _widths([names, values], console.width), [False, False])
    grid.print([Cell(column.name, _HEADING), _cell(column.cells[0], _UNLIMITED)] for column in columns)


def _cell(text: str | None, room: int) -> Cell:
    return _NULL if text is None else Cell(_shortened(text, room))


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
