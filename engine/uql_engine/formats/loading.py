"""Loads files and Python objects into a graph. Each function returns a new graph and a report, or raises.

A reader turns each source into a `Table`, or into a `Network` of two. `records_of` gives the columns their roles, and
`add_nodes` and `add_edges` type the properties and extend the graph.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from uql_engine.errors import ArgumentError
from uql_engine.formats.building import add_edges, add_nodes, add_placeholders
from uql_engine.formats.definitions import with_definitions
from uql_engine.formats.headings import ID
from uql_engine.formats.options import LoadOptions, checked
from uql_engine.formats.readers.choice import read_source
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.records import records_of, rekeyed
from uql_engine.formats.report import LoadReport, counted
from uql_engine.formats.roles import kind_of, options_by_table
from uql_engine.formats.table import Network, Table
from uql_engine.graph.schema import DEFAULT, Kind, check_name
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import current_job

__all__ = ["LoadReport", "load_edges", "load_file", "load_graph", "load_nodes"]

Loaded = tuple[Graph, LoadReport]
_EDGE_OPTIONS = ("src", "dst", "directed", "dedup", "create_nodes")


def load_edges(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of edges, and create the nodes at their ends that do not exist yet."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading edges", ("upsert",)))


def load_nodes(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of nodes. Those that a load of edges created are filled in, and take the schema."""
    return _load(graph, source, "node", schema, checked(LoadOptions, options, "Loading nodes", _EDGE_OPTIONS))


def load_graph(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a source that holds both nodes and edges."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading a graph", ("upsert",)))


def load_file(graph: Graph, path: str | Path) -> Loaded:
    """Load a file as a graph, as edges or as nodes, whichever it holds."""
    return _load(graph, path, None, None, LoadOptions())


def _load(graph: Graph, source: Any, kind: Kind | None, schema: str | None, options: LoadOptions) -> Loaded:
    schema = DEFAULT if schema is None else schema
    if not isinstance(schema, str):
        raise ArgumentError(f"A schema is named by text, not by {schema!r}.")
    schema = schema.removeprefix("@")  # as statements and reports spell it
    check_name(schema, "schema")
    report = LoadReport(skips_bad_rows=options.on_error == "skip")
    job = current_job()
    stage = job.stage
    try:
        job.stage = "reading"
        parts = read_source(source, Reading(kind, options, report))
        job.stage = "building the graph"
        job.report()
        if tables := [part for part in parts if isinstance(part, Table)]:
            graph = _add_tables(graph, tables, kind, schema, options, report)
        for network in (part for part in parts if isinstance(part, Network)):
            graph = _add_network(graph, network, kind, schema, options, report)
    finally:
        job.stage = stage
    if report.skipped:
        report.warn(f"Skipped {counted(report.skipped, 'bad row')} of {report.source}.")
    return graph, report


def _add_tables(
    graph: Graph, tables: list[Table], kind: Kind | None, schema: str, options: LoadOptions, report: LoadReport
) -> Graph:
    if options.ids is not None or (options.id is not None and kind == "edge"):
        option, needs = ("id", "nodes") if options.ids is None else ("ids", "a matrix")
        raise ArgumentError(f'"{option}" is for loading {needs}. The ends of edges are named with "src" and "dst".')
    if nodes := [table for table in tables if (kind or kind_of(table)) == "node"]:
        graph = add_nodes(graph, records_of(nodes, "node", options, report), schema, report, upsert=options.upsert)
    if edges := [table for table in tables if (kind or kind_of(table)) == "edge"]:
        graph = add_edges(graph, records_of(edges, "edge", options, report), schema, None, options, report)
    return graph


def _add_network(
    graph: Graph, network: Network, kind: Kind | None, schema: str, options: LoadOptions, report: LoadReport
) -> Graph:
    for_nodes, for_edges = options_by_table(replace(options, id=None), network[:2])
    nodes = records_of([network.nodes], "node", for_nodes, report)
    edges = records_of([network.edges], "edge", for_edges, report)
    if options.id is not None:
        nodes, edges = rekeyed(nodes, edges, str(options.id), report)
    if kind == "node":
        return add_nodes(graph, nodes, schema, report, upsert=options.upsert)
    if nodes.fields or len(nodes.keys) > 1:
        graph = add_nodes(graph, nodes, DEFAULT, report)
    elif options.create_nodes:  # bare ids say no more of a node than an edge does
        graph, _ = add_placeholders(graph, nodes.keys[ID].unique(maintain_order=True), report)
    graph = add_edges(graph, edges, schema, network.directed, options, report)
    keeps_schemas = schema == DEFAULT and options.label is None and not options.ignore
    if network.definitions is None or not keeps_schemas:
        return graph
    return with_definitions(graph, network.definitions, network.nodes.origin)
