"""Edge files as workers read them: a piece at a time, through the same readers and rules as `load()`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.errors import DataError, FileError, LimitError
from uql_engine.formats.building import add_edges
from uql_engine.formats.headings import DIRECTED, FROM, FROM_UUID, TO, TO_UUID
from uql_engine.formats.options import LoadOptions, checked
from uql_engine.formats.readers.choice import format_of, read_source
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.sources import paths_of
from uql_engine.formats.records import records_of
from uql_engine.formats.report import LoadReport
from uql_engine.formats.roles import settled_headings
from uql_engine.formats.table import Table
from uql_engine.graph.schema import DEFAULT
from uql_engine.graph.snapshot import Graph

_TABLE_FORMATS = ("parquet", "csv", "arrow", "jsonl")
_KEYS = (FROM, TO, FROM_UUID, TO_UUID, DIRECTED)
_MOST_BYTES_PER_ROW = 60  # of a file that is read whole, against the rows that a piece may have
_SAMPLE_ROWS = 100
_UNUSABLE_OPTIONS = ("id", "ids", "label", "dedup", "create_nodes", "sheet")  # they need all the edges, or a graph


class Stamp(NamedTuple):
    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> Stamp:
        try:
            status = path.stat()
        except OSError as error:
            raise FileError(f'A worker cannot read "{path}": {error.strerror}. All must see the same files.') from None
        return cls(path, status.st_size, status.st_mtime_ns)


class Piece(NamedTuple):
    """Some `rows` of a Parquet file, or all of any file. `names` are for a text file that has no header of its own."""

    file: Stamp
    rows: range | None = None
    names: list[str] | None = None

    def __str__(self) -> str:
        start = self.rows.start if self.rows else 0
        return f"{self.file.path}, counting from row {start + 1}" if start else str(self.file.path)


class Loaded(NamedTuple):
    """A piece as a graph of its own, the names of all its properties, and how many bad rows were skipped."""

    graph: Graph
    columns: list[str]
    skipped: int


class EdgeFiles(Struct, frozen=True):
    patterns: list[str]
    options: LoadOptions

    @classmethod
    def of(cls, patterns: list[str], options: Mapping[str, Any]) -> EdgeFiles:
        return cls(patterns, checked(LoadOptions, options, "A projection of files", _UNUSABLE_OPTIONS))

    def listed(self) -> list[Stamp]:
        paths = paths_of(self.patterns) or []
        for path in paths:
            if format_of(path, self.options) not in _TABLE_FORMATS:
                raise FileError(f'"{path}" is no table of edges. Workers read Parquet, CSV, Arrow and JSON Lines.')
        return [Stamp.of(path) for path in paths]

    def pieces(self, files: list[Stamp], most_rows: int) -> list[Piece]:
        found = []
        for file in files:
            if format_of(file.path, self.options) == "parquet" and file.path.suffix not in (".gz", ".xz", ".bz2"):
                with _as_parquet(file.path) as frame:
                    count = frame.select(pl.len()).collect().item()
                found += [Piece(file, range(count)[at : at + most_rows]) for at in range(0, count, most_rows)]
            elif file.size > most_rows * _MOST_BYTES_PER_ROW:
                raise LimitError(
                    f'"{file.path}" is too large for a worker to read at once. Split it into files of under '
                    f"{most_rows * _MOST_BYTES_PER_ROW / 1e6:,.0f} MB, or use Parquet, which is read in pieces."
                )
            else:
                found.append(Piece(file))
        if len(found) > 1 and format_of(found[0].file.path, self.options) == "csv":
            names = self._table(found[0], (), self._report()).names
            found = [piece._replace(names=names) for piece in found]
        return found

    def load(self, piece: Piece, properties: tuple[str, ...] = ()) -> Loaded:
        """Load the ends of the edges, and the named properties where the piece has them."""
        report = self._report()
        records = records_of([self._table(piece, properties, report)], "edge", self.options, report)
        if Stamp.of(piece.file.path) != piece.file:
            raise FileError(f'"{piece.file.path}" changed while it was in use, or differs from worker to worker.')
        kept = replace(
            records,
            keys={role: values for role, values in records.keys.items() if role in _KEYS},
            fields={field: values for field, values in records.fields.items() if field.name in properties},
        )
        graph = add_edges(Graph(), kept, DEFAULT, None, self.options, report)
        if self.options.directed is None and not report.directed:
            advice = "Here all edges have one direction: add directed: true or directed: false."
            raise DataError(f"{piece.file.path} marks some of its edges as undirected. {advice}")
        return Loaded(graph, [field.name for field in records.fields], report.skipped)

    def _report(self) -> LoadReport:
        return LoadReport(skips_bad_rows=self.options.on_error == "skip")

    def _table(self, piece: Piece, properties: tuple[str, ...], report: LoadReport) -> Table:
        if piece.rows is not None:
            return self._parquet_rows(piece.file.path, piece.rows, properties)
        (table,) = read_source(piece.file.path, Reading("edge", self.options, report))
        if not isinstance(table, Table):
            raise FileError(f'"{piece.file.path}" is no table of edges.')
        inherits = table.names is None and len(piece.names or ()) == len(table.columns)
        return replace(table, names=piece.names) if inherits else table

    def _parquet_rows(self, path: Path, rows: range, properties: tuple[str, ...]) -> Table:
        """Columns that are not needed are not read. Nulls keep their places, by which options can name columns."""
        with _as_parquet(path) as frame:
            sample = frame.head(_SAMPLE_ROWS).collect()
            headings = settled_headings(Table.of(str(path), sample), "edge", self.options)
            needed = [pl.nth(at) for at, each in enumerate(headings) if each.role in _KEYS or each.name in properties]
            read = frame.select(needed).slice(rows.start, len(rows)).collect()
        blank = arrays.nulls(read.height, pl.Boolean)
        columns = [read.get_column(name, default=blank) for name in sample.columns]
        return Table(str(path), sample.columns, columns, lambda row: f"{path}, row {rows.start + row + 1}")


@contextmanager
def _as_parquet(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False).drop("__index_level_0__", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise FileError(f'"{path}" cannot be read as Parquet: {str(error).splitlines()[0]}') from None
