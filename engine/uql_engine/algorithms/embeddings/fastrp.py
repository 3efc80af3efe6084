"""FastRP (Chen et al., 2019): O(m × dimension) for each iteration weight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from uql_engine.algorithms._features import FeatureColumns, features
from uql_engine.algorithms._matrix import Matrix, divide
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.embeddings._embedding import EMBEDDING_SHAPE, Dimension, embedding_output, require_room
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import Directed, GraphView, Output, Param, Seed, Weights, algorithm
from uql_engine.errors import ArgumentError, DataError
from uql_engine.runtime import kernel, prefetch, run_ranges, split_by_load, split_evenly
from uql_engine.runtime.random import random_below, random_bits, seed_key

_BAND = 16  # dimensions that are spread together: few enough for the vectors of many nodes to stay in the cache
_LOOKAHEAD = 8
_ROOT_OF_3 = math.sqrt(3)


@algorithm(EMBEDDING_SHAPE, name="fastRP", example="{dimension: 4}")
def fastrp(
    graph: GraphView,
    *,
    dimension: Dimension = 128,
    iterationWeights: Annotated[
        list[float] | None, Param("The weights of 1, 2, 3... steps; unset, [0, 1, 1].", ge=0)
    ] = None,
    normalizationStrength: Annotated[float, Param("Below 0, nodes of high degree count less; above, more.")] = 0.0,
    node_schema_property: FeatureColumns | None = None,
    propertyDimension: Annotated[int | None, Param("How many of the dimensions come from properties.", ge=1)] = None,
    direction: Directed = "both",
    weight: Weights = None,
    seed: Seed = 0,
) -> Output:
    """A vector for each node, made by averaging random vectors over its surroundings.

    Each node starts with a sparse random vector, times its share of the total degree to the power
    `normalizationStrength`. A step replaces each vector by the weighted mean of the neighbours', and the result is the
    sum of the steps, each times its entry in `iterationWeights`. Parallel edges each count, a self-loop counts once,
    and an isolated node gets zeros.

    With `node_schema_property`, the last `propertyDimension` numbers start as a random projection of those properties,
    in which a null counts as 0.
    """
    step_weights = [0.0, 1.0, 1.0] if iterationWeights is None else iterationWeights
    if not step_weights:
        raise ArgumentError('"iterationWeights" takes at least one number.')
    if (node_schema_property is None) != (propertyDimension is None):
        raise ArgumentError('Give both "node_schema_property" and "propertyDimension", or neither.')
    if (propertyDimension or 0) > dimension:
        raise ArgumentError(f'"propertyDimension" is at most "dimension", which is {dimension}.')
    require_room(graph.node_count, dimension)
    arcs = Matrix.of(graph, direction).moderated()
    degrees = arcs.row_sums()
    vectors = random_vectors(graph.node_count, dimension, seed)
    with np.errstate(all="ignore"):  # an overflow is reported below
        if node_schema_property is not None and propertyDimension:
            properties = features(graph, node_schema_property).matrix
            projection = random_vectors(properties.shape[1], propertyDimension, seed + 1)
            vectors[:, -propertyDimension:] = np.einsum("np,pd->nd", properties, projection)
        if normalizationStrength:
            vectors *= np.where(degrees > 0, (degrees / degrees.sum()) ** normalizationStrength, 0.0)[:, None]
        _spread(vectors, arcs, divide(1.0, degrees), step_weights)
        if not np.isfinite(vectors.sum()):
            raise DataError('The vectors overflow: "normalizationStrength", a weight or a property is too extreme.')
    return embedding_output(vectors)


def random_vectors(count: int, dimension: int, seed: int) -> Floats:
    """Each number is √3 or -√3 with chance 1/6, and otherwise 0 (Achlioptas, 2003)."""
    vectors = np.empty((count, dimension))
    run_ranges(_draw, split_evenly(count, 500_000 // dimension), seed_key(seed), vectors, work=10 * vectors.size)
    return vectors


def _spread(vectors: Floats, arcs: Matrix, scales: Floats, step_weights: Sequence[float]) -> None:
    """Replace X by w₁AX + w₂A²X + ..., where row v of A is that of `arcs` times `scales[v]`."""
    bounds = split_by_load(arcs.offsets, 50_000)
    work = arcs.size * vectors.shape[1] * len(step_weights)
    current, following, total = np.zeros((3, len(vectors), _BAND))
    for first in range(0, vectors.shape[1], _BAND):
        band = vectors[:, first : first + _BAND]
        current[:, : band.shape[1]], total[:] = band, 0.0
        for step_weight in step_weights:
            run_ranges(_average, bounds, *arcs.arrays, scales, current, following, step_weight, total, work=work)
            current, following = following, current
        band[:] = total[:, : band.shape[1]]


@kernel
def _draw(start: int, stop: int, key: np.uint64, vectors: Floats) -> None:
    for row in range(start, stop):
        draws = random_bits(key, row)
        for place in range(vectors.shape[1]):
            face = random_below(draws, place, 6)
            vectors[row, place] = _ROOT_OF_3 * (int(face == 0) - int(face == 1))


@kernel
def _average(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    weights: Floats,
    scales: Floats,
    current: Floats,
    following: Floats,
    step_weight: float,
    total: Floats,
) -> None:
    mean = np.empty(_BAND)
    for node in range(start, stop):
        for place in range(_BAND):
            mean[place] = 0.0
        for arc in range(offsets[node], offsets[node + 1]):
            ahead = np.int64(targets[min(arc + _LOOKAHEAD, len(targets) - 1)]) * _BAND
            prefetch(current, ahead)
            prefetch(current, ahead + _BAND - 1)
            other, share = targets[arc], scales[node] * weight_at(weights, arc)
            for place in range(_BAND):
                mean[place] += share * current[other, place]
        for place in range(_BAND):
            following[node, place] = mean[place]
            total[node, place] += step_weight * mean[place]
