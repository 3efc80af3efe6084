"""Reads Parquet and Arrow files."""

from __future__ import annotations

import io
from collections.abc import Callable
from pathlib import Path

import polars as pl

from uql_engine.errors import FileError
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.sources import read_bytes
from uql_engine.formats.table import Table


def read_parquet(path: Path, _: Reading) -> Table:
    return _read_columnar(path, "Parquet", pl.read_parquet)


def read_arrow(path: Path, _: Reading) -> Table:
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
