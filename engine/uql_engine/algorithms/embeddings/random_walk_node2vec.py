"""The second-order walks of node2vec (Grover and Leskovec, 2016): O(log degree) a step unless p or q is extreme."""

from __future__ import annotations

from uql_engine.algorithms.embeddings._walks import (
    WALK_SHAPE,
    OutwardBias,
    ReturnBias,
    Starts,
    Walker,
    WalkLength,
    WalkNum,
)
from uql_engine.catalog import Directed, GraphView, Output, Seed, Weights, algorithm


@algorithm(WALK_SHAPE, example='{ids: "Ada", walk_length: 4, walk_num: 3, p: 4, q: 0.5}')
def random_walk_node2vec(
    graph: GraphView,
    *,
    ids: Starts = None,
    walk_length: WalkLength = 1,
    walk_num: WalkNum = 1,
    p: ReturnBias = 1.0,
    q: OutwardBias = 1.0,
    direction: Directed = "both",
    weight: Weights = None,
    seed: Seed = 0,
) -> Output:
    """Random walks that lean towards staying near, or moving on from, the node they just left.

    The first step is that of `random_walk`. After a step from t, the weight of an edge back to t is divided by `p`,
    that of an edge to a node one step from t (in `direction`) is kept, and any other is divided by `q`. Parallel edges
    each count, and a self-loop counts once. A walk ends early at a node with no edge to take.
    """
    return Output(Walker.of(graph, direction, ids, walk_num, walk_length, seed, p, q).rows)
