"""Lloyd's k-means (1982) from a k-means++ start (Arthur and Vassilvitskii, 2007): O(n k d) per round."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._features import FeatureColumns, features, unit_rows
from uql_engine.algorithms._partition import members_by_label
from uql_engine.arrays import MISSING, Floats, Indices
from uql_engine.catalog import ROW, Columns, File, GraphView, Nodes, Output, Param, Ref, Seed, Shape, Write, algorithm
from uql_engine.errors import ArgumentError, DataError
from uql_engine.runtime import kernel, run_ranges, split_evenly
from uql_engine.runtime.random import generator

_SHAPE = Shape(
    {"community": int, "members": Ref.NODE_LIST},
    per=None,
    stats=("iterations", "converged"),
    tables={"nodes": Shape({"community": int})},
    files={"filename": File(("ids",), prefix=pl.format("{}:", "community"))},
    writes={"property": [Write("community", table="nodes")]},
    direction=None,
)
_BLOCK = 256  # points whose distances are taken together, in vector instructions
_STEPS_PER_RANGE = 3_000_000
_COSINE_TIE = 1e-14


@algorithm(_SHAPE, example='{node_schema_property: ["age", "height"], k: 2}')
def k_means(
    graph: GraphView,
    *,
    node_schema_property: FeatureColumns,
    k: Annotated[int | None, Param("The number of clusters. Unset, as many as start_ids, or 1.", ge=1)] = None,
    start_ids: Annotated[
        Indices | None,
        Nodes(
            "The node at which each cluster's centre starts. Unset, they are drawn far apart.",
            uuid_name="start_uuids",
            keep_order=True,
            integers_are_uuids=True,
        ),
    ] = None,
    distance_type: Annotated[Literal[1, 2], Param("1 is Euclidean distance, 2 cosine similarity.")] = 1,
    max_iterations: Annotated[
        int, Param("Stop after this many rounds, with a warning.", ge=1, aliases=("loop_num",))
    ] = 1000,
    seed: Seed = 0,
) -> Output:
    """Clusters of nodes whose properties are alike. Edges play no part.

    A round assigns each node to the nearest centre, or to the first of equally near ones, and each cluster's mean
    vector becomes its new centre. An empty cluster keeps its centre. A round that changes nothing is the last. Nodes
    with a null among their properties are left out. The cosine of a vector of zeros with any other is 0.
    """
    matrix, complete = features(graph, node_schema_property)
    nodes = arrays.indices_of(complete)
    k = _checked_count(k, start_ids, len(nodes))
    points = _Points(matrix if len(nodes) == len(matrix) else matrix[nodes], by_cosine=distance_type == 2)
    if start_ids is None:
        centres = points.vectors[points.spread_out(k, generator(seed))]
    else:
        for node in start_ids[~complete[start_ids]][:1]:
            raise DataError(f"No cluster can start at {graph.describe('node', int(node))}, which has a null property.")
        centres = points.vectors[nodes.searchsorted(start_ids)]
    clusters = np.full(len(nodes), MISSING, np.uint32)
    rounds, converged = 0, False
    while not converged and rounds < max_iterations:
        rounds, converged = rounds + 1, points.assign(centres, clusters) == 0
        points.move_to_means(centres, clusters)

    def rows() -> Columns:
        offsets, members = members_by_label(clusters, k)
        return {"community": np.arange(k), "members": arrays.lists(nodes[members], np.diff(offsets))}

    return Output(rows, {"iterations": rounds, "converged": converged}, {"nodes": {ROW: nodes, "community": clusters}})


def _checked_count(k: int | None, starts: Indices | None, node_count: int) -> int:
    k = k or (1 if starts is None else max(len(starts), 1))
    if starts is not None and len(starts) != k:
        raise ArgumentError(f'"k" is {k}, so "start_ids" must name {k} different nodes, not {len(starts)}.')
    if starts is None and k > node_count:
        raise ArgumentError(f'"k" is {k}, but only {node_count} nodes have all the properties.')
    return k


class _Points:
    """Feature vectors. Cosines are taken as distances between vectors of length 1, whose square is 2 - 2 cos."""

    def __init__(self, vectors: Floats, *, by_cosine: bool) -> None:
        largest = max(vectors.max(initial=0), -vectors.min(initial=0))
        self.vectors: Floats = np.ldexp(vectors, -np.frexp(largest)[1])  # exact, and no square can overflow
        self._by_cosine = by_cosine
        self._by_feature = np.ascontiguousarray((unit_rows(vectors) if by_cosine else self.vectors).T)
        self._distances = np.empty(len(vectors))

    def assign(self, centres: Floats, clusters: Indices) -> int:
        """Put each point in the cluster of its nearest centre, and return how many moved."""
        shortfalls, tie = np.zeros(len(centres)), 0.0
        if self._by_cosine:  # a centre of zeros is 1 from every point, and a cosine of 0 makes that 2
            centres, shortfalls, tie = unit_rows(centres), np.where(centres.any(axis=1), 0.0, 1.0), _COSINE_TIE
        bounds = split_evenly(len(clusters), max(_STEPS_PER_RANGE // centres.size, _BLOCK))
        arguments = (self._by_feature, centres, shortfalls, tie, clusters, self._distances)
        return sum(run_ranges(_assign, bounds, *arguments, work=len(clusters) * centres.size))

    def move_to_means(self, centres: Floats, clusters: Indices) -> None:
        sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
        _add_members(self.vectors, clusters, sums, sizes)
        np.divide(sums, sizes[:, None], out=centres, where=sizes[:, None] > 0)

    def spread_out(self, count: int, random: np.random.Generator) -> list[int]:
        """Draw points, each with odds of its squared distance from the nearest one drawn before."""
        chosen = [int(random.integers(len(self.vectors)))]
        odds, clusters = np.full(len(self.vectors), np.inf), np.zeros(len(self.vectors), np.uint32)
        while len(chosen) < count:
            self.assign(self.vectors[chosen[-1:]], clusters)
            np.minimum(odds, self._distances, out=odds)
            odds[chosen[-1]] = 0.0
            running = np.cumsum(odds)
            chosen.append(int(running.searchsorted(running[-1] * (1 - random.random()))))
        return chosen


@kernel
def _assign(
    start: int,
    stop: int,
    by_feature: Floats,
    centres: Floats,
    shortfalls: Floats,
    tie: float,
    clusters: Indices,
    distances: Floats,
) -> int:
    squares, nearest = np.empty(_BLOCK), np.zeros(_BLOCK, np.int64)
    moved = 0
    for first in range(start, stop, _BLOCK):
        size = min(_BLOCK, stop - first)
        least, held = distances[first : first + size], clusters[first : first + size]
        for point in range(size):
            least[point] = np.inf
        for centre in range(len(centres)):
            shortfall = shortfalls[centre]
            for point in range(size):
                squares[point] = shortfall
            for feature in range(len(by_feature)):
                values, middle = by_feature[feature, first : first + size], centres[centre, feature]
                for point in range(size):
                    squares[point] += (values[point] - middle) * (values[point] - middle)
            for point in range(size):
                square, best, earlier = squares[point], least[point], nearest[point]
                nearer = int(square + tie < best)
                nearest[point] = earlier + nearer * (centre - earlier)
                least[point] = min(square, best)
        for point in range(size):
            moved += int(held[point] != nearest[point])
            held[point] = nearest[point]
    return moved


@kernel
def _add_members(vectors: Floats, clusters: Indices, sums: Floats, sizes: Floats) -> None:
    for point in range(len(clusters)):
        cluster = clusters[point]
        sizes[cluster] += 1
        for feature in range(vectors.shape[1]):
            sums[cluster, feature] += vectors[point, feature]
