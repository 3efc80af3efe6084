"""Degree: O(n) from the adjacency offsets, or O(m) with weights."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from uql_engine.algorithms.centrality._degrees import (
    BeginTime,
    EndTime,
    Split,
    TimeProperty,
    degree_output,
    degree_shape,
    within_window,
)
from uql_engine.arrays import Array, Floats, Indices
from uql_engine.catalog import Directed, GraphView, Ids, Output, Param, Shape, Weight, algorithm
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import Direction
from uql_engine.runtime import kernel, run_ranges, split_by_load


def _shape(params: Any) -> Shape:
    return degree_shape(float if params.weight or params.normalized else int, split=params.split)


@algorithm(_shape, example='{direction: "in", order: "desc", limit: 3}')
def degree(
    graph: GraphView,
    *,
    direction: Directed = "both",
    weight: Annotated[Floats | None, Weight("Sum this over the edges, and do not count them.")] = None,
    normalized: Annotated[bool, Param("Divide by the number of other nodes.")] = False,
    split: Split = False,
    time_property: TimeProperty = None,
    begin_time: BeginTime = None,
    end_time: EndTime = None,
    ids: Ids = None,
) -> Output:
    """The number of edges at each node, or their total weight.

    Parallel edges each count, and an isolated node scores 0. With `both`, a self-loop counts twice. The statistics
    cover the nodes that `ids` picks, before `limit`.
    """
    graph = within_window(graph, time_property, begin_time, end_time)

    def measure(way: Direction) -> Array:
        degrees = _degrees(graph, way, loops=2 if way == "both" or graph.topology.symmetric else 1)
        if normalized:
            degrees = degrees / (graph.node_count - 1) if graph.node_count > 1 else np.zeros(graph.node_count)
        return degrees if ids is None else degrees[ids]

    return degree_output(measure, direction, ids, split=split)


def _degrees(graph: GraphView, direction: Direction, loops: int) -> Array:
    if not isinstance(graph, PartitionedView):
        adjacency = graph.adjacency(direction, loops)
        weights = graph.arc_weights(adjacency)
        return adjacency.degrees if weights is None else _weight_totals(adjacency.offsets, weights)
    if graph.weights is None:
        parts = graph.map_rows(lambda rows: np.diff(rows.offsets), direction, loops)
        return np.concatenate([*parts], dtype=np.int64)
    return np.concatenate([*graph.map_rows(lambda rows: _weight_totals(rows.offsets, rows.weights), direction, loops)])


def _weight_totals(offsets: Indices, weights: Floats) -> Floats:
    totals = np.empty(len(offsets) - 1)
    run_ranges(_sum_weights, split_by_load(offsets), offsets, weights, totals)
    return totals


@kernel
def _sum_weights(start: int, stop: int, offsets: Indices, weights: Floats, totals: Floats) -> None:
    for node in range(start, stop):
        total = 0.0
        for weight in weights[offsets[node] : offsets[node + 1]]:
            total += weight
        totals[node] = total
