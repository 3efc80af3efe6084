"""Loads files and Python objects into a graph. Each function returns a new graph and a report, or raises.

A reader turns each source into a `Table`, or into a `Network` of two. `records_of` gives the columns their roles, and
`add_nodes` and `add_edges` type the properties and extend the graph.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from uql_engine.errors import ArgumentError, DataError, unknown_name
from uql_engine.formats.building import add_edges, add_nodes
from uql_engine.formats.frames import as_ids
from uql_engine.formats.header import Reading
from uql_engine.formats.headings import FROM, ID, TO, find_ends, find_id, parse_heading
from uql_engine.formats.options import LoadOptions, checked
from uql_engine.formats.readers import read_source
from uql_engine.formats.records import Records, records_of
from uql_engine.formats.report import LoadReport, counted, shown
from uql_engine.formats.table import Network, Table
from uql_engine.graph.schema import DEFAULT, Kind, check_name
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import current_job

__all__ = ["LoadReport", "load_edges", "load_file", "load_graph", "load_nodes"]

Loaded = tuple[Graph, LoadReport]
_EDGE_OPTIONS = ("src", "dst", "directed", "dedup", "create_nodes")


def load_edges(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of edges, and create the nodes at their ends that do not exist yet."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading edges"))


def load_nodes(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a table of nodes. Those that a load of edges created are filled in, and take the schema."""
    return _load(graph, source, "node", schema, checked(LoadOptions, options, "Loading nodes", _EDGE_OPTIONS))


def load_graph(graph: Graph, source: Any, schema: str | None, options: Mapping[str, Any]) -> Loaded:
    """Load a source that holds both nodes and edges."""
    return _load(graph, source, "edge", schema, checked(LoadOptions, options, "Loading a graph"))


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
    if options.ids is not None or (options.id is not None and kind == "edge"):
        option, needs = ("id", "nodes") if options.ids is None else ("ids", "a matrix")
        raise ArgumentError(f'"{option}" is for loading {needs}. The ends of edges are named with "src" and "dst".')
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
    _check_named_columns(options, network)
    nodes = records_of([network.nodes], "node", _for_table(options, network.nodes), report)
    edges = records_of([network.edges], "edge", _for_table(options, network.edges), report)
    if options.id is not None:
        nodes, edges = _rekeyed(nodes, edges, str(options.id), report)
    graph = add_nodes(graph, nodes, schema if kind == "node" else DEFAULT, report)
    if kind == "node":
        return graph
    return add_edges(graph, edges, schema, network.directed, options, report)


def _for_table(options: LoadOptions, table: Table) -> LoadOptions:
    """Keep the options that name columns to those that this table of a network has."""
    names = _names(table)
    return replace(
        options,
        id=None,
        label=options.label if options.label in names else None,
        ignore=[name for name in options.ignore or () if name in names],
        types={name: type for name, type in (options.types or {}).items() if name in names},
    )


def _names(table: Table) -> set[str]:
    return {name for text in table.names or () for name in (text, text.rpartition(":")[0], parse_heading(text).name)}


def _check_named_columns(options: LoadOptions, network: Network) -> None:
    known = _names(network.nodes) | _names(network.edges)
    for name in (options.label, *(options.ignore or ()), *(options.types or ())):
        if name is not None and name not in known:
            raise unknown_name("attribute", str(name), known, f"{network.nodes.origin} has")


def _rekeyed(nodes: Records, edges: Records, attribute: str, report: LoadReport) -> tuple[Records, Records]:
    """Make an attribute the nodes' `_id`, and follow suit at the ends of the edges."""
    by_name = {field.name: values for field, values in nodes.fields.items()}
    if attribute not in by_name:
        raise unknown_name("node attribute", attribute, by_name)
    old, new = nodes.keys[ID].cast(pl.String), as_ids(by_name[attribute])
    if (repeated := old.is_duplicated()).any():
        raise DataError(
            f"{nodes.place(repeated.arg_max() or 0)}: two nodes have the id {shown(old.filter(repeated)[0])}."
        )
    nodes = replace(nodes, keys={**nodes.keys, ID: new})
    nodes = nodes.without(new.is_null(), lambda row: f'the node {shown(old[row])} has no "{attribute}".', report)
    ends = {role: edges.keys[role].cast(pl.String).replace_strict(old, new, default=None) for role in (FROM, TO)}
    unknown = ends[FROM].is_null() | ends[TO].is_null()
    edges = replace(edges, keys={**edges.keys, **ends})
    return nodes, edges.without(unknown, lambda _: f'an end of the edge has no "{attribute}".', report)
