"""Gathers the nodes and edges that a reader meets one by one into a `Network`. Also reads what NetworkX makes."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from uql_engine.errors import DataError
from uql_engine.formats.frames import frame_of_records, series_of
from uql_engine.formats.headings import FROM, ID, TO
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.report import shown
from uql_engine.formats.table import Network, Table
from uql_engine.graph.schema import Kind
from uql_engine.runtime import current_job

WITH_ATTRIBUTES = re.compile(rb"[^\s,;]+ [^\s,;]+ \{(?:\}|['\"])")  # how such a file starts
_KEYS: dict[Kind, tuple[str, ...]] = {"node": (ID,), "edge": (FROM, TO)}
_CHECK_EVERY = 20_000


class Gatherer(Struct):
    """Each record maps headings, such as `_id` or `age:int64`, to values."""

    origin: str
    records: dict[Kind, list[dict[str, Any]]] = field(default_factory=lambda: {"node": [], "edge": []})
    lines: dict[Kind, list[int | None]] = field(default_factory=lambda: {"node": [], "edge": []})

    def add(self, kind: Kind, record: dict[str, Any], line: int | None = None) -> None:
        self.records[kind].append(record)
        self.lines[kind].append(line)
        if not len(self.lines[kind]) % _CHECK_EVERY:
            current_job().report(sum(map(len, self.lines.values())))

    def network(self, *, directed: bool) -> Network:
        return Network(self._table("node"), self._table("edge"), directed)

    def _table(self, kind: Kind) -> Table:
        records, lines = self.records[kind], self.lines[kind]
        frame = frame_of_records(records)
        absent = [series_of(key, [None] * len(records)) for key in _KEYS[kind] if key not in frame.columns]
        table = Table.of(self.origin, pl.DataFrame([*absent, *frame]), unit=kind)
        return replace(table, place=lambda row: f"{self.origin}, line {lines[row]}") if any(lines) else table


def read_networkx(graph: Any, origin: str) -> Network:
    gatherer = Gatherer(origin)
    named: dict[str, Any] = {}
    for node, attributes in graph.nodes(data=True):
        if (other := named.setdefault(str(node), node)) is not node:
            raise DataError(f"{origin}: the nodes {other!r} and {node!r} would have the same _id. Relabel one of them.")
        gatherer.add("node", {**attributes, ID: str(node)})
    for start, end, attributes in graph.edges(data=True):
        gatherer.add("edge", {**attributes, FROM: str(start), TO: str(end)})
    return gatherer.network(directed=graph.is_directed())


def read_edges_with_attributes(data: bytes, origin: str, reading: Reading) -> Table:
    """Read the lines that NetworkX's `write_edgelist` writes, such as `1 2 {'weight': 3}`."""
    gatherer, faults = Gatherer(origin), []
    for number, line in enumerate(data.decode().split("\n"), 1):
        if not line.strip() or line.startswith("# "):
            continue
        try:
            start, end, attributes = line.split(maxsplit=2)
            gatherer.add("edge", {**ast.literal_eval(attributes), FROM: start, TO: end}, number)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            faults.append(f"{origin}, line {number}: {shown(line)} is not two ids and a dictionary of plain values.")
    reading.report.reject(np.arange(len(faults)), faults.__getitem__)
    return gatherer.network(directed=True).edges
