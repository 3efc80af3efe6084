"""`dedup`: merges the edges of one load that have the same schema and ends."""

from __future__ import annotations

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import DataError
from uql_engine.formats.cells import Typed
from uql_engine.formats.groups import Group
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import Schema, dtype_of

COUNT = "count"


def merged(
    groups: list[Group], edges: Elements, sources: Indices, targets: Indices, how: str
) -> tuple[list[Group], Indices]:
    """Return the groups of the records that are left, and which records those are."""
    parts = [_merged(group, edges.schema(group.schema), sources, targets, how) for group in groups]
    kept = np.sort(np.concatenate([rows for rows, _ in parts]))
    return [
        Group(group.schema, None if len(groups) == 1 else arrays.slots_in(kept, rows), properties)
        for group, (rows, properties) in zip(groups, parts, strict=True)
    ], kept


def _merged(
    group: Group, schema: Schema, sources: Indices, targets: Indices, how: str
) -> tuple[Indices, dict[str, Typed]]:
    """Return the first row of each pair, and its properties with a count and, for "sum", the totals."""
    starts, ends = group.among(sources), group.among(targets)
    if not schema.directed:
        starts, ends = np.minimum(starts, ends), np.maximum(starts, ends)
    summed = {
        name: typed for name, typed in group.properties.items() if how == "sum" and typed.values.dtype.is_numeric()
    }
    if COUNT in group.properties and COUNT not in summed:
        raise DataError(f'dedup adds the property "{COUNT}", which the source has too. Add ignore: "{COUNT}".')
    wide = (
        typed.values.cast(pl.Int128 if typed.values.dtype.is_integer() else pl.Float64).alias(str(at))
        for at, typed in enumerate(summed.values())
    )
    frame = pl.DataFrame([pl.Series("pair", starts.astype(np.uint64) << np.uint64(32) | ends), *wide]).with_row_index()
    totals = [pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in frame.columns[2:]]
    pairs = frame.group_by("pair").agg(pl.col("index").min(), pl.len(), *totals).sort("index")
    firsts = pairs["index"].to_numpy()
    properties = {name: Typed(type, arrays.take(values, firsts)) for name, (type, values) in group.properties.items()}
    count_type = schema.properties[COUNT].type if COUNT in schema.properties else "int64"
    properties[COUNT] = _narrowed(COUNT, count_type, pairs["len"])
    for at, (name, typed) in enumerate(summed.items()):
        properties[name] = _narrowed(name, typed.type, pairs[str(at)])
    return firsts if group.rows is None else group.rows[firsts], properties


def _narrowed(name: str, type_name: str, totals: pl.Series) -> Typed:
    dtype = dtype_of(type_name)
    if not dtype.is_numeric():
        raise DataError(f'dedup writes a number to the property "{name}", but its type is {type_name}.')
    values = totals.cast(dtype, strict=False)
    if values.null_count() > totals.null_count():
        raise DataError(f'A sum of the property "{name}" would overflow {type_name}.')
    return Typed(type_name, values)
