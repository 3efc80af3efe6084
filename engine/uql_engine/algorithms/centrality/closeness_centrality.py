"""Closeness centrality (Bavelas, 1950; Wasserman and Faust, 1994).

A bit-parallel breadth-first search from each node, O(nm / 64) where the diameter is small; with weights, Dijkstra's.
"""

from __future__ import annotations

from typing import Annotated

from uql_engine.algorithms.centrality._closeness import CENTRALITY, measure
from uql_engine.algorithms.centrality._sampling import EXACT, SampleSize
from uql_engine.catalog import Directed, GraphView, Ids, Lengths, Output, Param, Seed, algorithm


@algorithm(CENTRALITY, example='{order: "desc", limit: 3}')
def closeness_centrality(
    graph: GraphView,
    *,
    direction: Directed = "both",
    weight: Lengths = None,
    wf_improved: Annotated[bool, Param("Multiply by the share of the other nodes that are reached.")] = False,
    sample_size: SampleSize = EXACT,
    seed: Seed = 0,
    ids: Ids = None,
) -> Output:
    """The inverse of a node's mean distance to the nodes that it reaches.

    Distances run from the node with `out`, and to it with `in`. A path takes the shortest of parallel edges, and never
    a self-loop. A node that reaches no other scores 0. With `sample_size`, only distances to the sampled nodes
    count; it is ignored when `ids` is given.
    """
    distances = measure(graph, direction, ids, sample_size, seed)
    if wf_improved:
        return distances.scored(distances.reached**2, distances.total * distances.candidates)
    return distances.scored(distances.reached, distances.total)
