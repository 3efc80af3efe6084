"""Restates an algorithm's rows, which hold a view's indices, in `_uuid`s and `_id`s."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.catalog.shape import ROW, Ref, Shape
from uql_engine.graph.paths import EDGE, NODE, PATH, PATH_EDGES, PATH_NODES
from uql_engine.graph.view import GraphView
from uql_engine.runtime import side_by_side

_FEWEST_ROWS_FOR_THREADS = 30_000
_Maker = Callable[[], list[pl.Series]]


def shown(frame: pl.DataFrame, shape: Shape, view: GraphView) -> pl.DataFrame:
    makers: list[_Maker] = []
    if shape.per == "node":
        makers.append(partial(_nodes, view, arrays.to_indices(frame[ROW])))
    elif shape.per == "edge":
        edges = arrays.to_indices(frame[ROW])
        makers.append(lambda: [view.uuids("edge", edges)])
        makers += [lambda: _nodes(view, view.sources.take(edges)), lambda: _nodes(view, view.targets.take(edges))]
    makers += [partial(_column, view, frame[name], kind) for name, kind in shape.columns.items()]
    gathers = shape.per == "edge" or any(isinstance(kind, Ref) for kind in shape.columns.values())
    threaded = gathers and len(frame) >= _FEWEST_ROWS_FOR_THREADS
    made = side_by_side(makers) if threaded else [make() for make in makers]
    columns = (column for group in made for column in group)
    return pl.DataFrame([column.alias(name) for name, column in zip(shape.shown_columns, columns, strict=True)])


def _column(view: GraphView, column: pl.Series, kind: object) -> list[pl.Series]:
    if kind is Ref.NODE:
        return _nodes(view, arrays.to_indices(column))
    if kind is Ref.NODE_LIST:
        members, lengths = arrays.flatten(column)
        return [arrays.lists(each, lengths) for each in _nodes(view, arrays.to_indices(members))]
    return [view.uuids("edge", arrays.to_indices(column)) if kind is Ref.EDGE else _placed(view, column)]


def _nodes(view: GraphView, nodes: Indices) -> list[pl.Series]:
    if len(nodes) == view.node_count and arrays.is_consecutive(nodes) and nodes[0] == 0:
        return [view.uuids(), view.ids()]
    return [view.uuids("node", nodes), view.ids(nodes)]


def _placed(view: GraphView, column: pl.Series) -> pl.Series:
    """Restate paths in the snapshot's positions."""
    if column.dtype != PATH or (view.chosen_nodes is None and view.chosen_edges is None):
        return column
    nodes, edges = column.struct.unnest()
    nodes = arrays.map_members(nodes, lambda flat: pl.Series(view.positions("node", flat.to_numpy())).cast(NODE))
    edges = arrays.map_members(edges, lambda flat: pl.Series(view.positions("edge", flat.to_numpy())).cast(EDGE))
    return pl.DataFrame({PATH_NODES: nodes, PATH_EDGES: edges}).to_struct()
