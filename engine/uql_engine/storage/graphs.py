"""A snapshot as a flat mapping of keys to the values that a store keeps, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from uql_engine.graph.elements import Elements
from uql_engine.graph.ids import NodeIds
from uql_engine.graph.schema import Kind, Property, Schema
from uql_engine.graph.snapshot import Graph
from uql_engine.storage.pieces import Key
from uql_engine.storage.stored_topology import restore_topology, topology_values


def graph_values(graph: Graph, *, with_adjacency: bool = False) -> dict[Key, Any]:
    """`with_adjacency` adds the adjacency lists that searches have built. Those already stored stay in any case."""
    values: dict[Key, Any] = {
        ("node", "_id"): graph.ids.column,
        ("node", "placeholders"): graph.placeholders,
        ("edge", "sources"): graph.sources,
        ("edge", "targets"): graph.targets,
    }
    for elements in (graph.nodes, graph.edges):
        kind = elements.kind
        values[kind, "schemas"] = elements.schemas
        values[kind, "codes"] = elements.codes
        values[kind, "deleted"] = elements.deleted
        # While the highest `_uuid` keeps step with the size, an insert leaves this value as it is.
        values[kind, "uuids"] = {"ascend": elements.uuids_ascend, "above_size": elements.highest_uuid - elements.size}
        if elements.uuid_column is not None:
            values[kind, "_uuid"] = elements.uuid_column
        values.update(((kind, "property", *key), column) for key, column in elements.columns.items())
    return values | topology_values(graph, with_new=with_adjacency)


def graph_of(values: Mapping[Key, Any]) -> Graph:
    graph = Graph(
        _elements("node", values),
        _elements("edge", values),
        NodeIds(values["node", "_id"]),
        values["edge", "sources"],
        values["edge", "targets"],
        values["node", "placeholders"],
    )
    restore_topology(graph, values)
    return graph


def _elements(kind: Kind, values: Mapping[Key, Any]) -> Elements:
    """Serials tell elements apart within one process only, so they start afresh."""
    schemas = {name: _schema(**fields) for name, fields in values[kind, "schemas"].items()}
    columns = [(schema.code, name) for schema in schemas.values() for name in schema.properties]
    codes, uuids = values[kind, "codes"], values[kind, "uuids"]
    return Elements(
        kind,
        schemas,
        codes,
        {key: values[kind, "property", *key] for key in columns},
        values.get((kind, "_uuid")),
        uuids_ascend=uuids["ascend"],
        highest_uuid=len(codes) + uuids["above_size"],
        deleted=values[kind, "deleted"],
        next_serial=len(codes),
    )


def _schema(properties: Mapping[str, Any], **fields: Any) -> Schema:
    return Schema(properties={name: Property(**each) for name, each in properties.items()}, **fields)
