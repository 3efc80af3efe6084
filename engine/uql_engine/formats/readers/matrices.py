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
from uql_engine.formats.table import Network, Table

MOST_EMPTY_ROWS = 50_000_000  # a few bytes can declare any number of them, and each becomes a node


def read_matrix_market(path: Path, reading: Reading) -> Network:
    from scipy import io as matrix_io
    from scipy import sparse

    data = read_utf8(path, reading.options.encoding).strip() + b"\n"
    try:
        rows, columns, entries, _, field, symmetry = matrix_io.mminfo(io.BytesIO(data))
        if entries > len(data):
            raise FileError(f"{path}: the file declares {entries:,} entries, but is too short to hold them.")
        _check_size((rows, columns), entries, str(path))
        matrix = sparse.coo_array(matrix_io.mmread(io.BytesIO(data), spmatrix=False))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise FileError(f"{path} cannot be read as Matrix Market: {error}") from None
    return _network(
        matrix, str(path), reading, first_id=1, symmetric=symmetry == "symmetric", weighted=field != "pattern"
    )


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
