"""Draws rows in a box as they come. rich's own table measures every cell first, which is too slow for many rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from msgspec import Struct
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

DIM = Style(dim=True)
_SEGMENTS_PER_WRITE = 5000


class Cell(NamedTuple):
    text: str
    style: Style | None = None


class Grid(Struct, frozen=True):
    console: Console
    widths: Sequence[int]
    set_right: Sequence[bool]

    def print(self, rows: Iterable[Sequence[Cell]], header: Sequence[Cell] = ()) -> None:
        segments = self._segments(rows, header)
        while batch := list(islice(segments, _SEGMENTS_PER_WRITE)):
            self.console.print(Segments(batch), crop=False, end="")

    def _segments(self, rows: Iterable[Sequence[Cell]], header: Sequence[Cell]) -> Iterator[Segment]:
        lines, padded = box.ROUNDED.substitute(self.console.options), [width + 2 for width in self.widths]
        rule = Segment(lines.mid_vertical, DIM)
        yield from (Segment(lines.get_top(padded), DIM), Segment.line())
        if header:
            yield from self._row(header, rule)
            yield from (Segment(lines.get_row(padded, "head"), DIM), Segment.line())
        for row in rows:
            yield from self._row(row, rule)
        yield from (Segment(lines.get_bottom(padded), DIM), Segment.line())

    def _row(self, cells: Sequence[Cell], rule: Segment) -> Iterator[Segment]:
        wrapped = (self._wrapped(cell.text, width) for cell, width in zip(cells, self.widths, strict=True))
        for line in zip_longest(*wrapped, fillvalue=""):
            for text, cell, width, right in zip(line, cells, self.widths, self.set_right, strict=True):
                gap = " " * (width - cell_len(text))
                yield from (rule, Segment(f" {gap}{text} " if right else f" {text}{gap} ", cell.style))
            yield from (rule, Segment.line())

    def _wrapped(self, text: str, width: int) -> list[str]:
        if cell_len(text) <= width:
            return [text]
        return [line.plain for line in Text(text).wrap(self.console, width, overflow="fold")]
