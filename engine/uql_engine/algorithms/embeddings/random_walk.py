"""Random walks: O(1) a step, after O(m) to prepare the weights."""

from __future__ import annotations

from uql_engine.algorithms.embeddings._walks import WALK_SHAPE, Starts, Walker, WalkLength, WalkNum
from uql_engine.catalog import Directed, GraphView, Output, Seed, Weights, algorithm


@algorithm(WALK_SHAPE, example='{ids: "Ada", walk_length: 4, walk_num: 3}')
def random_walk(
    graph: GraphView,
    *,
    ids: Starts = None,
    walk_length: WalkLength = 1,
    walk_num: WalkNum = 1,
    direction: Directed = "both",
    weight: Weights = None,
    seed: Seed = 0,
) -> Output:
    """Walks that take a random edge at each step.

    The odds of an edge are its weight. Each parallel edge has its own odds, and a self-loop counts once. A walk ends
    early at a node with no edge to take, so that of an isolated node is the node alone.
    """
    return Output(Walker.of(graph, direction, ids, walk_num, walk_length, seed).rows)
