"""Loads files and Python objects into a graph. Each function returns a new graph and a report, or raises.

A reader turns each source into a `Table`, or into a `Network` of two. `records_of` gives the columns their roles, and
`add_nodes` and `add_edges` type the properties and extend the graph.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from uql_engine.errors import ArgumentError
from uql_engine.formats.building import add_edges, add_nodes
from uql_engine.formats.header import Reading
from uql_engine.formats.headings import find_ends, find_id, parse_heading
from uql_engine.formats.options import LoadOptions, checked
from uql_engine.formats.readers import read_source
from uql_engine.formats.records import records_of
from uql_engine.formats.report import LoadReport, counted
from uql_engine.formats.table import Network, Table
from uql_engine.graph.schema import DEFAULT, Kind, check_name
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import current_job

__all__ = ["LoadReport", "load_edges", "load_file", "load_graph", "load_nodes"]

Loaded = tuple[Graph, LoadReport]
_EDGE_OPTIONS = ("src", "dst", "directed", "dedup", "create_nodes")


def load_edges(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of edges, and create the nodes at their ends that do not exist yet."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading edges", ("id",)))


def load_nodes(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of nodes. Those that a load of edges created are filled in, and take the schema."""
    return _load(graph, source, "node", schema, checked(LoadOptions, options, "Loading nodes", _EDGE_OPTIONS))


def load_graph(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a source that holds both nodes and edges."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading a graph", ("id",)))


def load_file(graph: Graph, path: str | Path) -> Loaded:
    """Load a file as a graph, as edges or as nodes, whichever it holds."""
    return _load(graph, path, None, None, LoadOptions())


def _load(graph: Graph, source: Any, kind: Kind | None, schema: str | None, options: LoadOptions) -> Loaded:
    schema = DEFAULT if schema is None else schema
    if not isinstance(schema, str):
        raise ArgumentError(f"A schema is named by text, not by {schema!r}.")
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
    if nodes := [table for table in tables if (kind or _kind_of(table)) == "node"]:
        graph = add_nodes(graph, records_of(nodes, "node", options, report), schema, report)
    if edges := [table for table in tables if (kind or _kind_of(table)) == "edge"]:
        graph = add_edges(graph, records_of(edges, "edge", options, report), schema, None, options, report)
    return graph


def _kind_of(table: Table) -> Kind:
    headings = [parse_heading(name) for name in table.names or ()]
    if None not in find_ends(headings):
        return "edge"
    names_nodes = find_id(headings) is not None or any(heading.name.lower() == "name" for heading in headings[:1])
    return "node" if names_nodes or len(table.columns) == 1 else "edge"


def _add_network(
    graph: Graph, network: Network, kind: Kind | None, schema: str, options: LoadOptions, report: LoadReport
) -> Graph:
    nodes = records_of([network.nodes], "node", _for_table(options, network.nodes), report)
    graph = add_nodes(graph, nodes, schema if kind == "node" else DEFAULT, report)
    if kind == "node":
        return graph
    edges = records_of([network.edges], "edge", _for_table(options, network.edges), report)
    return add_edges(graph, edges, schema, network.directed, options, report)


def _for_table(options: LoadOptions, table: Table) -> LoadOptions:
    """Keep the options that name columns to those that this table of a network has."""
    names = {name for text in table.names or () for name in (text, parse_heading(text).name)}
    return replace(
        options,
        label=options.label if options.label in names else None,
        ignore=[name for name in options.ignore or () if name in names],
        types={name: type for name, type in (options.types or {}).items() if name in names},
    )
