"""The k-hop neighbourhood of every node.

Counts come from a bit-parallel breadth-first search, and members and aggregates from a plain one. Both cost the arcs
within `k_end` - 1 hops of each node.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._bfs import UNBOUNDED, Hops, ball, forget, hop_scratch, most_steps
from uql_engine.algorithms._reach import (
    in_stages,
    neighborhood_sizes,
    range_capacity,
    sort_nodes,
    sort_scratch,
    split_sources,
)
from uql_engine.arrays import Array, Floats, Indices, Ints
from uql_engine.catalog import (
    ROW,
    Columns,
    Directed,
    File,
    GraphView,
    Ids,
    NodeProperties,
    Output,
    Param,
    Ref,
    Shape,
    algorithm,
)
from uql_engine.errors import ArgumentError
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, items_in_shares, kernel, run_ranges, spread_ranges
from uql_engine.runtime.ranges import Bounds

Aggregate = Literal["max", "min", "mean", "sum", "var", "dev"]
_SUMMARIES = ("max", "min", "mean", "sum", "var")


def _column_names(aggregates: list[Aggregate]) -> list[str]:
    return [f"{name}{aggregates[:index].count(name) or ''}" for index, name in enumerate(aggregates)]


def _shape(params: Any) -> Shape:
    if params.k_end not in (None, -1) and params.k_end < params.k_start:
        raise ArgumentError(f'"k_end" ({params.k_end}) must be at least "k_start" ({params.k_start}), or -1.')
    names = _column_names(params.aggregate_opt or [])
    if len(names) != len(params.node_property or []):
        raise ArgumentError('"node_property" and "aggregate_opt" go together, and must be of equal length.')
    files = {
        "filename": File(["_id", *names, "count"]),
        "filename_ids": File(table="members"),
        "filename_num": File(["_id", "count"]),
    }
    tables = {"members": Shape({"neighbor": Ref.NODE})}
    return Shape({"count": int} | dict.fromkeys(names, float), files=files, tables=tables)


@algorithm(_shape, example='{k_start: 1, k_end: 2, node_property: "age", aggregate_opt: "mean"}')
def khop_all(
    graph: GraphView,
    *,
    k_start: Annotated[int, Param("The fewest hops to a neighbour.", ge=1)] = 1,
    k_end: Annotated[int | None, Param("The most hops; -1 sets no bound. Unset, k_start.", ge=1, also=(-1,))] = None,
    direction: Directed = "both",
    src_include: Annotated[bool, Param("Add each node to its own set.")] = False,
    node_property: Annotated[list[pl.Series] | None, NodeProperties("What to aggregate.", numeric=True)] = None,
    aggregate_opt: Annotated[list[Aggregate] | None, Param("How to aggregate each node_property.")] = None,
    ids: Ids = None,
) -> Output:
    """For each node, the nodes that are `k_start` to `k_end` hops away: how many, and aggregates of their properties.

    A node counts once, at its fewest hops, so self-loops and parallel edges do not matter. Each aggregate is a column
    of its name, and repeats are `max1`, `max2` and so on. `var` and `dev` are those of the population. Nulls are
    skipped; an aggregate of nothing is null, or for `sum` 0. The file `filename_ids` has a line for each node and
    neighbour, and there `limit` counts lines.
    """
    nodes = arrays.indices(0, graph.node_count) if ids is None else arrays.plain(ids)
    hops = Hops(k_start, UNBOUNDED if k_end == -1 else k_end or k_start)

    @cache
    def rows() -> Columns:
        if not node_property or not aggregate_opt:
            return {ROW: nodes, "count": neighborhood_sizes(graph, direction, nodes, hops) + src_include}
        return {ROW: nodes, **_aggregates(graph, direction, nodes, hops, src_include, node_property, aggregate_opt)}

    def members() -> Iterator[Columns]:
        for sources in in_stages(nodes):
            yield from _members(graph, direction, sources, hops, src_include)

    return Output(rows, tables={"members": members})


def _aggregates(
    graph: GraphView,
    direction: Direction,
    sources: Indices,
    hops: Hops,
    with_source: bool,
    properties: list[pl.Series],
    aggregates: list[Aggregate],
) -> Columns:
    adjacency, distinct = graph.adjacency(direction), {column.name: column for column in properties}
    values = np.stack([column.to_numpy() for column in distinct.values()])  # null is NaN
    arguments = (adjacency.offsets, adjacency.targets, *hops, with_source, values)
    scratch = partial(hop_scratch, graph.node_count, len(adjacency.targets))
    work = len(sources) * most_steps(adjacency, hops.last)

    def summarize_share(some: Indices, bounds: Bounds) -> tuple[Ints, Floats]:
        counts, summaries = np.empty(len(some), np.int64), np.empty((len(values), len(some), len(_SUMMARIES)))
        run_ranges(_summarize_sets, bounds, some, *arguments, counts, summaries, scratch=scratch, work=work)
        return counts, summaries

    shares = list(items_in_shares(summarize_share, sources, split_sources(graph, direction, sources, hops.last)))
    summaries = np.concatenate([share[1] for share in shares], axis=1)
    columns: dict[str, Array | pl.Series] = {"count": np.concatenate([share[0] for share in shares])}
    for name, aggregate, column in zip(_column_names(aggregates), aggregates, properties, strict=True):
        summary = dict(zip(_SUMMARIES, summaries[list(distinct).index(column.name)].T, strict=True))
        columns[name] = pl.Series(np.sqrt(summary["var"]) if aggregate == "dev" else summary[aggregate]).fill_nan(None)
    return columns


def _members(
    graph: GraphView, direction: Direction, sources: Indices, hops: Hops, with_source: bool
) -> Iterator[Columns]:
    adjacency, node_count = graph.adjacency(direction), graph.node_count
    arguments = (adjacency.offsets, adjacency.targets, *hops, with_source)
    work = len(sources) * most_steps(adjacency, hops.last)

    def list_range(start: int, stop: int, *scratch: Array) -> Columns:
        owners, members = np.empty((2, range_capacity(node_count, stop - start)), np.uint32)
        count = _list_sets.sized(work)(sources[start:stop], *arguments, owners, members, *scratch)
        return {ROW: owners[:count], "neighbor": members[:count]}

    bounds = split_sources(graph, direction, sources, hops.last)
    sizes = node_count, len(adjacency.targets)
    return spread_ranges(list_range, bounds, scratch=lambda: hop_scratch(*sizes) + sort_scratch(node_count))


@inline_kernel
def _find_set(
    offsets: Indices,
    targets: Indices,
    source: Any,
    first_hop: int,
    last_hop: int,
    with_source: bool,
    hops: Indices,
    queue: Indices,
) -> Indices:
    size, start = ball(offsets, targets, source, last_hop, hops, queue), 1
    while start < size and hops[queue[start]] < first_hop:
        start += 1
    forget(hops, queue, size)
    queue[start - 1] = source
    return queue[start - 1 if with_source else start : size]


@kernel
def _summarize_sets(
    start: int,
    stop: int,
    sources: Indices,
    offsets: Indices,
    targets: Indices,
    first_hop: int,
    last_hop: int,
    with_source: bool,
    properties: Floats,
    counts: Ints,
    summaries: Floats,
    hops: Indices,
    queue: Indices,
) -> None:
    for row in range(start, stop):
        members = _find_set(offsets, targets, sources[row], first_hop, last_hop, with_source, hops, queue)
        counts[row] = len(members)
        for column in range(len(properties)):
            _summarize(properties[column], members, summaries[column, row])


@inline_kernel
def _summarize(values: Floats, members: Indices, summary: Floats) -> None:
    count, total, squares, greatest, least = 0, np.float64(0), np.float64(0), -np.inf, np.inf
    for member in members:
        value = values[member]
        if not np.isnan(value):
            count, total, greatest, least = count + 1, total + value, max(greatest, value), min(least, value)
    mean = total / count
    for member in members:  # a second pass keeps the variance exact where the mean is large
        value = values[member]
        if not np.isnan(value):
            squares += (value - mean) ** 2
    summary[0] = greatest if count else np.nan
    summary[1] = least if count else np.nan
    summary[2], summary[3], summary[4] = mean, total, squares / count


@kernel
def _list_sets(
    sources: Indices,
    offsets: Indices,
    targets: Indices,
    first_hop: int,
    last_hop: int,
    with_source: bool,
    owners: Indices,
    listed: Indices,
    hops: Indices,
    queue: Indices,
    node_bits: Array,
    word_bits: Array,
) -> int:
    count = 0
    for source in sources:
        members = _find_set(offsets, targets, source, first_hop, last_hop, with_source, hops, queue)
        sort_nodes(members, node_bits, word_bits)
        for member in members:
            owners[count], listed[count] = source, member
            count += 1
    return count
