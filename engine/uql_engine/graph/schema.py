"""Schemas, their properties, and the types that a property can have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import polars as pl
from msgspec import Struct, field

from uql_engine.errors import ArgumentError, unknown_name

Kind = Literal["node", "edge"]

DEFAULT = "default"
TIME = pl.Datetime("us")
SYSTEM_PROPERTIES: dict[Kind, tuple[str, ...]] = {
    "node": ("_id", "_uuid"),
    "edge": ("_uuid", "_from", "_to", "_from_uuid", "_to_uuid"),
}
PROTECTED_NAMES = frozenset({*SYSTEM_PROPERTIES["node"], *SYSTEM_PROPERTIES["edge"], "this", "prev_n", "prev_e"})
LONGEST_NAME = 64

SCALAR_TYPES: dict[str, pl.DataType] = {
    "int64": pl.Int64(),
    "int32": pl.Int32(),
    "uint32": pl.UInt32(),
    "uint64": pl.UInt64(),
    "double": pl.Float64(),
    "float": pl.Float32(),
    "string": pl.String(),
    "text": pl.String(),
    "bool": pl.Boolean(),
    "datetime": TIME,
    "timestamp": TIME,
}


def dtype_of(type_name: str) -> pl.DataType:
    """Return how a property type, such as `int32` or `double[]`, is stored."""
    scalar = type_name.removesuffix("[]")
    if scalar not in SCALAR_TYPES:
        raise unknown_name("property type", type_name, SCALAR_TYPES)
    return SCALAR_TYPES[scalar] if scalar == type_name else pl.List(SCALAR_TYPES[scalar])


def type_name_of(dtype: pl.DataType) -> str | None:
    """Return the property type that is stored as `dtype`, if there is one."""
    if isinstance(dtype, pl.List):
        return next((f"{name}[]" for name, stored in SCALAR_TYPES.items() if stored == dtype.inner), None)
    return next((name for name, stored in SCALAR_TYPES.items() if stored == dtype), None)


def check_name(name: str, what: str) -> None:
    """Refuse a name that cannot be given to a schema, property or alias."""
    if name in PROTECTED_NAMES or (name == "_schema" and what == "property"):
        raise ArgumentError(f'"{name}" is a protected name, so no {what} can have it.')
    if not 1 <= len(name) <= LONGEST_NAME or name.startswith("~") or "\0" in name:
        raise ArgumentError(
            f'The {what} name "{name}" is not allowed: a name has 1 to {LONGEST_NAME} characters and no leading "~".'
        )


class Property(Struct, frozen=True):
    name: str
    type: str
    description: str = ""
    lte: bool = False
    indexed: bool = False


class Schema(Struct, frozen=True):
    """`code` marks the schema's elements, and survives renaming."""

    name: str
    code: int
    description: str = ""
    properties: Mapping[str, Property] = field(default_factory=dict)
    directed: bool = True

    def property(self, name: str) -> Property:
        if name not in self.properties:
            raise unknown_name("property", name, self.properties, f"@{self.name} has")
        return self.properties[name]
