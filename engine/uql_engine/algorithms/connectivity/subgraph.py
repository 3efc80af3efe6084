"""The induced subgraph, from the arcs that leave the chosen nodes."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import NO_INDICES, Indices
from uql_engine.catalog import ROW, Columns, GraphView, Nodes, Shape, algorithm
from uql_engine.graph.neighbors import Neighbors


@algorithm(Shape({}, per="edge", writes={}), example='{ids: ["Ada", "Ben", "Cy"]}')
def subgraph(
    graph: GraphView, *, ids: Annotated[Indices, Nodes("The subgraph's nodes.", uuid_name="uuids")]
) -> Columns:
    """Every edge whose two ends are both among the given nodes.

    Loops and parallel edges are included, in either direction. A node that has no such edge appears in no row.
    """
    inside = np.zeros(graph.node_count, np.bool_)
    inside[ids] = True
    arcs = Neighbors(graph.topology, None, NO_INDICES, None).arcs(ids, "out")
    return {ROW: arrays.distinct(arcs.edges[inside.take(arcs.nodes)])}
