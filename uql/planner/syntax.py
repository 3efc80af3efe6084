"""Reads the shapes of the syntax tree that several parts of the planner look for."""

from __future__ import annotations

from typing import Any

from uql_grammar import ast

NOT_LITERAL: Any = object()


def unprojected(node: ast.Node) -> ast.Node:
    while isinstance(node, ast.Projection):
        node = node.target
    return node


def without_dedup(node: ast.Node) -> tuple[ast.Node, bool]:
    if isinstance(node, ast.Call) and node.name == "dedup" and len(node.arguments) == 1:
        return node.arguments[0], True
    return node, False


def literal_value(node: ast.Node) -> Any:
    """Return the value of a literal, or of a list or object of them; else NOT_LITERAL."""
    if isinstance(node, ast.Literal):
        return node.value
    if not isinstance(node, ast.List | ast.Object):
        return NOT_LITERAL
    values = []
    for member in node.members if isinstance(node, ast.List) else (entry.value for entry in node.entries):
        if (value := literal_value(member)) is NOT_LITERAL:
            return NOT_LITERAL
        values.append(value)
    if isinstance(node, ast.List):
        return values
    return {entry.key.text: value for entry, value in zip(node.entries, values, strict=True)}
