"""What `sssp` and `apsp` share: their parameters, and the costs from one source by the method that the weights need."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np

from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms._dijkstra import Network, network_of
from uql_engine.algorithms.paths._bellman_ford import signed_costs
from uql_engine.algorithms.paths._stepping import stepped_lengths
from uql_engine.arrays import MISSING, Floats
from uql_engine.catalog import GraphView, Param, Weight
from uql_engine.errors import DataError
from uql_engine.graph.topology import Direction

Costs = Annotated[Floats | None, Weight("The cost of each edge. Unset, each costs 1.")]
SsspType = Annotated[
    Literal["dijkstra", "delta_stepping", "spfa"],
    Param("Only spfa takes negative costs. Otherwise all three are the same.", aliases=("impl_type",)),
]
RecordPath = Annotated[bool, Param("Add the column path, and write the path to a file in place of the cost.")]
AllPaths = Annotated[
    bool,
    Param(
        "Give a row for each of the tied paths. False keeps the one with the fewest edges, and then with the lowest "
        "edge _uuids read from its end."
    ),
]


def checked_network(graph: GraphView, direction: Direction, sssp_type: str) -> Network:
    network = network_of(graph, direction)
    if graph.weights is not None and network.shortest < 0 and sssp_type != "spfa":
        edge = graph.describe("edge", int(graph.weights.argmin()))
        fault = f'The weight "{graph.weight_name}" is negative ({network.shortest:g}) on {edge}'
        raise DataError(f'{fault}, which needs sssp_type: "spfa".')
    return network


def costs_from(graph: GraphView, direction: Direction, source: int) -> Floats:
    """Return the least cost of a path to each node, or infinity."""
    if graph.weights is None:
        hops = hop_distances(graph, direction, source)
        return np.where(hops == MISSING, np.inf, hops)
    network = network_of(graph, direction)
    if network.shortest < 0:
        return signed_costs(graph, network, source)
    return stepped_lengths(network, source)
