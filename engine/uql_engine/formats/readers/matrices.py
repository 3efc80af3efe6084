"""Reads Matrix Market files and SciPy sparse matrices. Each stored entry is an edge from its row to its column."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from uql_engine.arrays import Array
from uql_engine.errors import ArgumentError, DataError, FileError, LimitError
from uql_engine.formats.frames import series_of
from uql_engine.formats.headings import FROM, ID, TO
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.sources import read_utf8
from uql_engine.formats.report import shown
from uql_engine.formats.table import Network, Table

MOST_EMPTY_ROWS = 50_000_000  # a few bytes can declare any number of them, and each becomes a node
_REAL = r"(?i:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan))"


def read_matrix_market(path: Path, reading: Reading) -> Network:
    from scipy import io as matrix_io
    from scipy import sparse

    data = read_utf8(path, reading.options.encoding).strip() + b"\n"
    try:
        height, width, entries, form, field, symmetry = matrix_io.mminfo(io.BytesIO(data))
        _check_size((height, width), entries if form == "coordinate" else 0, str(path))
        if symmetry != "general" and height != width:
            raise FileError(f"{path}: a {symmetry} matrix is square, but this one is {height:,} by {width:,}.")
        if form == "array" and symmetry != "general":
            entries = height * (height + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        _check_entries(data, entries, form, field, path)
        matrix = matrix_io.mmread(io.BytesIO(data), spmatrix=False) if entries else (height, width)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise FileError(f"{path} cannot be read as Matrix Market: {error}") from None
    kind = {"symmetric": symmetry == "symmetric", "weighted": field != "pattern"}
    return _network(sparse.coo_array(matrix), str(path), reading, first_id=1, **kind)


def _check_entries(data: bytes, declared: int, form: str, field: str, path: Path) -> None:
    """SciPy reads `1,5` as 1, and crashes on some entries that are malformed or too many."""
    parts = [r"\d+", r"\d+"] if form == "coordinate" else []
    parts += [] if field == "pattern" else [r"[-+]?\d+" if "integer" in field else _REAL] * (1 + (field == "complex"))
    text = pl.col("text")
    lines = pl.read_lines(data, name="text").with_row_index("line", 1).filter(~text.str.contains(r"^\s*(?:%|$)"))[1:]
    entry = r"(?-u)^\s*" + r"\s+".join(parts) + r"\s*$"
    if (malformed := lines.filter(~text.str.contains(entry))).height:
        line, found = malformed.row(0)
        raise FileError(f"{path}, line {line}: {shown(found)} is no entry of a {field} matrix in {form} form.")
    if lines.height != declared:
        raise FileError(f"{path} declares {declared:,} entries, but holds {lines.height:,}.")


def read_sparse(source: Any, origin: str, reading: Reading) -> Network:
    if source.ndim != 2:
        raise ArgumentError(f"A matrix of edges has two dimensions, but {origin} has {source.ndim}.")
    _check_size(source.shape, source.nnz, origin)
    matrix = source.tocsr(copy=True)
    matrix.sum_duplicates()
    symmetric = matrix.shape[0] == matrix.shape[1] and matrix.nnz > 0 and not (matrix != matrix.T).nnz
    return _network(matrix.tocoo(), origin, reading, first_id=0, symmetric=symmetric, weighted=matrix.dtype != bool)


def _check_size(shape: tuple[int, int], entries: int, origin: str) -> None:
    if max(shape) - 2 * entries > MOST_EMPTY_ROWS:
        raise LimitError(f"{origin} is {shape[0]:,} by {shape[1]:,}, with more than {MOST_EMPTY_ROWS:,} empty rows.")


def _network(matrix: Any, origin: str, reading: Reading, *, first_id: int, symmetric: bool, weighted: bool) -> Network:
    """A symmetric matrix is undirected and gives each pair once. A rectangular one has nodes of two kinds."""
    if matrix.dtype.kind == "c":
        raise DataError(f"{origin} holds complex numbers, which no property can.")
    height, width = matrix.shape
    directed = not symmetric or reading.options.directed is True
    kept: Array | slice = slice(None) if directed else matrix.row >= matrix.col
    ids = pl.Series(np.arange(height) + first_id)
    if height != width:
        ids = ("row:" + ids.cast(pl.String)).append("column:" + pl.Series(np.arange(width) + first_id).cast(pl.String))
    if (given := reading.options.ids) is not None:
        if len(given) != len(ids):
            raise ArgumentError(f'"ids" has {len(given):,} ids, but {origin} has {len(ids):,} nodes.')
        ids = series_of(ID, given)
    edges = {FROM: ids[matrix.row[kept]], TO: ids[matrix.col[kept] + (height if height != width else 0)]}
    if weighted:
        edges["weight"] = pl.Series(matrix.data[kept])
    nodes = Table.of(origin, ids.to_frame(ID))
    return Network(nodes, Table.of(origin, pl.DataFrame(edges), unit="entry"), directed)
