"""Reads chains such as `find().nodes(F).limit(3)`, and knows which methods each may have."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from uql.planner.expressions import Binder
from uql.planner.scope import Planning
from uql.planner.stages import NO_LIMIT
from uql_engine.errors import unknown_name
from uql_grammar import ast


def _twins(*names: str) -> tuple[str, ...]:
    return tuple(f"{kind}_{name}" for name in names for kind in ("node", "edge"))


_TEMPLATE = ("n", "e", "re", "le", "nf", "limit")
_SEARCH = ("src", "depth", "node_filter", "edge_filter", "direction", "limit")
_PATHS = (*_SEARCH, "dest", "no_circle", "path_ascend", "path_descend", "shortest")
_DEFINED = ("graph", *_twins("schema", "property", "index"), "projection")
PROJECTION_MODIFIERS = (*_twins("filter"), "from")

COMMANDS: dict[str, tuple[str, ...]] = {
    "create": (*_DEFINED, *PROJECTION_MODIFIERS),
    "drop": _DEFINED,
    "alter": ("graph", *_twins("schema", "property"), "set"),
    "truncate": ("graph", "nodes", "edges"),
    "show": (*_DEFINED, "schema", "property", "index", "algo", "task"),
    "lte": _twins("property"),
    "ufe": _twins("property"),
    "compact": ("graph",),
    "mount": ("graph",),
    "unmount": ("graph",),
    "stop": ("task",),
    "clear": ("task",),
    "load": ("into", "nodes", "edges", "graph"),
    "algo_dv": ("params", "id"),
    "export": ("nodes", "edges", "graph"),
}
METHODS: dict[str, tuple[str, ...]] = {
    "algo": ("params", "node_filter", "edge_filter", "stream", "stats", "write"),
    "find": ("nodes", "edges", "limit"),
    "n": (*_TEMPLATE, "no_circle"),
    "subgraph": (),
    "ab": _PATHS,
    "autonet": _PATHS,
    "khop": (*_SEARCH, *_TEMPLATE[:-1]),
    "spread": _SEARCH,
    "insert": ("overwrite", "into", "nodes", "edges"),
    "upsert": ("into", "nodes", "edges"),
    "update": ("nodes", "edges", "set", "limit"),
    "delete": ("nodes", "edges", "limit"),
    **COMMANDS,
}
_TAKE_ARGUMENTS = ("algo", "algo_dv", "n", "subgraph")
_REPEATABLE = (*_TEMPLATE[:-1], "path_ascend", "path_descend")
_RANGED = ("e", "re", "le", "nf")


class Link(NamedTuple):
    """One call of a chain, and the `[...]` after it."""

    call: ast.Call
    length: ast.Node | None = None


class Chain(Struct, frozen=True):
    planning: Planning
    node: ast.Node
    links: tuple[Link, ...]

    @property
    def head(self) -> ast.Call:
        return self.links[0].call

    def all(self, *names: str) -> list[ast.Call]:
        return [link.call for link in self.links[1:] if link.call.name in names]

    def get(self, *names: str) -> ast.Call | None:
        """Return the one of these methods that the chain has, if any."""
        found = self.all(*names)
        if len(found) > 1:
            raise self.planning.error(found[1], f"{self.head.name}() takes only one of {_listed(names)}.")
        return found[0] if found else None

    def need(self, *names: str) -> ast.Call:
        found = self.get(*names)
        if found is None:
            raise self.planning.error(self.node, f"{self.head.name}() needs {_listed(names)}.")
        return found

    def argument(self, call: ast.Call | None) -> ast.Node | None:
        """Return the argument of a method that takes at most one."""
        if call is not None and (len(call.arguments) > 1 or call.distinct):
            raise self.planning.error(call, f"{call.name}() takes one argument. Put several values in a list.")
        return call.arguments[0] if call is not None and call.arguments else None

    def required(self, call: ast.Call) -> ast.Node:
        argument = self.argument(call)
        if argument is None:
            raise self.planning.error(call, f"{call.name}() needs an argument.")
        return argument

    def flag(self, name: str) -> bool:
        if (call := self.get(name)) and call.arguments:
            raise self.planning.error(call, f"{name}() takes no argument.")
        return call is not None

    def limit(self, binder: Binder) -> int:
        call = self.get("limit")
        return NO_LIMIT if call is None else binder.count(self.required(call), "limit()", NO_LIMIT)


def _listed(names: tuple[str, ...]) -> str:
    return " or ".join(f".{name}()" for name in names)


def links_of(node: ast.Node) -> tuple[Link, ...]:
    """Flatten a chain; anything else gives no links."""
    links: list[Link] = []
    while True:
        length = None
        if isinstance(node, ast.Subscript):
            length, node = node.index, node.target
        if isinstance(node, ast.Call):
            return (Link(node, length), *reversed(links))
        if not isinstance(node, ast.Method):
            return ()
        links.append(Link(node.call, length))
        node = node.target


def chain_of(planning: Planning, node: ast.Node) -> Chain:
    """Flatten a chain and check the names of its methods."""
    links = links_of(node)
    if not links:
        raise planning.error(node, "A chain of methods is needed here, with at most one [...] after each.")
    head = links[0].call
    if head.name not in METHODS:
        raise planning.error(head.word, unknown_name("statement or clause", head.word.text, METHODS))
    if head.arguments and head.name not in _TAKE_ARGUMENTS:
        raise planning.error(
            head, f"{head.name}() takes no argument; its methods do: {_listed(METHODS[head.name][:3])}."
        )
    seen = set()
    for index, (call, length) in enumerate(links):
        if index and call.name not in METHODS[head.name]:
            raise planning.error(
                call.word, unknown_name("method", call.word.text, METHODS[head.name], f"{head.name}() has")
            )
        if length is not None and call.name not in _RANGED:
            raise planning.error(length, f"A length in [...] follows an edge step, not {call.name}().")
        if call.name in seen and call.name not in _REPEATABLE and head.name not in COMMANDS:
            raise planning.error(call, f".{call.name}() is given twice.")
        seen.add(call.name)
    return Chain(planning, node, links)
