"""A graph's schemas and properties as JSON text, for what its rows cannot say: descriptions, and what is empty."""

from __future__ import annotations

import json
from typing import Any

from msgspec.structs import asdict, replace

from uql_engine.errors import ArgumentError, FileError, UnknownNameError
from uql_engine.graph.elements import Elements
from uql_engine.graph.schema import Property
from uql_engine.graph.snapshot import Graph


def definitions_of(graph: Graph) -> str:
    schemas = [
        [side.kind, schema.name, schema.description, schema.directed, list(map(asdict, schema.properties.values()))]
        for side in (graph.nodes, graph.edges)
        for schema in side.schemas.values()
    ]
    return json.dumps(schemas)


def with_definitions(graph: Graph, text: str, origin: str) -> Graph:
    """Add the schemas, properties and descriptions that the graph lacks. What it has already stays as it is."""
    try:
        for schema in json.loads(text):
            match schema:
                case ["node" | "edge" as kind, str(name), str(description), bool(directed), list(properties)]:
                    elements = _with_schema(graph.elements(kind), name, description, directed=directed)
                    for declared in map(_property, properties):
                        elements = _with_property(elements, name, declared)
                    graph = graph.with_elements(elements)
                case _:
                    raise ValueError(schema)
    except (ValueError, TypeError, RecursionError, ArgumentError, UnknownNameError):
        raise FileError(
            f"{origin}: the list of schemas in its <desc> is damaged. Without it, the file loads."
        ) from None
    return graph


def _property(given: Any) -> Property:
    match given:
        case {"name": str(name), "type": str(), "description": str(description), "lte": bool(), "indexed": bool()}:
            (name + description).encode()  # JSON can spell half of a surrogate pair
            return Property(**given)
    raise ValueError(given)


def _with_schema(elements: Elements, name: str, description: str, *, directed: bool) -> Elements:
    (name + description).encode()
    if name not in elements.schemas:
        return elements.with_schema(name, description, directed=directed)
    schema = elements.schema(name)
    return elements.with_changed_schema(name, replace(schema, description=schema.description or description))


def _with_property(elements: Elements, schema: str, declared: Property) -> Elements:
    present = elements.schema(schema).properties.get(declared.name)
    if present is None:
        return elements.with_property(schema, declared)
    is_bare = present == Property(declared.name, declared.type)
    return elements.with_changed_property(schema, declared.name, declared) if is_bare else elements
