"""Graph centrality, the inverse of eccentricity (Hage and Harary, 1995).

A bit-parallel breadth-first search from each node, O(nm / 64) where the diameter is small; with weights, Dijkstra's.
"""

from __future__ import annotations

from uql_engine.algorithms.centrality._closeness import CENTRALITY, measure
from uql_engine.algorithms.centrality._sampling import EXACT, SampleSize
from uql_engine.catalog import Directed, GraphView, Ids, Lengths, Output, Seed, algorithm


@algorithm(CENTRALITY, example='{weight: "weight", order: "desc", limit: 3}')
def graph_centrality(
    graph: GraphView,
    *,
    direction: Directed = "both",
    weight: Lengths = None,
    sample_size: SampleSize = EXACT,
    seed: Seed = 0,
    ids: Ids = None,
) -> Output:
    """The inverse of a node's distance to the farthest node that it reaches.

    Distances run from the node with `out`, and to it with `in`. A path takes the shortest of parallel edges, and never
    a self-loop. A node that reaches no other scores 0. With `sample_size`, only distances to the sampled nodes
    count; it is ignored when `ids` is given.
    """
    distances = measure(graph, direction, ids, sample_size, seed)
    return distances.scored(1.0, distances.farthest)
