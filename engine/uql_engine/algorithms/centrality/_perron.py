"""The leading eigenvector and eigenvalue of a matrix without negative entries."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.centrality._power import Outcome, Stopping, dot, iterate, scale_to_unit
from uql_engine.arrays import Floats

_BASIS_BYTES = 2**30
_FEWEST_VECTORS, _MOST_VECTORS = 8, 150


def leading_vector(matrix: Matrix, stopping: Stopping, *, symmetric: bool) -> Outcome:
    """Multiply all ones by matrix + I until they settle. The I stops a bipartite graph from swinging for ever."""

    def step(scores: Floats) -> Floats:
        product = matrix @ scores
        product += scores
        return scale_to_unit(product)

    start = Outcome(scale_to_unit(np.ones(matrix.row_count)))
    if symmetric and stopping.allows_shortcuts(matrix):
        start = lanczos(matrix.__matmul__, start.scores, stopping)
    return iterate(step, start, stopping)


def lanczos(multiply: Callable[[Floats], Floats], start: Floats, stopping: Stopping) -> Outcome:
    """Approach the limit of power iteration on a symmetric matrix, in about the square root of its rounds.

    Each product counts as a round, and two are left for the caller to check the result.
    """
    basis_size = min(max(_BASIS_BYTES // start.nbytes, _FEWEST_VECTORS), _MOST_VECTORS)
    estimate, products, close_enough = start, 0, False
    while not close_enough and (left := stopping.max_iterations - 2 - products) > 0:
        estimate, taken, close_enough = _lanczos_pass(multiply, estimate, min(basis_size, left), stopping.tolerance)
        products += taken
    return Outcome(estimate, products)


def _lanczos_pass(
    multiply: Callable[[Floats], Floats], start: Floats, most_products: int, tolerance: float
) -> tuple[Floats, int, bool]:
    from scipy.linalg import eigh_tridiagonal  # unlike a dense solver, it starts no threads to compete with ours

    # The basis is not made orthogonal again: it only drifts once the leading vector has been found.
    basis = [start]
    diagonal, beside = np.zeros((2, most_products))
    for size in range(1, most_products + 1):
        newest = size - 1
        rest = multiply(basis[newest])
        if newest:
            rest -= beside[newest - 1] * basis[newest - 1]
        diagonal[newest] = dot(rest, basis[newest])
        rest -= diagonal[newest] * basis[newest]
        beside[newest] = rest_length = math.sqrt(dot(rest, rest))
        values, vectors = eigh_tridiagonal(diagonal[:size], beside[:newest], select="i", select_range=(newest, newest))
        mix = vectors[:, -1] * math.copysign(1, vectors[0, -1])
        # The tolerance is for summed changes, which can be √n times their Euclidean length.
        wanted = max(tolerance / math.sqrt(len(start)), 1e-13)
        if close_enough := bool(rest_length * abs(mix[-1]) <= wanted * values[-1]):
            break
        rest /= rest_length
        basis.append(rest)
    estimate = np.zeros(len(start))
    for share, vector in zip(mix, basis, strict=False):
        estimate += share * vector
    return scale_to_unit(np.maximum(estimate, 0.0)), size, close_enough
