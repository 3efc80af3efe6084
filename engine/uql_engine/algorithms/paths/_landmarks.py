"""Distances to and from a few far-flung nodes, which bound all others from below (Goldberg and Harrelson, 2005)."""

from __future__ import annotations

import hashlib

import numpy as np

from uql_engine.algorithms.paths._costs import costs_from
from uql_engine.arrays import Floats
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime.memory import require_memory


def landmark_table(graph: GraphView, direction: Direction, count: int) -> Floats:
    """Return the `landmarks` of a `Network`. They are kept for as long as what they were made from."""
    count = min(count, graph.node_count)
    if graph.filtered and not graph.keeper:  # it is made anew for each statement, so it is known by its content
        memo, content = graph.snapshot.memo, _digest(graph)
    else:
        memo, content = graph.topology.memo if graph.weights is None else graph.arc_weight_memo, b""
    return memo(("landmarks", direction, count, content), lambda: _measure(graph, direction, count))


def _digest(graph: GraphView) -> bytes:
    digest = hashlib.sha256()
    for part in (graph.chosen_nodes, graph.chosen_edges, graph.weights):
        digest.update(b"none" if part is None else hashlib.sha256(np.ascontiguousarray(part).data).digest())
    return digest.digest()


def _measure(graph: GraphView, direction: Direction, count: int) -> Floats:
    """Each landmark is the node farthest from those before, in the part of the graph that the busiest node reaches."""
    require_memory(16 * count * graph.node_count, f"{count:,} landmarks", 'Lower "landmark_num".')
    table = np.empty((graph.node_count, 2 * count))
    nearest = costs_from(graph, direction, int(graph.adjacency(direction).degrees.argmax()))
    nearest[nearest == np.inf] = -1
    for column in range(count):
        landmark = int(nearest.argmax())
        outward = costs_from(graph, direction, landmark)
        inward = outward if direction == "both" else costs_from(graph, REVERSE[direction], landmark)
        table[:, column], table[:, count + column] = outward, -inward
        nearest = np.minimum(nearest, np.minimum(outward, inward))
    return table
