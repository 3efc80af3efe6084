"""The options of `load` and `export`, and the checks of what users give for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_type_hints

from msgspec import Struct

from uql_engine.catalog.parameters import Param, Parameter, without_none
from uql_engine.errors import ArgumentError, unknown_name
from uql_engine.formats.dates import check_date_format
from uql_engine.graph.schema import dtype_of

T = TypeVar("T")
ColumnName = str | int  # a name, or a position from 1

_OTHER_NAMES = {
    "sep": "separator",
    "delimiter": "separator",
    "source": "src",
    "from": "src",
    "target": "dst",
    "to": "dst",
    "names": "columns",
    "has_header": "header",
    "null_values": "null",
    "skip_rows": "skip",
}


class LoadOptions(Struct, frozen=True):
    """None means "work it out from the source". docs/loading.md describes each option."""

    src: ColumnName | None = None
    dst: ColumnName | None = None
    id: ColumnName | None = None
    ids: list[Any] | None = None
    label: ColumnName | None = None
    ignore: list[ColumnName] | None = None
    columns: list[str] | None = None
    types: Any = None
    null: list[str] | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    format: str | None = None
    header: bool | None = None
    separator: str | None = None
    comment: str | None = None
    skip: int | None = None
    encoding: str | None = None
    sheet: ColumnName | None = None
    raw: bool = False
    directed: bool | None = None
    dedup: Literal["first", "sum"] | None = None
    create_nodes: bool = True
    upsert: bool = False
    on_error: Literal["fail", "skip"] = "fail"

    def __post_init__(self) -> None:
        if self.separator is not None and not _is_separator(self.separator):
            raise ArgumentError(f'"separator" takes one character such as ";" or "\\t", not "{self.separator}".')
        if self.date_format is not None:
            check_date_format(self.date_format)
        if self.types is None:
            return
        if not isinstance(self.types, Mapping) or not all(isinstance(name, str) for name in self.types.values()):
            raise ArgumentError('"types" takes an object of column names and type names, such as {zip: "string"}.')
        for name in self.types.values():
            dtype_of(name)


class ExportOptions(Struct, frozen=True):
    schema: str | None = None
    header: bool = True
    raw: bool = False
    overwrite: bool = False


def checked(kind: Callable[..., T], given: Mapping[str, Any], call: str, unused: tuple[str, ...] = ()) -> T:
    """Build options from what the user wrote. `unused` names those that mean nothing to this call."""
    parameters = {name: parameter for name, parameter in _parameters(kind).items() if name not in unused}
    values = {}
    for written, value in given.items():
        name = _OTHER_NAMES.get(written, written)
        if name not in parameters:
            raise unknown_name("option", written, parameters, f"{call} has")
        if name == "dedup" and isinstance(value, bool):
            value = "first" if value else None
        if name == "header" and isinstance(value, int) and not isinstance(value, bool):  # in pandas, 0 means true
            raise ArgumentError(f'"{written}" takes true or false, not {value}.')
        if value is not None:
            listed = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else value
            values[name] = parameters[name].check(listed, written)
    return kind(**values)


@cache
def _parameters(kind: type) -> dict[str, Parameter]:
    parameters = {}
    for name, hint in get_type_hints(kind).items():
        wanted = without_none(hint)
        about = _ColumnParam() if wanted in (ColumnName, list[ColumnName]) else Param(ge=0 if wanted is int else None)
        parameters[name] = Parameter(name, wanted, None, about)
    return parameters


class _ColumnParam(Param):
    described_as = "a name, or a position from 1"


def _is_separator(text: str) -> bool:
    return len(text) == 1 and text.isascii() and not text.isalnum() and text not in '"\r\n'
