"""Similarity of feature vectors. Each measure falls as a Euclidean distance grows, so one search serves them all.

That search goes through a k-d tree (Bentley, 1975). Where a tree cannot help, it is one leaf that holds every point.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct

from uql_engine import arrays
from uql_engine.algorithms._features import Features, row_lengths, unit_rows
from uql_engine.algorithms.similarity._pairs import (
    Matches,
    all_pairs,
    best_matches,
    clear_heap,
    outranks,
    replace_worst,
    sort_heap,
)
from uql_engine.arrays import MISSING, Floats, Indices, Ints, Mask
from uql_engine.catalog import Columns
from uql_engine.runtime import current_job, inline_kernel, kernel, trailing_zeros

_COSINE, _CLOSENESS, _DISTANCE = range(3)
_MEASURES = {"cosine": _COSINE, "pearson": _COSINE, "euclidean": _CLOSENESS, "euclideanDistance": _DISTANCE}
_COSINE_STEPS = 1e14  # rounding to these keeps noise from breaking ties, and from lifting a right angle above 0
_MARGIN, _TINY = 1 + 1e-12, 1e-320  # above any rounding error, relative and absolute
_LEAF_SIZE = 24  # to twice this
_WORD = 64
_MOST_TREE_DIMENSIONS = 16
_FEWEST_TREE_SEARCHES = 200


class _Tree(NamedTuple):
    """Box 1 is the root and box b splits into 2b and 2b + 1. The last half of the boxes are the leaves."""

    axes: Indices
    cuts: Floats  # along its axis, a box's first half lies at or below its cut, and the second at or above
    lows: Floats
    highs: Floats
    members: Indices  # by leaf and place; MISSING pads
    coordinates: Floats  # by leaf, dimension and place, so that the loop over places is vectorised

    @classmethod
    def of(cls, points: Floats, nodes: Indices, depth: int = 0) -> Self:
        leaf_count, dimensions = 2**depth, points.shape[1]
        size = -(-len(nodes) // leaf_count) * leaf_count
        members = np.concatenate((nodes, np.full(size - len(nodes), MISSING, np.uint32)))
        coordinates = np.ascontiguousarray(points.take(np.resize(nodes, size), axis=0).T)
        axes, cuts = np.zeros(leaf_count, np.uint32), np.zeros(leaf_count)
        lows, highs = np.zeros((2, 2 * leaf_count, dimensions))
        bound = _bound_boxes.sized(depth * coordinates.size)
        for count in (2**level for level in range(depth)):
            current_job().check()
            level, width = slice(count, 2 * count), size // count
            bound(coordinates, lows[level], highs[level])
            axes[level] = (highs[level] - lows[level]).argmax(axis=1)
            widest = coordinates.reshape(dimensions, count, width)[axes[level], np.arange(count)]
            order = widest.argpartition(width // 2, axis=1) + np.arange(0, size, width)[:, None]
            cuts[level] = widest.take(order[:, width // 2])
            members, coordinates = members.take(order.ravel()), coordinates.take(order.ravel(), axis=1)
        if depth:
            bound(coordinates, lows[leaf_count:], highs[leaf_count:])
        leaves = np.ascontiguousarray(coordinates.reshape(dimensions, leaf_count, size // leaf_count).swapaxes(0, 1))
        return cls(axes, cuts, lows, highs, members.reshape(leaf_count, size // leaf_count), leaves)


class Vectors(Struct, frozen=True):
    """`points` has a row per node, in multiples of `unit`. Pairs have a value only if both nodes are `defined`."""

    points: Floats
    defined: Mask
    measure: int
    unit: float

    @classmethod
    def of(cls, features: Features, measure: str) -> Self:
        points, defined = features
        largest = np.abs(points).max(initial=0.0)
        unit = 1.0 if 1e-100 < largest < 1e100 else float(largest) or 1.0  # so that squares fit
        points = points / unit
        if measure == "pearson" and points.size:
            points -= points[:, :1].copy()  # a constant vector becomes exactly 0, which its mean does not promise
            points -= points.mean(axis=1, keepdims=True)
        if _MEASURES[measure] == _COSINE:
            points = unit_rows(points)
            defined = defined & (row_lengths(points) > 0)
        return cls(points, defined, _MEASURES[measure], unit)

    def pairs(self, firsts: Indices, seconds: Indices) -> Iterator[Columns]:
        leaves = _Tree.of(self.points, seconds).coordinates
        steps = np.full(len(firsts), float(leaves.size))
        work = steps.sum()

        def measure(some: Indices) -> Floats:
            scores = np.empty((len(some), len(seconds)))
            _score_pairs.sized(work)(some, self.points, leaves, self.measure, self.unit, scores)
            scores[~self.defined[some]] = scores[:, ~self.defined[seconds]] = np.nan
            return self._as_values(scores)

        return all_pairs("similarity", firsts, seconds, steps / 4, measure)

    def best(self, firsts: Indices, most: int) -> Iterator[Columns]:
        candidates, firsts = arrays.indices_of(self.defined), firsts[self.defined[firsts]]
        if not most or not len(firsts):
            return iter(())
        dimensions = self.points.shape[1]
        prunes = dimensions <= _MOST_TREE_DIMENSIONS and len(firsts) >= _FEWEST_TREE_SEARCHES
        depth = max(0, (len(candidates) // max(_LEAF_SIZE, most // 4)).bit_length() - 1) if prunes else 0
        tree = _Tree.of(self.points, candidates, depth)
        visited = min(len(candidates), (most + _LEAF_SIZE) * 2**dimensions) if depth else len(candidates)
        work = len(firsts) * visited * dimensions

        def select(some: Indices, matches: Matches, *scratch: Any) -> None:
            _select.sized(work)(some, self.points, *tree, self.measure, self.unit, *matches, *scratch)
            self._as_values(matches.values)

        def scratch() -> tuple[Floats, Ints, Floats]:
            return np.empty(tree.members.shape[1]), np.empty(depth + 1, np.int64), np.empty(depth + 1)

        steps = np.full(len(firsts), visited * dimensions / 4)
        return best_matches(firsts, np.full(len(firsts), min(most, len(candidates))), steps, select, scratch)

    def _as_values(self, scores: Floats) -> Floats:
        return np.negative(scores, out=scores) if self.measure == _DISTANCE else scores


@kernel
def _bound_boxes(coordinates: Floats, lows: Floats, highs: Floats) -> None:
    """Find the extent of boxes that hold equally many points, one after the other."""
    width = coordinates.shape[1] // len(lows)
    for dimension in range(len(coordinates)):
        for box in range(len(lows)):
            low, high = np.inf, -np.inf
            for value in coordinates[dimension][box * width : (box + 1) * width]:
                low, high = value if value < low else low, value if value > high else high
            lows[box, dimension], highs[box, dimension] = low, high


@inline_kernel
def _score(squared_distance: float, measure: int, unit: float) -> float:
    """Higher is nearer, so a distance is negated."""
    if measure == _COSINE:
        return max(np.rint((1.0 - squared_distance / 2) * _COSINE_STEPS) / _COSINE_STEPS + 0.0, -1.0)  # never -0
    distance = math.sqrt(squared_distance) * unit
    return -distance if measure == _DISTANCE else 1.0 / (1.0 + distance)


@inline_kernel
def _reach(score: float, measure: int, unit: float) -> float:
    """The reverse of `_score`, erring high: no greater squared distance scores as much."""
    if measure == _COSINE:
        return 2 * (1.0 - score) + 4 / _COSINE_STEPS
    distance = (_TINY - score if measure == _DISTANCE else _MARGIN / score - 1.0) / unit
    return distance * distance * _MARGIN + _TINY


@inline_kernel
def _squared_distances(points: Floats, node: int, leaves: Floats, leaf: int, squares: Floats) -> None:
    for place in range(len(squares)):
        squares[place] = 0.0
    for dimension in range(points.shape[1]):
        own = points[node, dimension]
        for place in range(len(squares)):
            gap = leaves[leaf, dimension, place] - own
            squares[place] += gap * gap


@inline_kernel
def _squared_distance_to_box(points: Floats, node: int, lows: Floats, highs: Floats, box: int) -> float:
    total = 0.0
    for dimension in range(points.shape[1]):
        gap = max(lows[box, dimension] - points[node, dimension], points[node, dimension] - highs[box, dimension], 0.0)
        total += gap * gap
    return total


@inline_kernel
def _within(squares: Floats, reach: float) -> np.uint64:
    """Set a bit for each square that is within reach, without a branch."""
    bits = np.uint64(0)
    for place in range(len(squares)):
        bits |= np.uint64(squares[place] <= reach) << np.uint64(place)
    return bits


@kernel
def _score_pairs(firsts: Indices, points: Floats, leaves: Floats, measure: int, unit: float, scores: Floats) -> None:
    for row in range(len(firsts)):
        _squared_distances(points, firsts[row], leaves, 0, scores[row])
        for place in range(scores.shape[1]):
            scores[row, place] = _score(scores[row, place], measure, unit)


@kernel
def _select(
    firsts: Indices,
    points: Floats,
    axes: Indices,
    cuts: Floats,
    lows: Floats,
    highs: Floats,
    members: Indices,
    leaves: Floats,
    measure: int,
    unit: float,
    counts: Ints,
    found_nodes: Indices,
    found_values: Floats,
    squares: Floats,
    waiting: Ints,
    waiting_distances: Floats,
) -> None:
    filled, floor = 0, -np.inf if measure == _DISTANCE else 0.0
    for row in range(len(firsts)):
        node = firsts[row]
        values, nodes = found_values[filled : filled + counts[row]], found_nodes[filled : filled + counts[row]]
        clear_heap(values, nodes, floor)
        waiting[0], waiting_distances[0], height = 1, 0.0, 1
        reach = _reach(values[0], measure, unit)
        while height:
            height -= 1
            box = waiting[height]
            if waiting_distances[height] > reach:
                continue
            if box > 1 and _squared_distance_to_box(points, node, lows, highs, box) > reach:
                continue
            while box < len(leaves):
                gap = points[node, axes[np.uint32(box)]] - cuts[np.uint32(box)]
                box = 2 * box + (gap >= 0)
                waiting[height], waiting_distances[height] = box ^ 1, gap * gap
                height += 1
            leaf = box - len(leaves)
            _squared_distances(points, node, leaves, leaf, squares)
            for first in range(0, len(squares), _WORD):
                near = _within(squares[first : first + _WORD], reach)
                while near:
                    place = np.uint32(first + trailing_zeros(near))
                    near &= near - np.uint64(1)
                    other, score = members[leaf, place], _score(squares[place], measure, unit)
                    if outranks(score, other, values[0], nodes[0]) and other != node and other != MISSING:
                        replace_worst(values, nodes, len(values), score, other)
                reach = _reach(values[0], measure, unit)
        counts[row] = sort_heap(values, nodes, floor)
        filled += counts[row]
