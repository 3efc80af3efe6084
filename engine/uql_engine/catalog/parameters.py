"""An algorithm's parameters, read from its signature, and the checks of the values that users give."""

from __future__ import annotations

import inspect
import json
import math
import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import Struct

from uql_engine.errors import ArgumentError, suggestion

if TYPE_CHECKING:
    from uql_engine.graph.view import GraphView

REQUIRED: Any = inspect.Parameter.empty
_TYPE_WORDS = {bool: "true or false", int: "an integer", float: "a number", str: "text"}
_BOUNDS = (("ge", "≥", operator.ge), ("gt", ">", operator.gt), ("le", "≤", operator.le), ("lt", "<", operator.lt))


@dataclass(frozen=True)
class Param:
    """Documents and bounds a parameter: `steps: Annotated[int, Param("How far to look.", ge=1, also=(-1,))] = 3`.

    The type may be bool, int, float, str, a Literal, a list of one of these, or Any, each optionally `| None`.
    `also` lists values that are allowed outside the bounds, and `aliases` other names for the parameter.
    """

    doc: str = ""
    _: KW_ONLY
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    also: tuple[int, ...] = ()
    aliases: tuple[str, ...] = ()

    # A subclass that names something in the graph says what users write, and turns that into the function's argument.
    written_as: ClassVar[Any] = None
    described_as: ClassVar[str] = ""

    def names(self) -> tuple[str, ...]:
        """The other names under which users may give the parameter."""
        return self.aliases

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        """Turn the checked value into the argument that the function gets."""
        return value


class Parameter(Struct, frozen=True):
    name: str
    type: Any
    default: Any
    about: Param

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def shown_default(self) -> str:
        return json.dumps(self.default, default=str)

    @property
    def choices(self) -> tuple[Any, ...]:
        """The allowed values, where they are few."""
        single = get_args(self.type)[0] if get_origin(self.type) is list else self.type
        return (True, False) if single is bool else get_args(single) if get_origin(single) is Literal else ()

    @property
    def accepts(self) -> str:
        """What the parameter takes, in words."""
        if self.about.described_as:
            return self.about.described_as
        limits = ((sign, getattr(self.about, name)) for name, sign, _ in _BOUNDS)
        bounds = " and ".join(f"{sign} {limit}" for sign, limit in limits if limit is not None)
        return f"{_describe(self.type)} {bounds}".strip() + "".join(f", or {value}" for value in self.about.also)

    def check(self, value: Any, given_as: str) -> Any:
        """Return the value in the declared type, or raise."""
        try:
            return self._convert(value, self.type)
        except (ValueError, OverflowError):
            near = suggestion(value, map(str, self.choices)) if isinstance(value, str) else ""
            shown = json.dumps(value, default=str, ensure_ascii=False)[:80]
            raise ArgumentError(f'"{given_as}" takes {self.accepts}, not {shown}.{near}') from None

    def _convert(self, value: Any, wanted: Any) -> Any:
        if get_origin(wanted) is list:
            members = value if isinstance(value, list) else [value]
            return [self._convert(member, get_args(wanted)[0]) for member in members]
        if get_origin(wanted) is Literal:
            for choice in get_args(wanted):
                if choice == value or (isinstance(value, str) and str(choice).lower() == value.lower()):
                    return choice
        elif wanted is Any or (wanted in (str, str | int) and isinstance(value, wanted) and type(value) is not bool):
            return value
        elif wanted is bool and value in (0, 1):
            return bool(value)
        elif wanted in (int, float) and type(value) in (int, float) and math.isfinite(value):
            limits = ((holds, getattr(self.about, name)) for name, _, holds in _BOUNDS)
            allowed = value in self.about.also or all(limit is None or holds(value, limit) for holds, limit in limits)
            if allowed and (wanted is float or (value == int(value) and abs(value) < 2**63)):
                return wanted(value)
        raise ValueError(value)


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    """Read the parameters that follow the graph in a function's signature."""
    hints = get_type_hints(function, include_extras=True)
    found = []
    for name, declared in list(inspect.signature(function).parameters.items())[1:]:
        if name not in hints:
            raise ArgumentError(f'The parameter "{name}" of {function.__name__} needs a type annotation.')
        wanted, about = without_none(hints[name]), Param()
        if get_origin(wanted) is Annotated:
            wanted, *notes = get_args(wanted)
            about = next((note for note in reversed(notes) if isinstance(note, Param)), about)
        wanted = about.written_as or without_none(wanted)
        if not about.written_as and not _describe(wanted):
            raise ArgumentError(f'The parameter "{name}" of {function.__name__} has a type that UQL cannot give.')
        found.append(Parameter(name, wanted, declared.default, about))
    return found


def without_none(hint: Any) -> Any:
    if get_origin(hint) not in (Union, UnionType):
        return hint
    return reduce(operator.or_, (option for option in get_args(hint) if option is not NoneType))


def _describe(wanted: Any) -> str:
    if get_origin(wanted) is Literal:
        *first, last = (json.dumps(choice) for choice in get_args(wanted))
        return f"{', '.join(first)} or {last}" if first else last
    if get_origin(wanted) is list:
        member = _describe(get_args(wanted)[0])
        return member and f"one value or a list, each {member}"
    return "a value" if wanted is Any else _TYPE_WORDS.get(wanted, "")
