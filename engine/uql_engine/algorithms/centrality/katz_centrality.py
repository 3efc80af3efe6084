"""Katz centrality (Katz, 1953) by power iteration with extrapolation: O(n + m) a round."""

from __future__ import annotations

from functools import cache
from itertools import count
from typing import Annotated

import numpy as np
from msgspec.structs import replace

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.centrality._perron import leading_vector
from uql_engine.algorithms.centrality._power import (
    RANK_SHAPE,
    DrawsOn,
    MaxLoops,
    Outcome,
    Stopping,
    dot,
    iterate,
    scale_to_unit,
)
from uql_engine.algorithms.centrality._rounds import Rounds
from uql_engine.algorithms.connectivity._components import strong_components
from uql_engine.arrays import Floats
from uql_engine.catalog import GraphView, Output, Param, Tolerance, Weights, algorithm
from uql_engine.errors import ArgumentError, DataError
from uql_engine.graph.topology import Direction

# The eigenvalue costs more than the scores, so it is found only when they rise this fast or take this long.
_SUSPECT_RISE, _SUSPECT_ROUNDS = 1e9, 60
_BOUND_PRECISION = 1e-6


@algorithm(RANK_SHAPE, example='{alpha: 0.1, direction: "in", order: "desc", limit: 3}')
def katz_centrality(
    graph: GraphView,
    *,
    alpha: Annotated[float, Param("The factor by which each further edge weakens a walk.", gt=0)] = 0.25,
    beta: Annotated[float, Param("The score that every node gets for itself.", gt=0)] = 1.0,
    direction: DrawsOn = "both",
    weight: Weights = None,
    normalized: Annotated[bool, Param("Scale the scores to Euclidean length 1.")] = True,
    max_iterations: MaxLoops = 1000,
    tolerance: Tolerance = 1e-8,
) -> Output:
    """The number of walks that reach each node, with longer walks counting less.

    A node scores `beta`, plus `alpha` times the weighted scores of those that it draws on. Parallel edges add up, a
    self-loop counts once, and an isolated node scores `beta`. There is a limit only while `alpha` is below 1 over the
    graph's largest eigenvalue; otherwise the error says how small it must be.
    """
    matrix, stopping = Matrix.of(graph, direction), Stopping(max_iterations, tolerance)
    rounds, numbers, previous = Rounds(matrix, alpha, 1.0), count(), np.zeros(graph.node_count)

    @cache
    def require_limit() -> None:
        eigenvalue = _largest_eigenvalue(graph, direction)
        if alpha * eigenvalue >= 1 - _BOUND_PRECISION:
            bound = f"on this graph it must be below about {1 / eigenvalue:.4g}"
            raise ArgumentError(f'The scores diverge with "alpha" at {alpha:g}: {bound}.')

    def step(scores: Floats) -> Floats:
        nonlocal previous
        previous, following = scores, rounds.step(scores)
        if next(numbers) > _SUSPECT_ROUNDS or not rounds.measure().largest <= _SUSPECT_RISE:
            require_limit()
        return following

    first_round = Outcome(np.ones(graph.node_count), iterations=1)
    outcome = iterate(
        step, first_round, stopping, extrapolate=stopping.allows_shortcuts(matrix), measure=rounds.measure
    )
    scores = outcome.scores  # in units of beta
    # If none rose by 1, each previous score exceeded what it drew, which proves a limit (Collatz and Wielandt).
    if (scores - previous).max(initial=0.0) >= 1 - _BOUND_PRECISION:
        require_limit()
    largest = float(scores.max(initial=1.0))
    if not normalized and largest * beta == np.inf:
        raise DataError(f'The scores overflow with "beta" at {beta:g}.')
    return Output({"rank": scale_to_unit(scores / largest) if normalized else scores * beta}, outcome.stats)


def _largest_eigenvalue(graph: GraphView, direction: Direction) -> float:
    symmetric = direction == "both" or graph.topology.symmetric
    if not symmetric:  # edges on no cycle add nothing to it, and would keep the iteration from settling
        components = strong_components(graph.topology)
        graph = graph.where_edges(components[graph.sources] == components[graph.targets])
    matrix, unit = Matrix.of(graph, direction), 1.0
    if len(matrix.weights):
        unit = float(matrix.weights.max()) or 1.0
        matrix = replace(matrix, weights=matrix.weights / unit)
    vector = leading_vector(matrix, Stopping(1000, _BOUND_PRECISION / 10), symmetric=symmetric).scores
    return dot(vector, matrix @ vector) * unit
