"""Betweenness centrality (Freeman, 1977).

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


@algorithm(Shape({"centrality": float}, stats=("source_count",)), example='{order: "desc", limit: 3}')
def betweenness_centrality(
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
    """For each node, the share of the shortest paths between two others that pass through it, summed over all pairs.

    Pairs are unordered with `both` and ordered otherwise, and their number includes isolated nodes. No path uses a
    loop. Unless `simple` is set, paths differ by their parallel edges, and by opposite ones with `both`. Lengths tie
    within a relative 1e-10. With `sample_size`, paths start at k sampled nodes only, and the sums are scaled by n / k.
    """
    sampling = Sampling(sample_size, constant, chosen, seed)
    return Betweenness(graph, direction, simple, max_path_length, sampling).of_nodes(normalized=normalized)
