"""The induced subgraph, from the arcs that leave the chosen nodes."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.similarity._shared_neighbors import arcs_of
from uql_engine.arrays import Indices
from uql_engine.catalog import ROW, Columns, GraphView, Nodes, Shape, algorithm


@algorithm(Shape({}, per="edge", writes={}), example='{ids: ["Ada", "Ben", "Cy"]}')
def subgraph(
    graph: GraphView, *, ids: Annotated[Indices, Nodes("The subgraph's nodes.", uuid_name="uuids")]
) -> Columns:
    """Every edge whose two ends are both among the given nodes.

    Loops and parallel edges are included, in either direction. A node that has no such edge appears in no row.
    """
    inside = np.zeros(graph.node_count, np.bool_)
    inside[ids] = True
    adjacency = graph.adjacency("out")
    arcs, _ = arcs_of(Matrix.of(graph, "out"), ids)
    return {ROW: arrays.distinct(adjacency.edges[arcs[inside.take(adjacency.targets[arcs])]])}
