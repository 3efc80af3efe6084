"""Least costs on a cluster. In a round, each part carries the costs that have fallen as far as its own arcs lead.

So there is a round for each time that a shortest path passes from one part to another.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._dijkstra import Network
from uql_engine.algorithms.paths._bellman_ford import lower_costs
from uql_engine.arrays import Floats, Indices, Mask
from uql_engine.cluster.view import PartitionedView
from uql_engine.errors import DataError
from uql_engine.graph.topology import Direction

if TYPE_CHECKING:
    from uql_engine.cluster.layout import Rows


def costs_in_parts(graph: PartitionedView, direction: Direction, source: int) -> Floats:
    """Return the least cost of a path to each node, or infinity."""
    if graph.weights is not None and (least := graph.weights.min(initial=0)) < 0:
        edge = graph.describe("edge", int(graph.weights.argmin()))
        raise DataError(f"The weight of {edge} is negative ({least:g}), which a projection of files does not allow.")
    costs, fallen = np.full(graph.node_count, np.inf), np.zeros(graph.node_count, np.bool_)
    costs[source], fallen[source] = 0.0, True
    while fallen.any():
        offers = graph.map_rows(partial(_offers, costs.copy(), arrays.indices_of(fallen)), direction)
        fallen.fill(False)
        for nodes, offered, elsewhere in offers:
            better = offered < costs[nodes]
            costs[nodes[better]], fallen[nodes[better]] = offered[better], elsewhere[better]
    return costs


def _offers(known: Floats, fallen: Indices, rows: Rows) -> tuple[Indices, Floats, Mask]:
    """Return the nodes that this part makes cheaper, their costs, and which of them have their arcs in another part."""
    own = fallen[(rows.start <= fallen) & (fallen < rows.stop)]
    if not len(own):
        return own, np.empty(0), np.empty(0, np.bool_)
    costs = known.copy()
    lower_costs(Network(rows.offsets_of_all_nodes(), rows.targets, rows.weights, 0.0, np.inf), costs, own)
    nodes = arrays.indices_of(costs < known)
    return nodes, costs[nodes], (nodes < rows.start) | (nodes >= rows.stop)
