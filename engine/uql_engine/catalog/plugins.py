"""Loads users' algorithms, and keeps a broken one from harming anything else."""

from __future__ import annotations

import copy
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from uql_engine.arrays import Array, Floats, Indices
from uql_engine.catalog.declaration import Algorithm
from uql_engine.catalog.shape import Shape
from uql_engine.errors import Error, PluginError
from uql_engine.graph.topology import Adjacency, Direction, SimpleAdjacency
from uql_engine.graph.view import GraphView

_OUR_CODE = Path(__file__).parent.parent


@contextmanager
def contained(what: str) -> Iterator[None]:
    """Turn whatever a plug-in raises into an error that says where."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            f for f in frames if not Path(f.filename).is_relative_to(_OUR_CODE) and "site-packages" not in f.filename
        ]
        theirs = [
            frame for frame in theirs if not frame.filename.startswith("<") and "contextlib" not in frame.filename
        ]
        place = f" at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
        raise PluginError(f"{what} failed{place}: {type(error).__name__}: {error}") from error


def algorithms_in_file(path: Path) -> list[Algorithm]:
    """Run a Python file afresh, and return the algorithms that it defines."""
    if not path.is_file():
        raise PluginError(f'There is no plug-in file "{path}".')
    with contained(f'The plug-in "{path}"'):
        defined = runpy.run_path(str(path))
    found = [value for value in defined.values() if isinstance(value, Algorithm)]
    found = [each for each in found if not each.function.__module__.startswith("uql_engine.")]
    if not found:
        raise PluginError(f'"{path}" defines no function with @uql.algorithm(...).')
    return found


def checked(plugin: Any) -> Algorithm:
    if not isinstance(plugin, Algorithm):
        raise PluginError(
            f"{getattr(plugin, '__name__', plugin)!r} is not declared with @uql.algorithm(uql.Shape(...))."
        )
    if not isinstance(plugin.shape_rule, Shape) and not callable(plugin.shape_rule):
        raise PluginError(f"The plug-in {plugin.name} needs a uql.Shape, such as uql.Shape({{'score': float}}).")
    if not plugin.name.isidentifier() or plugin.name.startswith("_"):
        raise PluginError(
            f'"{plugin.name}" cannot name an algorithm: use letters, digits and _, starting with a letter.'
        )

    rule: Any = plugin.shape_rule

    def shape_of(parameters: Any) -> Shape:
        with contained(f"The plug-in {plugin.name}"):
            return replace(rule(parameters))

    installed = replace(
        plugin, is_plugin=True, shape_rule=shape_of if callable(rule) else rule
    )
    with contained(f"The plug-in {plugin.name}"):
        assert installed.parameters  # reading them checks the signature
    return installed


class ReadOnlyView(GraphView):
    """What a plug-in sees: the arrays that it shares with every other algorithm refuse writes."""

    @classmethod
    def over(cls, view: GraphView) -> GraphView:
        parts = {each.name: getattr(view, each.name) for each in fields(view)}
        return replace(cls(**parts), weights=None if view.weights is None else _frozen(view.weights))

    @property
    def sources(self) -> Indices:
        return _frozen(super().sources)

    @property
    def targets(self) -> Indices:
        return _frozen(super().targets)

    def adjacency(self, direction: Direction, loops: int = 1) -> Adjacency:
        shared = super().adjacency(direction, loops)
        return self.derived((shared, "read only"), lambda: _frozen_adjacency(shared))

    def simple(self, direction: Direction = "both") -> SimpleAdjacency:
        return SimpleAdjacency(*map(_frozen, super().simple(direction)))

    def arc_weights(self, adjacency: Adjacency) -> Floats | None:
        weights = super().arc_weights(adjacency)
        return None if weights is None else _frozen(weights)


def _frozen_adjacency(shared: Adjacency) -> Adjacency:
    twin = copy.copy(shared)
    vars(twin).update({name: _frozen(getattr(shared, name)) for name in ("offsets", "targets", "edges", "degrees")})
    return twin


def _frozen(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
