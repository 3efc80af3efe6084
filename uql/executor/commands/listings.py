"""`show()`: what the database holds, as rows of plain values."""

from __future__ import annotations

from typing import Any

from uql.executor.commands.arguments import arguments, kind_of_method, schemas_named
from uql.executor.commits.database import Database, Graphset
from uql.executor.projections import projection_rows
from uql.planner.steps import Invocation
from uql_engine.catalog.declaration import Algorithm
from uql_engine.catalog.parameters import Parameter
from uql_engine.catalog.registry import Registry
from uql_engine.graph.elements import Elements

Rows = list[dict[str, Any]]


def listing(method: Invocation, database: Database, graphset: Graphset, registry: Registry) -> dict[str, Rows]:
    graph = graphset.graph
    if method.name == "projection":
        return {"_projection": projection_rows(graphset, method)}
    if method.name == "graph":
        return {"_graph": _graphsets(database, *arguments(method, '"name"?'))}
    if method.name == "algo":
        (name,) = arguments(method, '"name"?')
        return {"_algoList": [_algorithm(each) for each in (registry.all() if name is None else [registry.get(name)])]}
    (schema,) = arguments(method, "@schema?")
    sides = [graph.elements(kind_of_method(method))] if "_" in method.name else [graph.nodes, graph.edges]
    what = method.name.split("_")[-1]
    if len(sides) > 1 and any(schema in side.schemas for side in sides):
        sides = [side for side in sides if schema in side.schemas]
    return {f"_{side.kind}{what.title()}": _LISTS[what](side, schema) for side in sides}


def _graphsets(database: Database, name: str | None) -> Rows:
    return [
        {
            "id": each.id,
            "name": each.name,
            "totalNodes": each.graph.nodes.count,
            "totalEdges": each.graph.edges.count,
            "description": each.description,
            "status": "mounted",
        }
        for each in (database.graphsets.values() if name is None else [database.named(name)])
    ]


def _schemas(elements: Elements, name: str | None) -> Rows:
    return [
        {
            "name": schema.name,
            "description": schema.description,
            f"total{elements.kind.title()}s": len(elements.members(schema)),
            **({"directed": schema.directed} if elements.kind == "edge" else {}),
            "properties": [
                {"name": p.name, "type": p.type, "description": p.description} for p in schema.properties.values()
            ],
        }
        for schema in schemas_named(elements, name)
    ]


def _properties(elements: Elements, name: str | None) -> Rows:
    return [
        {"name": each.name, "type": each.type, "schema": schema.name, "description": each.description, "lte": each.lte}
        for schema in schemas_named(elements, name)
        for each in schema.properties.values()
    ]


def _indexes(elements: Elements, name: str | None) -> Rows:
    return [
        {"name": each.name, "schema": schema.name, "status": "done"}
        for schema in schemas_named(elements, name)
        for each in schema.properties.values()
        if each.indexed
    ]


def _algorithm(algorithm: Algorithm) -> dict[str, Any]:
    parameters = {name: _parameter(each) for name, each in algorithm.parameters.items()}
    return {"name": algorithm.name, "param": parameters, "detail": algorithm.summary}


def _parameter(parameter: Parameter) -> str:
    default = (
        ""
        if parameter.default is None
        else "; required"
        if parameter.required
        else f"; default {parameter.shown_default}"
    )
    return parameter.accepts + default


_LISTS = {"schema": _schemas, "property": _properties, "index": _indexes}
