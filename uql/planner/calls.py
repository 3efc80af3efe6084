"""Binds calls of functions and aggregates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from uql.planner import holdings
from uql.planner.scope import Planning
from uql.planner.steps import Measure
from uql.planner.syntax import unprojected, without_dedup
from uql.values import operators
from uql.values.aggregates import AGGREGATES
from uql.values.functions import FUNCTIONS
from uql.values.terms import NOW, Apply, Parameter, Term
from uql_engine.errors import Error, unknown_name
from uql_grammar import ast

if TYPE_CHECKING:
    from uql.planner.expressions import Binder

_SPECIAL_FUNCTIONS = ("dedup", "now", "reduce", "table")


def function_names() -> list[str]:
    return sorted([*(function.name for function in FUNCTIONS.values()), *AGGREGATES, *_SPECIAL_FUNCTIONS])


def bind_call(binder: Binder, node: ast.Call) -> Term:
    name, planning = node.name, binder.planning
    if name in AGGREGATES:
        return _aggregate(binder, node)
    if node.distinct or name in ("dedup", "distinct"):
        advice = "dedup(x) works as a whole item of with or return, distinct before all items, and both in an aggregate"
        raise _misuse(planning, node, advice)
    if name == "table":
        return _table(binder, node)
    if name == "now":
        _check_arity(planning, node, 0, 0)
        return Parameter(node.span, NOW)
    if name == "reduce":
        raise _misuse(planning, node, "write reduce(total = start, x in list | expression)")
    if name not in FUNCTIONS:
        raise planning.error(node.word, unknown_name("function", node.word.text, function_names()))
    function = FUNCTIONS[name]
    most = len(function.takes)
    _check_arity(planning, node, most - function.optional, None if function.variadic else most)
    arguments = tuple(map(binder.bind, node.arguments))
    return Apply(node.span, function, arguments, holds=holdings.of_call(name, arguments))


def _table(binder: Binder, node: ast.Call) -> Term:
    columns = tuple(map(unprojected, node.arguments))
    keys = tuple(binder.planning.source.text(column.span) for column in columns)
    if not keys or len(set(keys)) < len(keys):
        raise _misuse(binder.planning, node, "give one or more different columns")
    return Apply(node.span, operators.object_with(keys), tuple(map(binder.bind, columns)))


def _aggregate(binder: Binder, node: ast.Call) -> Term:
    planning = binder.planning
    if binder.measures is None:
        raise _misuse(planning, node, "an aggregate works only in with and return, and not inside another")
    _check_arity(planning, node, 1, 1)
    argument, distinct = without_dedup(node.arguments[0])
    argument = unprojected(argument) if node.name == "collect" else argument
    value = replace(binder, measures=None, repeated={}).bind(argument)
    if value.slots & binder.folded:
        raise _misuse(planning, node, "an aggregate cannot read the names that reduce() defines")
    slot = planning.slot(node.span, holdings.of_call(node.name, (value,)))
    binder.measures.append(Measure(slot.name, node.name, value, distinct or node.distinct, node.span))
    return slot


def _check_arity(planning: Planning, node: ast.Call, least: int, most: int | None) -> None:
    given = len(node.arguments)
    if given < least or (most is not None and given > most):
        wanted = f"{least} or more" if most is None else str(least) if least == most else f"{least} or {most}"
        noun = "argument" if wanted == "1" else "arguments"
        raise _misuse(planning, node, f"{node.word.text}() takes {wanted} {noun}, not {given}")


def _misuse(planning: Planning, node: ast.Call, cause: str) -> Error:
    return planning.error(node, f"In {planning.source.quote(node.span)}: {cause}.")
