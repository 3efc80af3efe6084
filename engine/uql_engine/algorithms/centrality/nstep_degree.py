"""The size of each node's neighbourhood: exact by bit-parallel breadth-first search, or estimated by HyperLogLog."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import UNBOUNDED, Hops
from uql_engine.algorithms._hyperloglog import Balls
from uql_engine.algorithms._reach import neighborhood_sizes
from uql_engine.algorithms.centrality._degrees import (
    BeginTime,
    EndTime,
    Split,
    TimeProperty,
    degree_output,
    degree_shape,
    within_window,
)
from uql_engine.arrays import Ints
from uql_engine.catalog import Directed, GraphView, Ids, Output, Param, Seed, Shape, algorithm
from uql_engine.graph.topology import Direction


def _shape(params: Any) -> Shape:
    return degree_shape(int, split=params.split)


@algorithm(_shape, example="{steps: 2, split: true}")
def nstep_degree(
    graph: GraphView,
    *,
    steps: Annotated[int, Param("The most edges to follow; -1 sets no bound.", ge=1, also=(-1,))] = 3,
    direction: Directed = "both",
    split: Split = False,
    time_property: TimeProperty = None,
    begin_time: BeginTime = None,
    end_time: EndTime = None,
    bits: Annotated[int | None, Param("Estimate with 2^bits registers per node. Unset, count.", ge=4, le=16)] = None,
    seed: Seed = 0,
    ids: Ids = None,
) -> Output:
    """The number of other nodes within `steps` edges of each node.

    `out` counts those that the node reaches, and `in` those that reach it. `both` ignores direction at every step, so
    it is not their sum. Self-loops and parallel edges do not matter, and an isolated node scores 0. An estimate has a
    relative standard error of 1.04 / √(2^bits). The statistics cover the nodes that `ids` picks, before `limit`.
    """
    graph = within_window(graph, time_property, begin_time, end_time)
    nodes = arrays.indices(0, graph.node_count) if ids is None else arrays.plain(ids)
    last_hop = UNBOUNDED if steps == -1 else steps

    def measure(way: Direction) -> Ints:
        if bits is None:
            return neighborhood_sizes(graph, way, nodes, Hops(1, last_hop))
        balls = Balls(graph, way, bits, seed, "bits")
        for _ in range(last_hop):
            if not balls.grow():
                break
        return (balls.sizes[nodes].round().clip(1, graph.node_count) - 1).astype(np.int64)

    return degree_output(measure, direction, ids, split=split)
