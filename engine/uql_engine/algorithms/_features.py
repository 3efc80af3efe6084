"""Node properties as a matrix with one feature vector per node."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Floats, Mask
from uql_engine.catalog import GraphView, NodeProperties
from uql_engine.errors import ArgumentError, DataError

FeatureColumns = Annotated[
    list[pl.Series], NodeProperties("Numeric node properties, or one list of numbers, that make each node's vector.")
]


class Features(NamedTuple):
    """`matrix` is contiguous and has a row per node. A null is 0 there, and its row is not `complete`."""

    matrix: Floats
    complete: Mask


def features(graph: GraphView, columns: list[pl.Series]) -> Features:
    """Read numeric properties, or one list property. NaN, infinity and lists of unequal length are errors."""
    if not columns:
        raise ArgumentError('"node_schema_property" takes at least one node property.')
    if len(columns) == 1 and isinstance(columns[0].dtype, pl.List):
        matrix = _from_lists(graph, columns[0])
    else:
        matrix = np.empty((graph.node_count, len(columns)))
        for place, column in enumerate(columns):
            if isinstance(column.dtype, pl.List):
                raise ArgumentError(f'The list property "{column.name}" cannot be combined with other properties.')
            matrix[:, place] = graph.numbers("node", column.name).to_numpy()
    missing = np.isnan(matrix)  # only nulls are NaN by now
    if not missing.any():
        return Features(matrix, np.full(graph.node_count, matrix.shape[1] > 0))
    matrix[missing] = 0.0
    return Features(matrix, missing.sum(axis=1) == 0)


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length 1, so that dot products are cosines. A row of zeros stays so."""
    with np.errstate(over="ignore"):
        lengths = row_lengths(matrix)
    extreme = np.flatnonzero((lengths < 1e-150) | (lengths > 1e150))  # their squares vanish or overflow
    lengths[extreme] = 1.0
    units = matrix / lengths[:, None]
    largest = np.abs(units[extreme]).max(axis=1, keepdims=True, initial=0.0)
    scaled = units[extreme] / np.where(largest > 0, largest, 1.0)
    units[extreme] = scaled / np.maximum(row_lengths(scaled), 1.0)[:, None]
    return units


def row_lengths(matrix: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


def _from_lists(graph: GraphView, column: pl.Series) -> Floats:
    members, lengths = arrays.flatten(column)
    if not members.dtype.is_numeric():
        raise ArgumentError(f'The node property "{column.name}" is not a list of numbers.')
    holders = np.flatnonzero(column.is_not_null().to_numpy())
    width = int(lengths[holders[0]]) if len(holders) else 0
    for node in holders[lengths[holders] != width][:1]:
        first, other = (graph.describe("node", int(index)) for index in (holders[0], node))
        raise DataError(
            f'The lists in "{column.name}" differ in length: {width} on {first}, {lengths[node]} on {other}.'
        )
    members = members.cast(pl.Float64)
    for place in (~members.is_finite()).arg_true()[:1]:
        holder = graph.describe("node", int(holders[place // width]))
        raise DataError(f'"{column.name}" holds {members[place]} on {holder}, but must be finite.')
    matrix = np.full((graph.node_count, width), np.nan)
    matrix[holders] = members.to_numpy().reshape(len(holders), width)
    return matrix
