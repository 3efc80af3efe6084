"""Loads users' algorithms, and keeps a broken one from harming anything else."""

from __future__ import annotations

import copy
import hashlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from uql_engine.arrays import Array, Floats, Indices
from uql_engine.catalog.declaration import Algorithm, Decorator
from uql_engine.catalog.shape import Shape
from uql_engine.errors import Error, PluginError
from uql_engine.graph.topology import Adjacency, Direction, SimpleAdjacency
from uql_engine.graph.view import GraphView

_RESERVED = ("order", "limit", "projection", "node_filter", "edge_filter", "parameters")
_LIBRARY_FOLDERS = ("stdlib", "purelib", "platlib")
_DECLARATION = '@uql.algorithm(uql.Shape({"score": float}))'


@contextmanager
def contained(what: str, passing: type[Error] = Error) -> Iterator[None]:
    """Turn whatever a plug-in raises into an error that says where. Errors of the type `passing` stay as they are."""
    try:
        yield
    except passing:
        raise
    except (Exception, SystemExit) as error:
        cause = error.message if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        raise PluginError(f"{what} failed{_place(error)}: {cause}") from error


def _place(error: BaseException) -> str:
    """Name the innermost line of the traceback that is neither ours nor a library's."""
    foreign = [Path(__file__).parent.parent, *(Path(sysconfig.get_path(name)) for name in _LIBRARY_FOLDERS)]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if not frame.filename.startswith("<") and not any(file.is_relative_to(folder) for folder in foreign):
            return f" at {file.name}, line {frame.lineno}"
    return ""


def algorithms_in_file(path: Path) -> list[Algorithm | Decorator]:
    """Run a Python file afresh, and return the algorithms that it defines."""
    if not path.is_file():
        raise PluginError(f'There is no plug-in file "{path}".')
    # Dataclasses and Numba's cache look a module up by its name, in a later process too.
    module = ModuleType(f"uql_plugin_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    with contained(f'The plug-in "{path}"', PluginError):
        exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    defined = vars(module).values()
    found: list[Algorithm | Decorator] = [
        *dict.fromkeys(each for each in defined if isinstance(each, Algorithm) and not _is_built_in(each)),
        *(each for each in defined if isinstance(each, Decorator) and inspect.isfunction(each.shape_rule)),
    ]
    if not found:
        raise PluginError(f'"{path}" defines no algorithm. Put {_DECLARATION} before a function.')
    return found


def _is_built_in(algorithm: Algorithm) -> bool:
    return str(getattr(algorithm.function, "__module__", "")).startswith("uql_engine.")


def checked(plugin: Any) -> Algorithm:
    """Return a plug-in ready to install, or say what is wrong with its declaration."""
    if not isinstance(plugin, Algorithm):
        function = plugin.shape_rule if isinstance(plugin, Decorator) else plugin
        name = getattr(function, "__name__", f"This {type(function).__name__}")
        raise PluginError(f"{name} is not declared with a shape. Put {_DECLARATION} before the function.")
    if not isinstance(plugin.name, str) or not plugin.name.isidentifier() or plugin.name.startswith("_"):
        raise PluginError(f'"{plugin.name}" cannot name an algorithm: use letters, digits and _, a letter first.')
    what = f"The plug-in {plugin.name}"
    rule: Any = plugin.shape_rule

    def shape_for(parameters: Any) -> Shape:
        with contained(what):
            return _checked_shape(rule(parameters), what)

    with contained(what, PluginError):
        ready = replace(plugin, is_plugin=True, shape_rule=shape_for if callable(rule) else _checked_shape(rule, what))
        _check_signature(ready, what)
    return ready


def _checked_shape(shape: Any, what: str) -> Shape:
    if not isinstance(shape, Shape):
        raise PluginError(f"{what} needs a uql.Shape, not a {type(shape).__name__}: {_DECLARATION}.")
    for fault in shape.faults():
        raise PluginError(f"{what} has a wrong shape: {fault}.")
    return shape


def _check_signature(plugin: Algorithm, what: str) -> None:
    parameters = iter(inspect.signature(plugin.function).parameters.values())
    graph = next(parameters, None)
    if graph is None or graph.kind not in (graph.POSITIONAL_ONLY, graph.POSITIONAL_OR_KEYWORD):
        raise PluginError(f"{what} must take the graph as its first argument.")
    for parameter in parameters:
        if parameter.kind not in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            raise PluginError(f'{what} must take each parameter by its name, which "{parameter}" does not.')
    for name in plugin.own_parameters:
        if name in _RESERVED:
            raise PluginError(f'{what} cannot have a parameter "{name}": every algorithm gets that one.')


class ReadOnlyView(GraphView, frozen=True):
    """What a plug-in sees: the arrays that it shares with every other algorithm refuse writes."""

    @classmethod
    def over(cls, view: GraphView) -> GraphView:
        parts = {name: getattr(view, name) for name in GraphView.__struct_fields__}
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
