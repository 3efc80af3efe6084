"""A few new nodes or edges in values that JSON holds: small enough to store as it is, and to apply again on opening."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.graph.schema import TIME, Kind
from uql_engine.graph.snapshot import Graph


class Addition(NamedTuple):
    """`names` has an unused `_id` for each node, or the positions of its ends for each edge. Times are ISO text."""

    kind: Kind
    schema: str
    names: list[Any]
    properties: dict[str, list[Any]]


def with_additions(graph: Graph, additions: Sequence[Addition]) -> Graph:
    """Apply them in turn. Those that follow each other in one schema are one write."""
    for kind in get_args(Kind):
        of_kind = (addition for addition in additions if addition.kind == kind)
        for schema, run in groupby(of_kind, lambda addition: addition.schema):
            graph = _with_run(graph, kind, schema, list(run))
    return graph


def _with_run(graph: Graph, kind: Kind, schema: str, run: list[Addition]) -> Graph:
    first, names = graph.elements(kind).size, [name for addition in run for name in addition.names]
    if kind == "node":
        graph = graph.with_nodes(schema, pl.Series("", names, pl.String))
    else:
        graph = graph.with_edges(schema, *np.array(names, np.uint32).T)
    elements, columns = graph.elements(kind), {}
    for key in {key for addition in run for key in addition.properties}:
        values = [value for each in run for value in each.properties.get(key) or [None] * len(each.names)]
        columns[key] = _series(values, elements.columns[elements.schemas[schema].code, key].dtype)
    return graph.with_elements(elements.with_values(schema, arrays.indices(first, elements.size), columns))


def _series(values: list[Any], dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Datetime):
        return pl.Series("", [value and datetime.fromisoformat(value) for value in values], TIME)
    return pl.Series("", values, dtype)
