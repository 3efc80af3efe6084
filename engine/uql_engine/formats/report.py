"""What a load understood and did, and what becomes of the rows that it cannot use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uql_engine.arrays import Array
from uql_engine.errors import DataError
from uql_engine.runtime import current_job

MOST_LISTED = 1000  # skipped rows; any others are only counted
_MOST_PRINTED = 5
_LONGEST_SHOWN = 80


@dataclass
class LoadReport:
    """`nodes` and `edges` count what the load added; `filled` the placeholders that it completed."""

    skips_bad_rows: bool = False
    files: list[Path] = field(default_factory=list)
    source: str = ""
    layout: dict[str, Any] = field(default_factory=dict)  # format, and where they apply separator, header and sheet
    columns: list[dict[str, str]] = field(default_factory=list)
    schemas: list[str] = field(default_factory=list)
    directed: bool | None = None
    nodes: int = 0
    edges: int = 0
    filled: int = 0
    updated: int = 0
    merged: int = 0
    skipped: int = 0
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # the notes on readings that may not be what was meant

    def reject(self, rows: Array, describe: Callable[[int], str]) -> None:
        """Fail on the first of some bad rows, or list them as skipped. `describe` gives a row's place and fault."""
        if not len(rows):
            return
        if not self.skips_bad_rows:
            others = f" {counted(len(rows) - 1, 'more row')} like it." if len(rows) > 1 else ""
            raise DataError(f'{describe(int(rows[0]))}{others} To load the other rows, add on_error: "skip".')
        self.skipped += len(rows)
        self.skipped_rows += map(describe, rows[: MOST_LISTED - len(self.skipped_rows)].tolist())

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def warn(self, message: str) -> None:
        """Note a reading that may not be what the user meant."""
        self.note(message)
        self.warnings += [] if message in self.warnings else [message]
        current_job().warn(message)

    def understood(self, column: str, read_as: str) -> None:
        if (
            not (column == read_as and column.startswith("_"))
            and (entry := {"column": column, "read_as": read_as}) not in self.columns
        ):
            self.columns.append(entry)

    def row(self) -> dict[str, Any]:
        return {
            "source": self.source,
            **self.layout,
            "schemas": self.schemas,
            "directed": self.directed,
            "nodes": self.nodes,
            "edges": self.edges,
            "filled": self.filled,
            "updated": self.updated,
            "merged": self.merged,
            "columns": [f"{entry['column']}: {entry['read_as']}" for entry in self.columns],
            "skipped": self.skipped,
            "skipped_rows": self.skipped_rows,
            "notes": self.notes,
        }

    def __str__(self) -> str:
        kind = {None: "edge", True: "directed edge", False: "undirected edge"}[self.directed]
        counts = [counted(self.edges, kind)] if self.edges or self.directed is not None else []
        counts.append(counted(self.nodes, "new node"))
        into = f" into {', '.join('@' + name for name in self.schemas)}" if self.schemas else ""
        lines = [f"Loaded {' and '.join(counts)} from {self.source}{into}."]
        if self.columns:
            columns = ", ".join(f"{entry['column']} ({entry['read_as']})" for entry in self.columns)
            lines.append(f"Columns{' (no header)' if self.layout.get('header') is False else ''}: {columns}.")
        if self.filled:
            lines.append(f"Filled in {counted(self.filled, 'node')} that edges had named.")
        if self.updated:
            lines.append(f"Updated {counted(self.updated, 'node')}.")
        if self.merged:
            lines.append(f"Merged {counted(self.merged, 'repeated row')}.")
        lines += self.notes
        lines += self.skipped_rows[:_MOST_PRINTED]
        return "\n  ".join(lines)

    __repr__ = __str__


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    """Quote a value from a file for a message: short, on one line, and with no control characters."""
    text = str(value)
    visible = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:_LONGEST_SHOWN])
    return f'"{visible}{"..." if len(text) > _LONGEST_SHOWN else ""}"'
