"""The table of file formats, and the choice of a reader for a source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from uql_engine.catalog.parameters import Param, Parameter
from uql_engine.formats.frames import frame_of, library_of
from uql_engine.formats.options import LoadOptions
from uql_engine.formats.readers.columnar import read_arrow, read_parquet
from uql_engine.formats.readers.delimited import read_adjacency, read_delimited
from uql_engine.formats.readers.gml import read_gml
from uql_engine.formats.readers.graphml import read_gexf, read_graphml
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.json_lines import read_json
from uql_engine.formats.readers.matrices import read_matrix_market, read_sparse
from uql_engine.formats.readers.networks import read_networkx
from uql_engine.formats.readers.sources import paths_of, suffix_of
from uql_engine.formats.readers.spreadsheets import read_workbook
from uql_engine.formats.report import counted
from uql_engine.formats.table import Network, Table
from uql_engine.runtime import current_job


class Format(NamedTuple):
    read: Callable[[Path, Reading], Table | Network]
    suffixes: tuple[str, ...] = ()


FORMATS = {
    "csv": Format(read_delimited),  # and every suffix that is not listed
    "adjacency": Format(read_adjacency, (".adjlist",)),
    "parquet": Format(read_parquet, (".parquet", ".pq")),
    "arrow": Format(read_arrow, (".arrow", ".arrows", ".feather", ".ipc")),
    "jsonl": Format(read_json, (".jsonl", ".ndjson", ".json")),
    "xlsx": Format(read_workbook, (".xlsx", ".xlsm", ".xls", ".ods")),
    "graphml": Format(read_graphml, (".graphml", ".xml")),
    "gexf": Format(read_gexf, (".gexf",)),
    "gml": Format(read_gml, (".gml",)),
    "mtx": Format(read_matrix_market, (".mtx",)),
}
_FORMAT_OPTION = Parameter("format", Literal[*FORMATS], None, Param())


def format_of(path: Path, options: LoadOptions) -> str:
    if options.format is not None:
        return _FORMAT_OPTION.check(options.format, "format")
    return next((name for name, format in FORMATS.items() if suffix_of(path) in format.suffixes), "csv")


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
        parts.append(FORMATS[format].read(path, reading))
    return parts


def _read_object(source: Any, origin: str, reading: Reading) -> Table | Network:
    if "networkx" in library_of(source) and hasattr(source, "is_directed"):
        return read_networkx(source, origin)
    if "scipy" in library_of(source) and hasattr(source, "tocsr"):
        return read_sparse(source, origin, reading)
    frame, named = frame_of(source, wants_ids=reading.kind == "node" and reading.options.id is None)
    table = Table.of(origin, frame)
    return table if named else replace(table, names=None)
