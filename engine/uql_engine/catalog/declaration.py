"""`@algorithm`: the one declaration behind validation, help, completion, the Python API and the reference."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from uql_engine.catalog.parameters import Param, Parameter, parameters_of
from uql_engine.catalog.shape import Columns, Output, Shape
from uql_engine.catalog.standard import Ids
from uql_engine.errors import ArgumentError, unknown_name

Function = Callable[..., Output | Columns]
ShapeRule = Shape | Callable[[Any], Shape]

_ORDER = Parameter("order", Literal["asc", "desc"], None, Param("Sort the rows by the main value, ties by _uuid."))
_LIMIT = Parameter("limit", int, -1, Param("Keep this many rows, after sorting; -1 keeps all.", ge=-1))
_PROJECTION = Parameter("projection", str, None, Param("Run on this stored projection, not the whole graph."))
_IDS = Parameter("ids", list[str | int], None, Ids.__metadata__[0])  # type: ignore[attr-defined]


class Argument(NamedTuple):
    """A checked value, and the name under which the user gave it."""

    parameter: Parameter
    given_as: str
    value: Any


class Algorithm(Struct, frozen=True, eq=False, dict=True):
    """A declared algorithm, as `@algorithm` makes it and `Connection.describe` returns it."""

    name: str
    function: Function
    shape_rule: ShapeRule
    example: str
    is_plugin: bool = False

    @property
    def description(self) -> str:
        """The help text: a summary, then the definition."""
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        """The first paragraph of the description, on one line."""
        return " ".join(self.description.split("\n\n")[0].split())

    @cached_property
    def own_parameters(self) -> dict[str, Parameter]:
        """The parameters in the signature of the function."""
        return {parameter.name: parameter for parameter in parameters_of(self.function)}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The function's own, then those that pick and sort the rows of any result, and `projection`."""
        own = self.own_parameters
        picks_nodes = not isinstance(self.shape_rule, Shape) or self.shape_rule.per == "node"
        shared = (*([_IDS] if picks_nodes else []), _ORDER, _LIMIT, _PROJECTION)
        return own | {parameter.name: parameter for parameter in shared if parameter.name not in own}

    @cached_property
    def _by_any_name(self) -> dict[str, Parameter]:
        return {name: each for each in self.parameters.values() for name in (each.name, *each.about.names())}

    def argument(self, name: str, value: Any) -> Argument:
        """Check one parameter. Null stands for the default."""
        if name not in self._by_any_name:
            raise unknown_name("parameter", name, self._by_any_name, f"{self.name} has")
        parameter = self._by_any_name[name]
        return Argument(parameter, name, None if value is None else parameter.check(value, name))

    def call(self, arguments: list[Argument]) -> Call:
        """Check that the arguments go together, and work out the shape of the result."""
        given: dict[str, Argument] = {}
        for argument in (argument for argument in arguments if argument.value is not None):
            if (earlier := given.setdefault(argument.parameter.name, argument)) is not argument:
                raise ArgumentError(f'Give "{earlier.given_as}" or "{argument.given_as}", not both.')
        for name, parameter in self.parameters.items():
            if parameter.required and name not in given:
                raise ArgumentError(f'{self.name} needs the parameter "{name}": {parameter.accepts}.')
        values = {name: given[name].value if name in given else p.default for name, p in self.parameters.items()}
        rule = self.shape_rule
        shape = rule if isinstance(rule, Shape) else rule(SimpleNamespace(**values))
        if "ids" in given and "ids" not in self.own_parameters and shape.per != "node":
            raise ArgumentError(f'"{given["ids"].given_as}" picks rows by node, and this result has no row per node.')
        if "order" in given and shape.main_column is None:
            raise ArgumentError(f'This result of {self.name} has no value for "order" to sort by.')
        return Call(self, given, values, shape)


class Call(Struct, frozen=True):
    """An algorithm with checked arguments, ready to run on any graph."""

    algorithm: Algorithm
    given: Mapping[str, Argument]
    values: Mapping[str, Any]  # of every parameter, as the user wrote them or by default
    shape: Shape


class Decorator(Struct, frozen=True):
    """What `algorithm(...)` gives. One that is left in place of a function shows that the shape was forgotten."""

    shape_rule: ShapeRule
    name: str | None
    example: str

    def __call__(self, function: Function) -> Algorithm:
        return Algorithm(self.name or function.__name__, function, self.shape_rule, self.example)


def algorithm(shape: ShapeRule, *, name: str | None = None, example: str = "") -> Decorator:
    """Declare `function(graph: GraphView, *, typed parameters) -> Output` as an algorithm.

    Its docstring is the help text: a summary line, then the definition. Where the `shape` depends on the parameters,
    give a function of them (as attributes of one object); it may raise `ArgumentError` for ones that do not go
    together. `ids`, `order` and `limit` come for free, but a function that declares `ids` picks the rows itself.
    `example` is what to show inside `.params(...)` in the help.
    """
    return Decorator(shape, name, example)
