"""Edge betweenness (Girvan and Newman, 2002).

Brandes' method: one search from each source, O(nm) in all. Sampling can stop early, as in Bader et al. (2007).
"""

from __future__ import annotations

from uql_engine.algorithms.centrality._betweenness import (
    Betweenness,
    Chosen,
    Constant,
    MaxPathLength,
    Normalized,
    Sampling,
    Simple,
)
from uql_engine.algorithms.centrality._sampling import EXACT, SampleSize
from uql_engine.catalog import Directed, GraphView, Lengths, Output, Seed, Shape, algorithm


@algorithm(Shape({"centrality": float}, per="edge", stats=("source_count",)), example='{order: "desc", limit: 3}')
def edge_betweenness(
    graph: GraphView,
    *,
    direction: Directed = "both",
    weight: Lengths = None,
    normalized: Normalized = True,
    simple: Simple = False,
    max_path_length: MaxPathLength = None,
    sample_size: SampleSize = EXACT,
    constant: Constant = None,
    chosen: Chosen = None,
    seed: Seed = 0,
) -> Output:
    """For each edge, the share of the shortest paths between two nodes that use it, summed over all pairs.

    The pairs include the ends of the edge; otherwise the rules are those of `betweenness_centrality`. A self-loop
    scores 0. With `simple`, the lightest edges between two nodes share one score equally, as in NetworkX.
    """
    sampling = Sampling(sample_size, constant, chosen, seed)
    return Betweenness(graph, direction, simple, max_path_length, sampling).of_edges(normalized=normalized)
