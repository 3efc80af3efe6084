"""`@dataclass` at a tenth of the cost to declare.

The standard decorator compiles up to six methods for each class, which would be most of the time that importing uql
takes. Here it only collects the fields, so `field`, `fields` and `replace` work as ever. `__init__` is compiled when
it is first needed, and the other methods need no compiling.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, field, fields
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")
_FROM_FACTORY = object()


@overload
def dataclass(cls: type[T], /) -> type[T]: ...
@overload
def dataclass(*, frozen: bool = False, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field,))
def dataclass(cls: Any = None, /, *, frozen: bool = False, eq: bool = True, kw_only: bool = False) -> Any:
    """A class and its bases must use the same decorator, this or the standard one."""
    if cls is None:
        return partial(dataclass, frozen=frozen, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or it would be made from the signature
    dataclasses.dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
    methods: dict[str, Any] = {"__init__": _PendingInit(cls, frozen), "__repr__": _repr}
    if eq:
        methods |= _comparisons(cls, frozen)
    if frozen:
        methods |= {name: _guarded(cls, name) for name in ("__setattr__", "__delattr__")}
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


class _PendingInit:
    def __init__(self, cls: Any, frozen: bool) -> None:
        self._cls, self._frozen = cls, frozen

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        self._cls.__init__ = init = _compiled_init(self._cls, self._frozen)
        return init.__get__(instance, owner)


def _compiled_init(cls: Any, frozen: bool) -> Any:
    scope: dict[str, Any] = {"__name__": cls.__module__, "_set": object.__setattr__, "_FROM_FACTORY": _FROM_FACTORY}
    positional, named, lines = ["self"], list[str](), []
    for each in fields(cls):
        name = parameter = value = each.name
        default = f"_default_{name}"
        if each.default_factory is not MISSING:
            scope[default], parameter = each.default_factory, f"{name}=_FROM_FACTORY"
            value = f"{default}() if {name} is _FROM_FACTORY else {name}" if each.init else f"{default}()"
        elif not each.init:  # the class holds its default
            continue
        elif each.default is not MISSING:
            scope[default], parameter = each.default, f"{name}={default}"
        if each.init:
            (named if each.kw_only else positional).append(parameter)
        lines.append(f"_set(self, {name!r}, {value})" if frozen else f"self.{name} = {value}")
    lines.append("self.__post_init__()" if hasattr(cls, "__post_init__") else "pass")
    parameters = [*positional, "*", *named] if named else positional
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(lines)}", scope)
    init = scope["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {each.name: each.type for each in fields(cls) if each.init} | {"return": None}
    return init


def _comparisons(cls: Any, frozen: bool) -> dict[str, Any]:
    key = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))

    def equals(self: object, other: object) -> Any:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": (lambda self: hash(key(self))) if frozen else None}


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _guarded(cls: Any, method: str) -> Callable[..., None]:
    def change(self: object, name: str, *value: object) -> None:
        if type(self) is cls or name in cls.__dataclass_fields__:
            raise FrozenInstanceError(f"cannot change the field {name!r}")
        getattr(object, method)(self, name, *value)  # a plain subclass may have attributes of its own

    return change
