"""Reads JSON: one object a line, an array of objects, or the node-link form of NetworkX and D3."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql_engine.errors import FileError
from uql_engine.formats.frames import frame_of_records
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.sources import read_utf8
from uql_engine.formats.report import shown
from uql_engine.formats.table import Network, Table

FEWEST_BYTES_FOR_POLARS = 1 << 20


def read_json(path: Path, reading: Reading) -> Table | Network:
    data, origin = read_utf8(path, reading.options.encoding), str(path)
    if len(data) >= FEWEST_BYTES_FOR_POLARS and (frame := _read_regular(data)) is not None:
        return Table.of(origin, frame, "times", unit="line")
    whole = _parsed(data)
    if isinstance(whole, list):
        return _table(whole, origin, "item", reading)
    if isinstance(whole, dict) and isinstance(edges := whole.get("edges", whole.get("links")), list):
        nodes = _table(whole["nodes"] if isinstance(whole.get("nodes"), list) else [], origin, "node", reading)
        return Network(nodes, _table(edges, origin, "edge", reading), directed=whole.get("directed") is not False)
    lines = {number: _parsed(line) for number, line in enumerate(data.splitlines(), 1) if line.strip()}
    if not lines:
        reading.report.warn(f'"{path}" holds no rows.')
    return _table(list(lines.values()), origin, "line", reading, list(lines))


def _parsed(text: bytes) -> Any:
    """Return the value, or the text if it is not JSON."""
    try:
        value = json.loads(text)
        if b"\\ud" in text.lower():
            json.dumps(value, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except (ValueError, RecursionError):
        return text[:200].decode(errors="ignore")
    return value


def _table(values: list[Any], origin: str, unit: str, reading: Reading, numbers: list[int] | None = None) -> Table:
    items = list(zip(numbers or range(1, len(values) + 1), values, strict=True))

    def describe(row: int) -> str:
        return f"{origin}, {unit} {items[row][0]}: {shown(values[row])} is not a JSON object."

    reading.report.reject(np.flatnonzero([not isinstance(value, dict) for value in values]), describe)
    good = [(number, item) for number, item in items if isinstance(item, dict)]
    try:
        table = Table.of(origin, frame_of_records([item for _, item in good]), "times")
    except RecursionError:
        raise FileError(f"{origin}: a value is nested too deeply.") from None
    return replace(table, place=lambda row: f"{origin}, {unit} {good[row][0]}")


def _read_regular(data: bytes) -> pl.DataFrame | None:
    """Polars is many times faster, but names no bad line and rounds long integers that stand among fractions."""
    try:
        frame = pl.read_ndjson(data, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None
    one_a_line = 1 < frame.height == data.rstrip().count(b"\n") + 1
    exact = not any(column.dtype.is_float() and (column.abs() >= 2**53).any() for column in frame)
    return frame if one_a_line and exact else None
