"""Eigenvector centrality (Bonacich, 1972) by power iteration: O(n + m) a round.

On a large graph with direction ignored, the Lanczos method finds the scores that the rounds start from.
"""

from __future__ import annotations

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.centrality._perron import leading_vector
from uql_engine.algorithms.centrality._power import RANK_SHAPE, DrawsOn, MaxLoops, Stopping
from uql_engine.catalog import GraphView, Output, Tolerance, Weights, algorithm


@algorithm(RANK_SHAPE, example='{order: "desc", limit: 3}')
def eigenvector_centrality(
    graph: GraphView,
    *,
    direction: DrawsOn = "both",
    weight: Weights = None,
    max_iterations: MaxLoops = 1000,
    tolerance: Tolerance = 1e-8,
) -> Output:
    """A score in proportion to the sum of the neighbours' scores.

    All nodes start equal. Each round adds to a node the weighted scores of those that it draws on, and scales the
    result to Euclidean length 1. Parallel edges add up, and a self-loop counts once. Isolated nodes, and all components
    but the strongest, tend to 0. A directed graph without cycles may not converge: `katz_centrality` suits it better.
    """
    matrix = Matrix.of(graph, direction).moderated()
    symmetric = direction == "both" or graph.topology.symmetric
    outcome = leading_vector(matrix, Stopping(max_iterations, tolerance), symmetric=symmetric)
    return Output({"rank": outcome.scores}, outcome.stats)
