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
        adjacency = graph.adjacency(way, loops=2 if way == "both" or graph.topology.symmetric else 1)
        degrees: Array = adjacency.degrees
        if (weights := graph.arc_weights(adjacency)) is not None:
            degrees = np.empty(graph.node_count)
            run_ranges(_sum_weights, split_by_load(adjacency.offsets), adjacency.offsets, weights, degrees)
        if normalized:
            degrees = degrees / (graph.node_count - 1) if graph.node_count > 1 else np.zeros(graph.node_count)
        return degrees if ids is None else degrees[ids]

    return degree_output(measure, direction, ids, split=split)


@kernel
def _sum_weights(start: int, stop: int, offsets: Indices, weights: Floats, totals: Floats) -> None:
    for node in range(start, stop):
        total = 0.0
        for weight in weights[offsets[node] : offsets[node + 1]]:
            total += weight
        totals[node] = total
