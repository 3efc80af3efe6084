"""Short simple cycles, streamed. Their number, and the time, can grow exponentially with `max_length`.

`_cycle_search` has the method. It sees only the edges inside a strong component or, without direction, no bridges.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._counting import ascending_by, occurrences, ranked_by
from uql_engine.algorithms.centrality._degrees import BeginTime, EndTime, TimeProperty, window_mask
from uql_engine.algorithms.connectivity._components import strong_components
from uql_engine.algorithms.connectivity._cycle_search import CycleLayout, CycleRules, find_cycles
from uql_engine.algorithms.connectivity._lowpoints import bridgeless_components
from uql_engine.arrays import MISSING, NO_INDICES, Indices
from uql_engine.catalog import Columns, Directed, File, GraphView, Nodes, Output, Param, Ref, Shape, algorithm
from uql_engine.errors import ArgumentError, DataError
from uql_engine.graph.paths import paths
from uql_engine.graph.topology import REVERSE, Adjacency, Direction, Topology


def _shape(params: Any) -> Shape:
    if params.min_length > params.max_length:
        raise ArgumentError(f'"max_length" ({params.max_length}) must be at least "min_length" ({params.min_length}).')
    if params.max_duration is not None and params.time_property is None:
        raise ArgumentError('"max_duration" needs a "time_property".')
    columns = {"length": int, "members": Ref.NODE_LIST, "path": Ref.PATH}
    return Shape(columns, per=None, files={"filename": File(("path",))})


@algorithm(_shape, example="{max_length: 3}")
def cycles(
    graph: GraphView,
    *,
    max_length: Annotated[int, Param("The most edges in a cycle.", ge=1)],
    min_length: Annotated[int, Param("The fewest edges in a cycle.", ge=1)] = 1,
    direction: Directed = "out",
    time_property: TimeProperty = None,
    begin_time: BeginTime = None,
    end_time: EndTime = None,
    max_duration: Annotated[
        float | None, Param("The most time from the first edge to the last: seconds, or the number's own unit.", ge=0)
    ] = None,
    parallel_edges: Annotated[bool, Param("Give a row for each choice among parallel edges.")] = False,
    ids: Annotated[
        Indices | None, Nodes("Give only cycles through these nodes; with times, from them.", uuid_name="uuids")
    ] = None,
) -> Output:
    """The ways to leave a node and come back without passing any node or edge twice.

    A loop is a cycle of length 1. Each cycle has one row and starts at its lowest `_uuid`; `ids` names each of its
    nodes once, and `path` ends where it began. Where direction is ignored, or all edges are undirected, the two ways
    round are one cycle, and two edges between the same nodes make one of length 2. Of parallel edges, the path
    takes the first that fits.

    With `time_property`, each edge must be later than the one before, as when money comes back to its sender. The
    cycle then starts with its earliest edge, and the same nodes from another start are another cycle. With
    `max_duration`, so are the same nodes from another first edge: each is an occasion of its own.

    Rows are streamed, and `limit` stops the search.
    """
    in_window = window_mask(time_property, begin_time, end_time)
    times = deadlines = NO_INDICES
    if time_property is not None and in_window is not None:
        times = _time_ranks(graph, arrays.keep_where(time_property, in_window).alias(time_property.name))
        deadlines = NO_INDICES if max_duration is None else _deadlines(time_property.filter(in_window), max_duration)
    undirected = direction == "both" or graph.topology.symmetric

    def rows() -> Iterator[Columns]:
        edges = _possible_edges(graph, min_length, undirected=undirected)
        lowest_home = 0 if ids is None else graph.node_count - len(ids)
        one_way_round = undirected and time_property is None
        rules = CycleRules(min_length, min(max_length, graph.node_count), lowest_home, parallel_edges, one_way_round)
        for nodes, taken, lengths in find_cycles(*_layout(graph, direction, edges, times, deadlines, ids), rules):
            ends = np.cumsum(lengths, dtype=np.int64)
            closed = paths(np.insert(nodes, ends, nodes[ends - lengths]), taken, lengths)
            yield {"length": lengths, "members": arrays.lists(nodes, lengths), "path": closed}

    return Output(rows)


def _time_ranks(graph: GraphView, times: pl.Series) -> Indices:
    """Number the distinct times in order; a null gives MISSING."""
    if times.dtype.is_float() and (unordered := times.is_nan()).any():
        raise DataError(f'"{times.name}" is NaN on {graph.describe("edge", unordered.arg_true()[0])}.')
    return arrays.to_indices(times.rank("dense"))


def _deadlines(times: pl.Series, duration: float) -> Indices:
    """For the number of each time, give that of the last time within `duration` after it."""
    if times.dtype.is_float():
        starts = times.cast(pl.Float64).unique().sort()
        ends = starts + duration
    else:
        starts = times.to_physical().cast(pl.Int128).unique().sort()
        span = round(min(duration, 2.0**64) * 10**6) if times.dtype == pl.Datetime else int(min(duration, 2.0**64))
        ends = starts + pl.Series([span], dtype=pl.Int128)
    return np.insert(arrays.to_indices(starts.search_sorted(ends, side="right")), 0, 0)  # the numbers start at 1


def _possible_edges(graph: GraphView, min_length: int, *, undirected: bool) -> Indices:
    labels = bridgeless_components(graph.topology) if undirected else strong_components(graph.topology)
    at_start, large_enough = labels.take(graph.sources), occurrences(graph.node_count, labels) >= min_length
    return arrays.indices_of((at_start == labels.take(graph.targets)) & large_enough.take(at_start))


def _layout(
    graph: GraphView, direction: Direction, edges: Indices, times: Indices, deadlines: Indices, homes: Indices | None
) -> tuple[CycleLayout, Adjacency]:
    """Arrange some edges for the search, with the `homes` ranked last. Also return the arcs that enter each rank."""
    node_count, undirected = graph.node_count, graph.topology.undirected
    if len(times):
        edges = edges[times[edges] != MISSING]
        edges = edges[ascending_by(times[edges])]
    elif undirected is not None:  # taking a directed edge first leaves an undirected one free for the way back
        edges = edges[ascending_by(undirected[edges])]
    starts, ends = graph.sources.take(edges), graph.targets.take(edges)
    degrees = occurrences(node_count, starts, ends)
    if homes is not None:
        degrees[homes] = MISSING
    nodes, ranks = ranked_by(degrees)
    ranked = Topology(
        node_count, ranks.take(starts), ranks.take(ends), None if undirected is None else undirected[edges]
    )
    back = ranked.adjacency(REVERSE[direction])
    # Reversing the lists in rank order sorts each by its heads.
    forward = Topology(node_count, back.targets, np.repeat(arrays.indices(0, node_count), back.degrees)).adjacency(
        "out"
    )
    arc_edges = edges.take(back.edges.take(forward.edges))
    arc_times = times[arc_edges] if len(times) else times
    arc_deadlines = deadlines[arc_times] if len(deadlines) else deadlines
    return CycleLayout(forward.offsets, forward.targets, arc_edges, arc_times, arc_deadlines, nodes), back
