"""The table of file formats, and the choice of a reader for a source."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from uql_engine.catalog.parameters import Param, Parameter
from uql_engine.formats.frames import frame_of, library_of
from uql_engine.formats.options import LoadOptions
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.networks import read_networkx
from uql_engine.formats.readers.sources import paths_of, suffix_of
from uql_engine.formats.report import counted
from uql_engine.formats.table import Network, Table
from uql_engine.runtime import current_job


class Format(NamedTuple):
    reader: str  # "module:function" in this folder, imported on first use
    suffixes: tuple[str, ...] = ()

    def read(self, path: Path, reading: Reading) -> Table | Network:
        return resolve_name(f"{__package__}.{self.reader}")(path, reading)


FORMATS = {
    "csv": Format("delimited:read_delimited"),  # and every suffix that is not listed
    "adjacency": Format("delimited:read_adjacency", (".adjlist",)),
    "parquet": Format("columnar:read_parquet", (".parquet", ".pq")),
    "arrow": Format("columnar:read_arrow", (".arrow", ".arrows", ".feather", ".ipc")),
    "jsonl": Format("json_lines:read_json", (".jsonl", ".ndjson", ".json")),
    "xlsx": Format("spreadsheets:read_workbook", (".xlsx", ".xlsm", ".xls", ".ods")),
    "graphml": Format("graphml:read_graphml", (".graphml", ".xml")),
    "gexf": Format("graphml:read_gexf", (".gexf",)),
    "gml": Format("gml:read_gml", (".gml",)),
    "mtx": Format("matrices:read_matrix_market", (".mtx",)),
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
        from uql_engine.formats.readers.matrices import read_sparse

        return read_sparse(source, origin, reading)
    frame, named = frame_of(source, wants_ids=reading.kind == "node" and reading.options.id is None)
    table = Table.of(origin, frame)
    return table if named else replace(table, names=None)
