"""Finds what there is to draw in an algorithm's result."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.catalog.run import Run
from uql_engine.catalog.shape import ROW, Ref, Shape
from uql_engine.cluster.view import PartitionedView
from uql_engine.errors import CancelledError, Error
from uql_engine.graph.paths import PATH_NODES
from uql_engine.graph.view import GraphView
from uql_engine.pictures.extracts import MOST_LINES, Links, link_scene, node_scene
from uql_engine.pictures.scene import Scene

NOTHING_TO_DRAW = "A picture needs a number or a group for each node, or else edges, pairs of nodes or paths."
_GROUP_COLUMNS = ("community_id", "community", "label_1")
_MOST_FACTS = 3


class Sketch:
    """Make it before the run's rows are read, so that the scene need not compute them again."""

    def __init__(self, run: Run) -> None:
        self._run = run
        per_node = (name for name, shape in run.shape.tables.items() if shape.per == "node" and _has_values(shape))
        self._table = None if run.shape.per else next(per_node, None)
        self._shape = shape = run.shape.table(self._table)
        self.shows_nodes = shape.per == "node" and _has_values(shape) and not _columns(shape, Ref.PATH)
        self.is_drawable = self.shows_nodes or _has_links(shape)
        self.reads_side_table = self._table is not None
        if self.is_drawable:
            run.keep_rows(self._table, None if self.shows_nodes or shape.per == "edge" else MOST_LINES + 1)

    def cheap_scene(self) -> Scene | None:
        """Give no scene that needs work which nobody asked for, or that fails: the task has succeeded without it."""
        if self.reads_side_table and self._run.defers_kept_rows:
            return None
        try:
            return self.scene()
        except CancelledError:
            raise
        except Error:
            return None

    def scene(self) -> Scene | None:
        if not self.is_drawable:
            return None
        view, shape, rows = view_at_hand(self._run), self._shape, self._run.kept_rows()
        values = rows[shape.main_column] if shape.main_column else None
        if self.shows_nodes and values is not None:
            if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
                return None
            nodes = rows[ROW].to_numpy()
            scene = node_scene(view, nodes, *((None, values) if names_groups(values) else (values, None)))
        else:
            links = _links(view, shape, rows)
            has_scores = values is not None and values.dtype.is_numeric() and len(values) == len(links.starts)
            scene = link_scene(view, links, values if has_scores and not _lists(shape) else None)
            if shape.per != "edge" and len(rows) > MOST_LINES:
                scene = replace(scene, omissions=[*scene.omissions, f"Only the first {MOST_LINES:,} rows were read."])
        return described(scene, view, self._run)


def view_at_hand(run: Run) -> GraphView:
    """Of a graph whose edges are on a cluster, only the nodes are."""
    return GraphView.of(run.view.snapshot) if isinstance(run.view, PartitionedView) else run.view


def names_groups(values: pl.Series) -> bool:
    return not values.dtype.is_numeric() or values.name.rsplit(".")[-1] in _GROUP_COLUMNS


def described(scene: Scene, view: GraphView, run: Run | None) -> Scene:
    facts = [f"{view.node_count:,} nodes", f"{view.edge_count:,} edges"]
    if run is None:
        return replace(scene, facts=facts)
    if isinstance(run.view, PartitionedView):
        facts[1] = "its edges are in files, and are not drawn"
    if run.weight:
        facts.append(f"weighted by {run.weight}")
    numbers = [(name, value) for name, value in run.stats.items() if type(value) in (int, float)]
    facts += [f"{name} {value:{',' if type(value) is int else '.4g'}}" for name, value in numbers[:_MOST_FACTS]]
    return replace(scene, title=run.call.algorithm.name, facts=facts)


def steps_of(walks: pl.Series) -> Links:
    """Link each node of a list to the next. A list of one node links it to itself."""
    members, lengths = arrays.flatten(walks)
    nodes, walk = arrays.to_indices(members), np.repeat(np.arange(len(lengths)), lengths)
    inside, lone = walk[1:] == walk[:-1], nodes[lengths[walk] == 1]
    return Links(np.concatenate((nodes[:-1][inside], lone)), np.concatenate((nodes[1:][inside], lone)))


def ring_of(columns: list[Indices]) -> list[Links]:
    """Link the nodes of each row, such as a pair or a triangle."""
    return [Links(*pair) for pair in pairwise(columns if len(columns) == 2 else [*columns, columns[0]])]


def joined(parts: Sequence[Links]) -> Links:
    """Leave out links with a missing end."""
    starts, ends = (np.concatenate(side) for side in zip(*parts, strict=True))
    whole = np.maximum(starts, ends) != arrays.MISSING
    return Links(starts, ends) if whole.all() else Links(starts[whole], ends[whole])


def _has_values(shape: Shape) -> bool:
    return shape.main_column is not None and shape.columns[shape.main_column] in (int, float, bool, str, object)


def _lists(shape: Shape) -> list[str]:
    return _columns(shape, Ref.PATH) or _columns(shape, Ref.NODE_LIST)


def _has_links(shape: Shape) -> bool:
    return shape.per == "edge" or len(_columns(shape, Ref.NODE)) > 1 or bool(_lists(shape) or _columns(shape, Ref.EDGE))


def _columns(shape: Shape, kind: Ref) -> list[str]:
    return [name for name, each in shape.columns.items() if each is kind]


def _links(view: GraphView, shape: Shape, rows: pl.DataFrame) -> Links:
    if edge_columns := [ROW] if shape.per == "edge" else _columns(shape, Ref.EDGE):
        edges = pl.concat([rows[name] for name in edge_columns]).drop_nulls().to_numpy()
        return Links(view.sources[edges], view.targets[edges])
    if names := _lists(shape):
        walks = rows[names[0]]
        return joined([steps_of(walks.struct.field(PATH_NODES) if isinstance(walks.dtype, pl.Struct) else walks)])
    return joined(ring_of([arrays.to_indices(rows[name]) for name in _columns(shape, Ref.NODE)]))
