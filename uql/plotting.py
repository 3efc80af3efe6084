"""Finds what there is to draw in a table. Its rows are drawn as they stand, after any filtering or `top_k`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import polars as pl
from msgspec.structs import replace

from uql.executor.returned import Returned
from uql.values.kinds import fields, kind_of, kind_of_dtype, simplified
from uql.values.presenting import as_texts
from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.errors import ArgumentError, unknown_name
from uql_engine.graph.paths import PATH_NODES
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView
from uql_engine.pictures.extracts import Links, link_scene, node_scene
from uql_engine.pictures.results import (
    NOTHING_TO_DRAW,
    Sketch,
    described,
    joined,
    names_groups,
    ring_of,
    steps_of,
    view_at_hand,
)
from uql_engine.pictures.scene import Scene

_NODE_NAMES = ("_id", "_from", "_to", "node1_id", "node2_id", "node3_id")
_VALUE_KINDS = ("integer", "double", "text", "boolean")


def scene_of(items: Sequence[Returned], graph: Graph, size: str | None, color: str | None) -> Scene:
    if not isinstance(size, str | None) or not isinstance(color, str | None):
        raise ArgumentError('"size" and "color" each take the name of a column or of a node property.')
    if items[0].name == "_task":
        raise ArgumentError("This is a task's row. algo_dv(name).id(task) draws the task's result.")
    run = items[0].run if len(items) == 1 else None
    view = view_at_hand(run) if run else GraphView.of(graph)
    rows = _Rows(items, view, size, color)
    if run is None:
        scene = rows.link_scene(None) or rows.node_scene(rows.first_value_column())
        scene = scene and replace(scene, title=", ".join(item.name for item in items))
    elif (sketch := Sketch(run)).reads_side_table:
        if size or color:
            raise ArgumentError('"size" and "color" need a table that has a row per node.')
        scene = sketch.scene()
    elif sketch.is_drawable:
        scene = (rows.node_scene if sketch.shows_nodes else rows.link_scene)(run.shape.main_column)
    else:
        scene = None
    if scene is None:
        raise ArgumentError(
            f"This table cannot be drawn. {NOTHING_TO_DRAW}" if len(items[0].values) else "No rows to draw."
        )
    return described(scene, view, run)


class _Rows:
    def __init__(self, items: Sequence[Returned], view: GraphView, size: str | None, color: str | None) -> None:
        self._view, self._graph, self._size, self._color = view, view.snapshot, size, color
        self._columns: dict[str, pl.Series] = {}
        for item in items:
            values = simplified(item.values)
            if kind_of(values) == "object" and isinstance(values.dtype, pl.Struct):
                prefix = f"{item.name}." if len(items) > 1 else ""
                self._columns |= {prefix + key: simplified(part) for key, part in fields(values).items()}
            else:
                self._columns[item.name] = values

    def first_value_column(self) -> str | None:
        plain = (name for name, values in self._columns.items() if kind_of(values) in _VALUE_KINDS)
        return next((name for name in plain if not _key(name).startswith("_")), None)

    def node_scene(self, main: str | None) -> Scene | None:
        """A node that has several rows is drawn by its first."""
        if not (columns := self._node_columns()):
            return None
        rows = pl.Series(columns[0]).arg_unique().to_numpy()
        rows = rows[columns[0][rows] != MISSING]
        nodes = columns[0][rows]
        scores, groups = self._style(nodes, rows)
        if main is not None:
            values = self._values(main, nodes, rows)
            if names_groups(values):
                groups = values if groups is None else groups
            elif scores is None:
                scores = values
        return node_scene(self._view, nodes, scores, groups)

    def link_scene(self, main: str | None) -> Scene | None:
        parts = [links for name, values in self._columns.items() if (links := self._links(name, values))]
        if not parts and len(ends := self._node_columns()) > 1:
            parts = ring_of(ends)
        if not parts:
            return None
        links, scores = joined(parts), self._columns.get(main or "")
        if scores is not None and (not scores.dtype.is_numeric() or len(scores) != len(links.starts)):
            scores = None
        return link_scene(self._view, links, scores, partial(self._style, rows=None))

    def _node_columns(self) -> list[Indices]:
        """Nodes themselves come before their `_id`s, which may only repeat them."""
        columns = self._columns.items()
        positions = [arrays.to_indices(values) for _, values in columns if kind_of(values) == "node"]
        ids = (values for name, values in columns if _key(name) in _NODE_NAMES and kind_of(values) == "text")
        return [self._view.node_indices(each) for each in positions or map(self._graph.find_ids, ids)]

    def _links(self, name: str, values: pl.Series) -> Links | None:
        kind = kind_of(values)
        inner = kind_of_dtype(values.dtype.inner) if kind == "list" else None  # type: ignore[attr-defined]
        if inner in ("edge", "path"):
            return self._links(name, arrays.flatten(values)[0])
        if _key(name) in ("edge1", "edge2", "edge3") and kind == "integer":
            ends = self._graph.ends(self._graph.edges.find_uuids(values))
        elif kind == "edge":
            ends = self._graph.ends(arrays.to_indices(values))
        elif kind == "path":
            ends = steps_of(values.struct.field(PATH_NODES))
        elif inner == "text" and _key(name) == "ids" and "path" not in self._columns:
            ends = steps_of(arrays.map_members(values, lambda ids: pl.Series(self._graph.find_ids(ids))))
        else:
            return None
        return Links(*map(self._view.node_indices, ends))

    def _style(self, nodes: Indices, rows: Indices | None) -> tuple[pl.Series | None, pl.Series | None]:
        scores, groups = (self._values(name, nodes, rows) if name else None for name in (self._size, self._color))
        if scores is not None and not scores.dtype.is_numeric():
            raise ArgumentError(f'"size" needs numbers, and "{self._size}" does not hold them.')
        return scores, groups

    def _values(self, name: str, nodes: Indices, rows: Indices | None) -> pl.Series:
        """Read a column, if there is a row per node, or else a node property."""
        columns = {} if rows is None else self._columns
        if rows is not None and name in columns:
            values = arrays.take(columns[name], rows)
            return (values if kind_of(values) in _VALUE_KINDS else as_texts(self._graph, values)).alias(name)
        properties = [key for schema in self._graph.nodes.schemas.values() for key in schema.properties]
        if name == "_schema":
            return arrays.take(self._view.schema_names("node"), nodes).alias("schema")
        if _key(name) not in properties:
            raise unknown_name("column or node property", name, [*columns, *properties])
        values = arrays.take(self._view.property("node", name), nodes)
        if values.dtype.is_nested():
            raise ArgumentError(f'The values of "{name}" are lists, which give neither a size nor a colour.')
        return values


def _key(name: str) -> str:
    return name.rsplit(".")[-1]
