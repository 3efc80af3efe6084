"""The commands that change graphsets, schemas, properties and projections. Each method maps a database to a new one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from uql.executor.commands.arguments import arguments, kind_of_method, owners_named, schemas_named
from uql.executor.commits.database import Database, Graphset
from uql.executor.projections import with_projection, without_projection
from uql.planner.steps import Command, Invocation
from uql.values.source import Source
from uql_engine.errors import ArgumentError, Error, unknown_name
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import DEFAULT, Kind, Property
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import current_job

_FLAGS = {"lte": {"lte": True}, "ufe": {"lte": False}, "create": {"indexed": True}, "drop": {"indexed": False}}


def define(command: Command, database: Database, current: int, source: Source) -> Database:
    """`current` is the id of the graphset in use."""
    methods = command.methods
    if command.verb in ("alter", "truncate"):
        with source.blame(command.span):
            return (_alter if command.verb == "alter" else _truncate)(database, current, *methods)
    for method in methods:
        try:
            with source.blame(method.span):
                if method.name == "graph":
                    database = _GRAPHSET_METHODS[command.verb](database, method)
                elif current not in database.graphsets:
                    raise ArgumentError(f"{method.name}() has no graphset: this statement has dropped it.")
                elif method.name == "projection" and command.verb == "create":
                    database = database.with_graphset(with_projection(database.graphsets[current], method, source))
                elif method.name == "projection":
                    database = database.with_graphset(without_projection(database.graphsets[current], method))
                else:
                    database = database.with_graph(
                        current, _changed(command.verb, database.graphsets[current].graph, method)
                    )
        except Error as error:
            if not command.tries:
                raise
            current_job().messages.append(f"Skipped: {error.message}")
    return database


def _changed(verb: str, graph: Graph, method: Invocation) -> Graph:
    elements = graph.elements(kind_of_method(method))
    if method.name.endswith("schema") and verb == "create":
        name, description = arguments(method, '"name"', '"description"?')
        return graph.with_elements(elements.with_schema(name, description or ""))
    if method.name.endswith("schema"):
        name = _unprotected(arguments(method, "@schema")[0] or DEFAULT, "schema")
        graph = _emptied(graph, elements.kind, name)
        return graph.with_elements(graph.elements(elements.kind).without_schema(name))
    if method.name.endswith("property") and verb == "create":
        owner, name, type_name, description = arguments(method, "@schema", '"name"', '"type"?', '"description"?')
        for schema in schemas_named(elements, owner):
            elements = elements.with_property(
                schema.name, Property(name, (type_name or "string").lower(), description or "")
            )
        return graph.with_elements(elements)
    is_dropped = method.name.endswith("property") and verb == "drop"
    return graph.with_elements(_with_properties(elements, method, None if is_dropped else _FLAGS[verb]))


def _with_properties(elements: Elements, method: Invocation, changes: dict[str, Any] | None) -> Elements:
    """Change the properties that a method names or, with None, drop them."""
    (named,) = arguments(method, "@schema.property")
    for schema in owners_named(elements, named):
        changed = None if changes is None else replace(schema.properties[named.property], **changes)
        elements = elements.with_changed_property(schema.name, named.property, changed)
    return elements


def _alter(database: Database, current: int, *methods: Invocation) -> Database:
    if [method.name == "set" for method in methods] != [False, True]:
        raise ArgumentError(
            "alter() takes one graph, schema or property, and then .set({name: ..., description: ...})."
        )
    target, (changes,) = methods[0], arguments(methods[1], "{name, description}")
    for key, value in changes.items():
        if key not in ("name", "description"):
            raise unknown_name("key", key, ("name", "description"), "set() here has")
        if not isinstance(value, str):
            raise ArgumentError(f'"{key}" takes text.')
    if target.name == "graph":
        graphset = database.named(_unprotected(arguments(target, '"name"')[0], "graphset"))
        return database.with_graphset(replace(graphset, **changes))
    graph = database.graphsets[current].graph
    elements = graph.elements(kind_of_method(target))
    if target.name.endswith("property"):
        return database.with_graph(current, graph.with_elements(_with_properties(elements, target, changes)))
    name = _unprotected(arguments(target, "@schema")[0] or DEFAULT, "schema")
    return database.with_graph(
        current, graph.with_elements(elements.with_changed_schema(name, replace(elements.schema(name), **changes)))
    )


def _truncate(database: Database, current: int, *methods: Invocation) -> Database:
    if methods[0].name != "graph" or any(method.name == "graph" for method in methods[1:]):
        raise ArgumentError('truncate() starts with one .graph("name").')
    graphset = database.named(arguments(methods[0], '"name"')[0])
    graph = graphset.graph if methods[1:] else _emptied(graphset.graph, "node", None)
    for method in methods[1:]:
        graph = _emptied(graph, kind_of_method(method), arguments(method, "@schema")[0])
    return database.with_graph(graphset.id, graph)


def _emptied(graph: Graph, kind: Kind, schema: str | None) -> Graph:
    elements = graph.elements(kind)
    members = np.concatenate([elements.members(each) for each in schemas_named(elements, schema)])
    return graph.without_nodes(members) if kind == "node" else graph.without_edges(members)


def _unprotected(name: str, what: str) -> str:
    if name == DEFAULT:
        raise ArgumentError(f'The {what} "{DEFAULT}" is protected: it cannot be altered or dropped.')
    return name


def _create_graphset(database: Database, method: Invocation) -> Database:
    name, description = arguments(method, '"name"', '"description"?')
    return database.with_graphset(Graphset(database.next_id, name, description or ""))


def _named(database: Database, method: Invocation) -> Graphset:
    return database.named(arguments(method, '"name"')[0])


def _drop_graphset(database: Database, method: Invocation) -> Database:
    _unprotected(_named(database, method).name, "graphset")
    return database.without(_named(database, method))


def _compact(database: Database, method: Invocation) -> Database:
    graphset = _named(database, method)
    return database.with_graph(graphset.id, graphset.graph.compacted())


def _require_graphset(database: Database, method: Invocation) -> Database:
    _named(database, method)
    return database


_GRAPHSET_METHODS: dict[str, Callable[[Database, Invocation], Database]] = {
    "create": _create_graphset,
    "drop": _drop_graphset,
    "compact": _compact,
    "mount": _require_graphset,
    "unmount": _require_graphset,
}
