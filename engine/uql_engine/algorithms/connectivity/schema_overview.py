"""Edge counts by schema: O(m). Edges that were loaded together share their schemas, so runs are counted first."""

from __future__ import annotations

import numpy as np
import polars as pl

from uql_engine.arrays import Array, Indices, Ints
from uql_engine.catalog import Columns, GraphView, Shape, algorithm
from uql_engine.graph.schema import Kind
from uql_engine.runtime import kernel, map_ranges, signed, split_evenly

_CODE_BITS = 16
_SCHEMA_COLUMNS: dict[str, Kind] = {"node schema(src)": "node", "edge schema": "edge", "node schema(dest)": "node"}


@algorithm(
    Shape({**dict.fromkeys(_SCHEMA_COLUMNS, str), "count": int}, per=None, main="count", files={}, direction=None)
)
def schema_overview(graph: GraphView) -> Columns:
    """How many edges of each schema lead from each node schema to each other.

    There is a row for each combination that occurs, in the order of its first edge. Every edge counts once, as it is
    stored. The names of the schema columns hold spaces, so a statement writes them in backquotes.
    """
    node_codes, edge_codes = _codes(graph, "node", graph.chosen_nodes), _codes(graph, "edge", graph.chosen_edges)
    find_runs = _find_runs.sized(graph.edge_count)

    def runs(start: int, stop: int) -> pl.DataFrame:
        keys, firsts = np.empty(stop - start, np.int64), np.empty(stop - start, np.int64)
        count = find_runs(start, stop, graph.sources, graph.targets, node_codes, edge_codes, keys, firsts)
        return _totals(pl.DataFrame({"key": keys[:count], "count": np.diff(firsts[:count], append=stop)}))

    bounds = split_evenly(graph.edge_count, 500_000) if graph.edge_count else [0, 0]
    totals = _totals(pl.concat(map_ranges(runs, bounds)))
    columns = {"count": totals["count"]}
    for place, (column, kind) in enumerate(reversed(_SCHEMA_COLUMNS.items())):
        names = {schema.code: name for name, schema in graph.snapshot.elements(kind).schemas.items()}
        columns[column] = pl.Series([names[(key >> place * _CODE_BITS) % 2**_CODE_BITS] for key in totals["key"]])
    return columns


def _codes(graph: GraphView, kind: Kind, chosen: Indices | None) -> Array:
    codes = graph.snapshot.elements(kind).codes.values
    return codes if chosen is None else codes[chosen]


def _totals(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.group_by("key", maintain_order=True).sum() if len(runs) > 1 else runs


@kernel
def _find_runs(
    start: int,
    stop: int,
    sources: Indices,
    targets: Indices,
    node_codes: Array,
    edge_codes: Array,
    keys: Ints,
    firsts: Ints,
) -> int:
    """Store the three schema codes of each run as one key, and the run's first edge. Return the number of runs."""
    count, previous = 0, -1
    for edge in range(np.uint64(start), np.uint64(stop)):
        key = signed(node_codes[sources[edge]]) << _CODE_BITS | signed(edge_codes[edge])
        key = key << _CODE_BITS | signed(node_codes[targets[edge]])
        if key != previous:
            keys[count], firsts[count], previous = key, edge, key
            count += 1
    return count
