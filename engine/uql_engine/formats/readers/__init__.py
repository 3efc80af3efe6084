"""Chooses the reader for a source."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from uql_engine.errors import FileError
from uql_engine.formats.frames import frame_of, library_of
from uql_engine.formats.options import Format
from uql_engine.formats.readers.delimited import read_adjacency, read_delimited
from uql_engine.formats.readers.gml import read_gml
from uql_engine.formats.readers.graphml import read_gexf, read_graphml
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.json_lines import read_json
from uql_engine.formats.readers.matrices import read_matrix_market, read_sparse
from uql_engine.formats.readers.networks import read_networkx
from uql_engine.formats.readers.sources import format_of, paths_of, read_bytes
from uql_engine.formats.readers.spreadsheets import read_workbook
from uql_engine.formats.report import counted
from uql_engine.formats.table import Network, Table
from uql_engine.runtime import current_job


def read_source(source: Any, reading: Reading) -> list[Table | Network]:
    report = reading.report
    paths = paths_of(source)
    if paths is None:
        report.source = f"the {type(source).__name__}"
        return [_read_object(source, report.source, reading)]
    report.files = paths
    report.source = str(paths[0]) if len(paths) == 1 else counted(len(paths), "file")
    parts: list[Table | Network] = []
    for done, path in enumerate(paths):
        current_job().report(done, len(paths))
        report.layout["format"] = format = format_of(path, reading.options)
        parts.append(_READERS[format](path, reading))
    return parts


def _read_object(source: Any, origin: str, reading: Reading) -> Table | Network:
    if "networkx" in library_of(source) and hasattr(source, "is_directed"):
        return read_networkx(source, origin)
    if "scipy" in library_of(source) and hasattr(source, "tocsr"):
        return read_sparse(source, origin, reading)
    frame, named = frame_of(source, wants_ids=reading.kind == "node" and reading.options.id is None)
    table = Table.of(origin, frame)
    return table if named else replace(table, names=None)


def _read_parquet(path: Path, _: Reading) -> Table:
    return _read_columnar(path, "Parquet", pl.read_parquet)


def _read_arrow(path: Path, _: Reading) -> Table:
    def read(file: io.BytesIO) -> pl.DataFrame:
        return (pl.read_ipc if file.getvalue().startswith(b"ARROW1") else pl.read_ipc_stream)(file)

    return _read_columnar(path, "Arrow", read)


def _read_columnar(path: Path, name: str, read: Callable[[io.BytesIO], pl.DataFrame]) -> Table:
    """The bytes are read first: a mapped file could change under the graph."""
    try:
        frame = read(io.BytesIO(read_bytes(path)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise FileError(f'"{path}" cannot be read as {name}: {str(error).splitlines()[0]}') from None
    return Table.of(str(path), frame.drop("__index_level_0__", strict=False))  # an unnamed index that pandas saved


_READERS: dict[Format, Callable[[Path, Reading], Table | Network]] = {
    "csv": read_delimited,
    "adjacency": read_adjacency,
    "parquet": _read_parquet,
    "arrow": _read_arrow,
    "jsonl": read_json,
    "xlsx": read_workbook,
    "graphml": read_graphml,
    "gexf": read_gexf,
    "gml": read_gml,
    "mtx": read_matrix_market,
}
