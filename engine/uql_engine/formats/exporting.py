"""Takes a graph out: to files that load back as the same graph, and to the objects of other libraries."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from uql_engine.errors import ArgumentError
from uql_engine.formats.cells import Spelling, as_text, infer
from uql_engine.formats.dates import AmbiguousCellError
from uql_engine.formats.definitions import definitions_of
from uql_engine.formats.graphml_writing import write_graphml
from uql_engine.formats.headings import DIRECTED, FROM, ID, SCHEMA, TO, Heading, parse_heading, typed_heading
from uql_engine.formats.listing import Listed, Listing, listing_of
from uql_engine.formats.options import ExportOptions, checked
from uql_engine.formats.table import Inference
from uql_engine.formats.writing import Document, OutputFolder, TextOptions, defuse_formulas
from uql_engine.graph.schema import DEFAULT, Kind, type_name_of
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView

# What loading works out for itself from each kind of file. Any other type goes into the column's heading.
_INFERENCE: dict[str, Inference] = {".csv": "all", ".jsonl": "times", ".ndjson": "times", ".parquet": "none"}
_PLAIN_TYPES = ("int64", "double", "bool", "datetime", "string")


def export(
    graph: Graph, what: Literal["nodes", "edges", "graph"], name: str, folder: OutputFolder, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Write a file, and return its name and how many nodes and edges it holds."""
    unused = ("schema", "header", "raw") if what == "graph" else ()
    chosen = checked(ExportOptions, options, f"export().{what}()", unused)
    suffix = Path(name).suffix.lower()
    if what == "graph":
        if suffix != ".graphml":
            raise ArgumentError(f'A whole graph is written as GraphML, so "{name}" must end in .graphml.')
        nodes, edges = listing_of(graph, "node"), listing_of(graph, "edge")
        folder.publish(
            [(name, partial(write_graphml, nodes, edges, definitions_of(graph)))], overwrite=chosen.overwrite
        )
        return {"file": name, "nodes": nodes.keys.height, "edges": edges.keys.height}
    if suffix not in _INFERENCE:
        raise ArgumentError(f'The name chooses the format, so "{name}" must end in .csv, .parquet or .jsonl.')
    frame = _loadable(listing_of(graph, "node" if what == "nodes" else "edge", chosen.schema), _INFERENCE[suffix])
    if suffix == ".csv":
        folder.publish([(name, partial(_write_csv, frame, chosen))], overwrite=chosen.overwrite)
    else:
        folder.write([Document(name, [frame])], TextOptions(overwrite=chosen.overwrite))
    return {"file": name, "nodes": 0, "edges": 0, what: frame.height}


def to_frame(graph: Graph, kind: Kind, schema: str | None = None) -> pl.DataFrame:
    """Return the system properties and then the others. A name with several types has a column for each."""
    keys, properties = listing_of(graph, kind, schema)
    return keys.hstack([listed.values.alias(listed.heading) for listed in properties])


def to_networkx(graph: Graph) -> Any:
    """Use the simplest NetworkX class that holds the graph. Among directed edges, an undirected one goes both ways."""
    try:
        import networkx
    except ImportError:
        raise ArgumentError("to_networkx() needs NetworkX: pip install networkx.") from None
    nodes, edges = listing_of(graph, "node"), listing_of(graph, "edge")
    marks = edges.keys.get_column(DIRECTED, default=pl.Series([True] * edges.keys.height))
    directed = marks.any() or marks.is_empty()
    links = []
    for start, end, one_way, attributes in zip(
        edges.keys[FROM], edges.keys[TO], marks, _attributes(edges), strict=True
    ):
        links.append((start, end, attributes))
        if directed and not one_way and start != end:
            links.append((end, start, attributes))
    parallel = len({link[:2] if directed else frozenset(link[:2]) for link in links}) < len(links)
    result = getattr(networkx, f"{'Multi' if parallel else ''}{'Di' if directed else ''}Graph")()
    result.add_nodes_from(zip(nodes.keys[ID], _attributes(nodes), strict=True))
    result.add_edges_from(links)
    return result


def to_scipy(graph: Graph, weight: str | None = None) -> tuple[Any, list[str]]:
    """Return the adjacency matrix, in which parallel edges add up, and the `_id` of each row and column."""
    from scipy import sparse

    view = GraphView.of(graph)
    if weight is not None and not isinstance(weight, str):
        raise ArgumentError(f'"weight" takes the name of an edge property, not {weight!r}.')
    view = view if weight is None else view.weighted((weight,))
    rows, columns = view.sources, view.targets
    values = np.ones(len(rows)) if view.weights is None else view.weights
    if view.topology.undirected is not None:
        back = view.topology.undirected & (rows != columns)
        rows, columns = np.concatenate((rows, columns[back])), np.concatenate((columns, rows[back]))
        values = np.concatenate((values, values[back]))
    ends = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values, ends), shape=(view.node_count, view.node_count)), view.ids().to_list()


def _attributes(listing: Listing) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} if name == DEFAULT else {SCHEMA: name} for name in listing.keys[SCHEMA]]
    for listed in listing.properties:
        for row, value in zip(rows, listed.values.to_list(), strict=True):
            if value is not None:
                row[listed.name] = value
    return rows


def _loadable(listing: Listing, inference: Inference) -> pl.DataFrame:
    """Return the columns to write, with the type in the heading wherever loading would not arrive at it."""
    columns = []
    for listed in listing.properties:
        values = listed.values
        members = values.explode(empty_as_null=False) if values.dtype == pl.List else values
        not_json = inference == "times" and members.dtype.is_float() and not members.is_finite().all()
        if not_json or (
            inference != "none" and values.dtype == pl.List and (inference == "all" or members.dtype == pl.Datetime)
        ):
            values = as_text(values)
        plain = not not_json and _is_evident(listed, listing.keys[SCHEMA], inference)
        columns.append(values.alias(listed.name if plain else typed_heading(listed.name, listed.type)))
    return listing.keys.hstack(columns)


def _is_evident(listed: Listed, schemas: pl.Series, inference: Inference) -> bool:
    """Tell whether a column under its bare name loads back with its type."""
    if (
        listed.shares_name
        or parse_heading(listed.name) != Heading(listed.name, listed.name)
        or not listed.values.count()
    ):
        return False
    if inference == "none":
        return type_name_of(listed.values.dtype) == listed.type
    if listed.type not in ("string", "double"):
        return listed.type in _PLAIN_TYPES
    parts = listed.values.to_frame("values").with_columns(schemas).drop_nulls().partition_by(SCHEMA)
    if listed.type == "double":
        return all(part["values"].is_finite().any() for part in parts)
    try:
        return all(infer(part["values"], Spelling(inference)).type == "string" for part in parts)
    except AmbiguousCellError:
        return False


def _write_csv(frame: pl.DataFrame, options: ExportOptions, path: Path) -> None:
    """All text is quoted, so that spaces at its ends and a leading `#` survive."""
    frame = frame.with_columns(as_text(column).alias(column.name) for column in frame if column.dtype == pl.Datetime)
    if not options.raw:
        names = pl.select(defuse_formulas(pl.lit(pl.Series(frame.columns)))).to_series()
        frame = frame.with_columns(defuse_formulas(pl.col(pl.String)).name.keep()).rename(
            dict(zip(frame.columns, names, strict=True))
        )
    frame.write_csv(path, include_header=options.header, quote_style="non_numeric")
