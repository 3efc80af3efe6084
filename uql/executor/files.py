"""A connection's access to files, which `load()` shares with the Python API."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from uql_engine.errors import FileError
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.snapshot import Graph


class NoFiles(OutputFolder):
    """The folder of a connection whose statements may neither read nor write files."""

    def target(self, name: str, *, overwrite: bool = False) -> Path:
        raise _no_files()


def require_files(folder: OutputFolder) -> None:
    if isinstance(folder, NoFiles):
        raise _no_files()


def loaded(graph: Graph, folder: OutputFolder, what: str, *source: Any) -> tuple[Graph, Any]:
    """Call `load_<what>`, and keep later output from replacing the files that it read."""
    from uql_engine.formats import loading  # the readers take a while to import

    graph, report = getattr(loading, f"load_{what}")(graph, *source)
    for path in report.files:
        folder.protect(path)
    return graph, report


def _no_files() -> FileError:
    return FileError("Statements cannot read or write files: the connection was opened with files=False.")
