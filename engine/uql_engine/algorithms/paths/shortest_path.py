"""The cheapest path between two nodes.

Dijkstra's method runs from both ends until the searches have met (Pohl, 1971). Only if that path has more than
`max_hop` edges does Bellman and Ford's run, for that many rounds.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms._dijkstra import TIE, Network, begin, lower_bound, network_of, new_search, settle
from uql_engine.algorithms.paths._bellman_ford import cheapest_within
from uql_engine.algorithms.paths._landmarks import landmark_table
from uql_engine.algorithms.paths._routes import routes
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import Directed, File, GraphView, Node, Output, Param, Ref, Shape, Weight, algorithm
from uql_engine.graph.paths import paths
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import current_job

_SHAPE = Shape(
    {"node1": Ref.NODE, "node2": Ref.NODE, "totalCost": float, "hops": int, "nodes": Ref.NODE_LIST, "path": Ref.PATH},
    per=None,
    files={"filename": File(["path"])},
)
_DETOURS = (1.02, 1.1, 1.3)  # guesses at how far the cost lies above the landmarks' bound


@algorithm(_SHAPE, example='{ids: "Ada", ids2: "Eli", weight: "weight"}')
def shortest_path(
    graph: GraphView,
    *,
    ids: Annotated[int, Node("Where the path starts.", uuid_name="uuids")],
    ids2: Annotated[int, Node("Where the path ends.", uuid_name="uuids2")],
    max_hop: Annotated[int, Param("The most edges that the path may have; -1 sets no bound.", ge=-1)] = -1,
    direction: Directed = "both",
    weight: Annotated[Floats | None, Weight("The cost of each edge, 0 or more. Unset, each costs 1.", ge=0)] = None,
    landmark_num: Annotated[int, Param("Keep distances to this many nodes, to prune later searches.", ge=0)] = 0,
) -> Output:
    """The cheapest path from one node to another, among those of at most `max_hop` edges.

    There is one row, or none. Of tied paths, it has the one with the fewest edges, and then with the lowest edge
    `_uuid`s read from its end. A node's path to itself has no edges and costs 0. Landmarks never change the result.
    They cost 16 bytes a node each, are kept until the graph changes, and help most on road-like graphs.
    """
    network, arc_edges = network_of(graph, direction), graph.adjacency(direction).edges
    path = _cheapest(graph, direction, ids, ids2, landmark_num)
    if path is not None and 0 <= max_hop < len(path[1]):
        path = None
        if graph.weights is not None:
            path = cheapest_within(
                network, arc_edges, ids, ids2, hop_distances(graph, REVERSE[direction], ids2), max_hop
            )
    if path is None:
        return Output({name: [] for name in _SHAPE.columns})
    nodes, edges = path
    hops = np.array([len(edges)])
    cost = hops if graph.weights is None else np.cumsum(np.append(0.0, graph.weights[edges]))[-1:]
    ends = {"node1": nodes[:1], "node2": nodes[-1:], "totalCost": cost, "hops": hops}
    return Output(ends | {"nodes": arrays.lists(nodes, hops + 1), "path": paths(nodes, edges, hops)})


def _cheapest(
    graph: GraphView, direction: Direction, source: int, goal: int, landmark_count: int
) -> tuple[Indices, Indices] | None:
    forward, backward = network_of(graph, direction), network_of(graph, REVERSE[direction])
    radii = [np.inf]
    if landmark_count:
        forward = forward._replace(landmarks=landmark_table(graph, direction, landmark_count), goal=goal)
        least = lower_bound.sized(landmark_count)(forward.landmarks, source, goal)
        if least == np.inf:
            return None
        radii[:0] = [least * detour for detour in _DETOURS]
    for radius in radii:
        if (levels := _meet(forward, backward, source, goal, radius)) is not None:
            edges, goals = graph.adjacency(direction).edges, np.array([goal], np.uint32)
            found = next(routes(forward, edges, levels, source, goals, all_paths=False))
            return found.nodes, found.edges
    return None


def _meet(forward: Network, backward: Network, source: int, goal: int, radius: float) -> Floats | None:
    """Give nodes levels, between which the tight paths from source to goal are the shortest, if within `radius`."""
    sides = [(network, new_search(network)) for network in (forward, backward)]
    (_, ahead), (_, behind) = sides
    advance, margin = settle.sized(forward.size), 1 + 4 * TIE
    for (network, search), end in zip(sides, (source, goal), strict=True):
        begin.sized(1)(search, end)
        advance(network, search, radius, 1)
    while True:
        current_job().check()
        cost = float((ahead.distances[ahead.settled] + behind.distances[ahead.settled]).min())
        if (gap := ahead.horizon + behind.horizon) == np.inf or gap > cost * margin:
            break
        network, search = min(sides, key=lambda side: side[1].effort)
        advance(network, search, radius, len(search.settled) + min(len(search.settled) // 3 + 8, 200_000))
    if cost == np.inf or cost * margin > radius:
        return None
    # Each node of a shortest path is settled from one end. Starting at `cost` makes ties relative to the whole path.
    levels, from_source = ahead.distances, ahead.distances[ahead.settled]
    levels.fill(np.inf)
    levels[behind.settled] = 2 * cost - behind.distances[behind.settled]
    levels[ahead.settled] = cost + from_source
    return levels
