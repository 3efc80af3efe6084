"""Loads text as a file, and shows a graph as plain Python values."""

import pytest

from uql_engine.errors import Error
from uql_engine.formats.exporting import to_frame
from uql_engine.formats.loading import load_edges, load_nodes
from uql_engine.graph.snapshot import Graph


def write(content, name="data.csv"):
    """Tests run in an empty folder of their own."""
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def edges_from(content, name="data.csv", graph=None, schema="default", **options):
    return load_edges(graph or Graph(), write(content, name), schema, options)


def nodes_from(content, name="data.csv", graph=None, schema="default", **options):
    return load_nodes(graph or Graph(), write(content, name), schema, options)


def edge_rows(graph):
    """Each edge as (start, end, *properties)."""
    return to_frame(graph, "edge").drop("_uuid", "_schema", "_directed", strict=False).rows()


def node_rows(graph):
    return to_frame(graph, "node").drop("_uuid", "_schema").rows()


def types(elements, schema="default"):
    return {name: declared.type for name, declared in elements.schema(schema).properties.items()}


def everything(graph):
    """All that two equal graphs have in common."""
    parts = []
    for kind in ("node", "edge"):
        elements = graph.elements(kind)
        for name, schema in sorted(elements.schemas.items()):
            if rows := to_frame(graph, kind, name).to_dicts():
                parts.append(
                    (name, schema.directed, types(elements, name), [repr(sorted(row.items())) for row in rows])
                )
    return parts


def refusal(load, *arguments, **options):
    """The message with which a load fails."""
    with pytest.raises(Error) as caught:
        load(*arguments, **options)
    return str(caught.value)
