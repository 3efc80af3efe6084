"""Chooses the reader for a source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from uql_engine.formats.delimited import read_adjacency, read_delimited
from uql_engine.formats.frames import frame_of
from uql_engine.formats.header import Reading
from uql_engine.formats.options import Format
from uql_engine.formats.report import counted
from uql_engine.formats.sources import format_of, paths_of
from uql_engine.formats.table import Network, Table
from uql_engine.runtime import current_job

_READERS: dict[Format, Callable[[Path, Reading], Table | Network]] = {
    "csv": read_delimited,
    "adjacency": read_adjacency,
}


def read_source(source: Any, reading: Reading) -> list[Table | Network]:
    report = reading.report
    paths = paths_of(source)
    if paths is None:
        report.source = f"the {type(source).__name__}"
        frame, named = frame_of(source)
        table = Table.of(report.source, frame)
        return [table if named else replace(table, names=None)]
    report.files = paths
    report.source = str(paths[0]) if len(paths) == 1 else counted(len(paths), "file")
    parts = []
    for done, path in enumerate(paths):
        current_job().report(done, len(paths))
        report.layout["format"] = format = format_of(path, reading.options)
        parts.append(_READERS[format](path, reading))
    return parts
