"""What `degree` and `nstep_degree` share: the time window, the columns and the statistics."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import polars as pl

from uql_engine.arrays import Array, Indices
from uql_engine.catalog import ROW, EdgeProperty, GraphView, Output, Param, Shape, Write
from uql_engine.errors import ArgumentError
from uql_engine.graph.topology import Direction
from uql_engine.times import parse_times

Split = Annotated[bool, Param("Add the columns in_degree and out_degree.")]
TimeProperty = Annotated[pl.Series | None, EdgeProperty("A number or time. Edges where it is null are left out.")]
BeginTime = Annotated[Any, Param("Leave out edges whose time_property is before this.")]
EndTime = Annotated[Any, Param("Leave out edges whose time_property is after this.")]


def within_window(graph: GraphView, times: pl.Series | None, begin: Any, end: Any) -> GraphView:
    keep = window_mask(times, begin, end)
    return graph if keep is None else graph.where_edges(keep.to_numpy())


def window_mask(times: pl.Series | None, begin: Any, end: Any) -> pl.Series | None:
    if times is None:
        if begin is not None or end is not None:
            raise ArgumentError('"begin_time" and "end_time" need a "time_property".')
        return None
    if not times.dtype.is_numeric() and times.dtype != pl.Datetime:
        raise ArgumentError(f'The time_property "{times.name}" is neither a number nor a time.')
    keep = times.is_not_null()
    if begin is not None:
        keep &= times >= _bound(begin, "begin_time", times)
    if end is not None:
        keep &= times <= _bound(end, "end_time", times)
    return keep


def _bound(value: Any, name: str, times: pl.Series) -> pl.Series:
    if times.dtype.is_numeric():
        if type(value) not in (int, float):
            raise ArgumentError(f'"{name}" must be a number, as "{times.name}" is, not {value!r}.')
        return pl.Series([value])
    time = parse_times(pl.Series([value]))[0] if isinstance(value, str) else value
    if not isinstance(time, datetime):
        raise ArgumentError(f'"{name}" must be a time such as "2024-03-01", as "{times.name}" is, not {value!r}.')
    return pl.Series([time])


def degree_shape(number: type, *, split: bool) -> Shape:
    names = ("degree", "in_degree", "out_degree") if split else ("degree",)
    stats = ("total_degree", "average_degree")
    return Shape(dict.fromkeys(names, number), stats=stats, writes={"property": [Write("degree", type="double")]})


def degree_output(
    measure: Callable[[Direction], Array], direction: Direction, ids: Indices | None, *, split: bool
) -> Output:
    """`measure` gives the degrees of the nodes in `ids`, or of all nodes."""
    degrees = measure(direction)
    columns = {"degree": degrees} if ids is None else {ROW: ids, "degree": degrees}
    if split:
        columns["in_degree"] = degrees if direction == "in" else measure("in")
        columns["out_degree"] = degrees if direction == "out" else measure("out")
    total = degrees.sum()
    return Output(columns, {"total_degree": total, "average_degree": total / max(len(degrees), 1)})
