"""Plans the statements that stand alone, such as `create()` and `load()`."""

from __future__ import annotations

from typing import Any

from uql.planner.chains import COMMANDS, PROJECTION_MODIFIERS, Chain
from uql.planner.expressions import Binder
from uql.planner.patterns import written
from uql.planner.steps import Command, Invocation, SchemaName, WrittenFilter
from uql_grammar import ast


def plan_command(binder: Binder, chain: Chain, *, tries: bool) -> Command:
    verb = chain.head.name
    methods: list[Invocation] = []
    for call in _calls(chain):
        method = Invocation(call.name, _arguments(binder, chain, call), call.span)
        if verb != "create" or call.name not in PROJECTION_MODIFIERS:
            methods.append(method)
        elif not methods or methods[-1].name != "projection":
            raise binder.planning.error(call, f'.{call.name}() follows .projection("name").')
        elif any(earlier.name == call.name for earlier in methods[-1].modifiers):
            raise binder.planning.error(call, f".{call.name}() is given twice.")
        else:
            methods[-1] = methods[-1]._replace(modifiers=(*methods[-1].modifiers, method))
    return Command(chain.node.span, verb, tuple(methods), tries)


def _calls(chain: Chain) -> list[ast.Call]:
    if chain.head.name != "algo_dv":
        return [link.call for link in chain.links[1:]] or [chain.need(*COMMANDS[chain.head.name])]
    calls = [chain.head, chain.need("id")]
    for call in calls:
        chain.required(call)
    return [*calls, *filter(None, [chain.get("params")])]


def _arguments(binder: Binder, chain: Chain, call: ast.Call) -> tuple[Any, ...]:
    if not call.name.endswith("_filter"):
        return tuple(_argument(binder, node) for node in call.arguments)
    node = written(chain, call, may_alias=False).filter
    if node is None:
        return ()
    parameters = {part.name: binder.constant(part) for part in node.walk() if isinstance(part, ast.Parameter)}
    return (WrittenFilter(node, parameters),)


def _argument(binder: Binder, node: ast.Node) -> Any:
    """A command takes schemas, properties and bare words (such as a type) as well as values."""
    if isinstance(node, ast.Schema):
        return SchemaName(node.name)
    if isinstance(node, ast.Member) and isinstance(node.target, ast.Schema) and node.name:
        return SchemaName(node.target.name, node.name.text)
    return node.text if isinstance(node, ast.Name) else binder.constant(node)
