"""A node property as labels: small integers that rise with the value."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.catalog import NodeProperty
from uql_engine.errors import ArgumentError

CommunityProperty = Annotated[pl.Series, NodeProperty("A number or text that names each node's community.")]


class Labels(NamedTuple):
    """Node v has the value `values[codes[v]]`, or the code MISSING for a null. `values` are distinct and ascend."""

    codes: Indices
    values: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> Labels:
        column = as_labels(column)
        if column.dtype.is_integer() and len(column) and not column.null_count():
            numbers = column.to_numpy()
            if numbers.min() >= 0 and numbers.max() <= 4 * len(numbers):  # as `_uuid`s are: a table beats hashing
                used = np.bincount(numbers := numbers.astype(np.int64, copy=False)) > 0
                ranks = arrays.ranks_among(used)
                return cls(ranks.take(numbers), pl.Series(np.flatnonzero(used), dtype=column.dtype))
        values = column.drop_nulls().unique().sort()
        if column.dtype == pl.String:
            codes = column.cast(pl.Enum(values)).to_physical()
        else:
            codes = arrays.null_like(values.search_sorted(column, side="left"), column)
        return cls(arrays.plain(arrays.to_indices(codes)), values)


def as_labels(column: pl.Series) -> pl.Series:
    """Check that a property holds numbers or text. NaN equals nothing, so it counts as null."""
    if not column.dtype.is_numeric() and column.dtype != pl.String:
        raise ArgumentError(f'The node property "{column.name}" must hold numbers or text to serve as a label.')
    return column.fill_nan(None) if column.dtype.is_float() else column


def nulls_apart(codes: Indices, count: int) -> Indices:
    """Give each MISSING a label of its own, from `count` on."""
    unlabelled = np.flatnonzero(codes == MISSING)
    if not len(unlabelled):
        return codes
    codes = codes.copy()
    codes[unlabelled] = arrays.indices(count, count + len(unlabelled))
    return codes
