"""Checks the arguments of a command's methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from uql.planner.steps import Invocation, SchemaName
from uql_engine.errors import ArgumentError
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import Kind, Schema

_CHECKS: dict[str, Callable[[Any], bool]] = {
    '"': lambda value: isinstance(value, str),
    "{": lambda value: isinstance(value, dict),
    "@": lambda value: isinstance(value, str) or (isinstance(value, SchemaName) and value.property is None),
    ".": lambda value: isinstance(value, SchemaName) and value.property is not None,
}


def arguments(method: Invocation, *forms: str) -> list[Any]:
    """Match the arguments to forms such as `@schema`, `@schema.property`, `"name"` and `{options}?`.

    Those that are missing come back as None, and a schema as its name (None for `@*`).
    """
    given = method.arguments
    checks = (_CHECKS["." if "." in form else form[0]] for form in forms)
    required = sum(not form.endswith("?") for form in forms)
    if not required <= len(given) <= len(forms) or not all(
        check(value) for check, value in zip(checks, given, strict=False)
    ):
        raise ArgumentError(f"Write {method.name}({', '.join(forms)}).")
    values = [
        _schema_name(value) if form.rstrip("?") == "@schema" else value
        for form, value in zip(forms, given, strict=False)
    ]
    return values + [None] * (len(forms) - len(given))


def _schema_name(value: SchemaName | str) -> str | None:
    return value.schema if isinstance(value, SchemaName) else None if value == "*" else value


def kind_of_method(method: Invocation) -> Kind:
    return "node" if method.name.startswith("node") else "edge"


def schemas_named(elements: Elements, name: str | None) -> list[Schema]:
    return list(elements.schemas.values()) if name is None else [elements.schema(name)]


def owners_named(elements: Elements, named: SchemaName) -> list[Schema]:
    """Return the schemas that `@s.p` or `@*.p` means."""
    assert named.property is not None
    if named.schema is None:
        return elements.owners(named.property)
    elements.schema(named.schema).property(named.property)
    return [elements.schema(named.schema)]
