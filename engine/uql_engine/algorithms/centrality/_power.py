"""Power iteration: repeats a round until the scores settle.

Where a round is linear, the limit can be estimated from the last few: reduced rank extrapolation (Eddy, 1979) finds
the mix of them that changes least. That about halves the rounds and treats all nodes alike, so ties stay exact.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Struct

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._matrix_in_parts import MatrixInParts
from uql_engine.arrays import Floats
from uql_engine.catalog import Param, Shape
from uql_engine.errors import DataError
from uql_engine.graph.topology import Direction
from uql_engine.runtime import kernel, run_ranges, split_evenly
from uql_engine.runtime.ranges import Bounds

ITERATION_STATS = ("iterations", "converged")
RANK_SHAPE = Shape({"rank": float}, stats=ITERATION_STATS)
DrawsOn = Annotated[Direction, Param("Take scores from predecessors (in), successors (out) or both.")]
MaxLoops = Annotated[int, Param("Stop after this many rounds, with a warning.", ge=1, aliases=("max_loop_num",))]

_SHORTCUT_SIZE = 50_000
_SHORTCUT_ROUNDS = 100
_MIXED_ROUNDS = 6
_RANGE_SIZE = 50_000
_BLOCK_SIZE = 64


class Outcome(NamedTuple):
    scores: Floats
    iterations: int = 0
    converged: bool = False

    @property
    def stats(self) -> dict[str, Any]:
        return {"iterations": self.iterations, "converged": self.converged}


class Movement(NamedTuple):
    """What a round did. Each row of two-dimensional scores has its own sums, and must settle on its own."""

    total: Floats | float
    change: Floats | float
    largest: float  # of the changes


class Stopping(Struct, frozen=True):
    """When an iteration ends. With `exact`, it runs all its rounds even if the scores have settled."""

    max_iterations: int
    tolerance: float
    max_change: float = 0.0
    exact: bool = False

    @property
    def counts_rounds(self) -> bool:
        """Whether the result depends on where the rounds start."""
        return bool(self.exact or self.max_iterations < _SHORTCUT_ROUNDS or not self.tolerance or self.max_change)

    def allows_shortcuts(self, matrix: Matrix | MatrixInParts) -> bool:
        """Tell whether a faster method may choose the scores that a round starts from.

        Not where the user counts rounds, and not on small graphs, where there is nothing to gain.
        """
        return not self.counts_rounds and matrix.size >= _SHORTCUT_SIZE

    def has_settled(self, movement: Movement) -> bool:
        if not np.isfinite(movement.total).all():
            raise DataError("The scores overflow: the weights or parameters are too large, or too far apart.")
        return movement.largest < self.max_change or bool(np.all(movement.change <= self.tolerance * movement.total))


def movement_between(old: Floats, new: Floats) -> Movement:
    change = new - old
    np.abs(change, out=change)
    return Movement(new.sum(axis=-1), change.sum(axis=-1), float(change.max(initial=0.0)))


def node_ranges(node_count: int) -> Bounds:
    """An even number of them, so that two threads end together."""
    return split_evenly(node_count, node_count // (2 * (node_count // (4 * _RANGE_SIZE) + 1)) + 1)


def iterate(
    step: Callable[[Floats], Floats],
    start: Outcome,
    stopping: Stopping,
    *,
    extrapolate: bool = False,
    measure: Callable[[Floats, Floats], Movement] = movement_between,
) -> Outcome:
    """Repeat `step`, which returns new scores of 0 or more. The rounds that `start` has taken count as done."""
    scores, iterations, converged = start
    trail = _Trail() if extrapolate else None
    with np.errstate(over="ignore", invalid="ignore"):  # `has_settled` reports these
        while iterations < stopping.max_iterations and (stopping.exact or not converged):
            previous = trail.next_start(scores) if trail else scores
            scores = step(previous)
            iterations += 1
            if not stopping.exact or iterations == stopping.max_iterations:
                converged = stopping.has_settled(measure(previous, scores))
    return Outcome(scores, iterations, converged)


def dot(first: Floats, second: Floats) -> float:
    """BLAS would sum in an order that depends on its threads, and they would compete with ours."""
    return float(np.einsum("i,i->", first, second))


def scale_to_unit(scores: Floats) -> Floats:
    """Scale in place to Euclidean length 1. Zeros stay so."""
    if length := math.sqrt(dot(scores, scores)):
        scores /= length
    return scores


class _Trail:
    """The scores of the rounds since the last extrapolation."""

    def __init__(self) -> None:
        self._rounds: list[Floats] = []

    def next_start(self, scores: Floats) -> Floats:
        if len(self._rounds) == _MIXED_ROUNDS:
            scores, self._rounds = self._extrapolated(scores), []
        self._rounds.append(scores if scores.flags.carray else scores.copy())
        return scores

    def _extrapolated(self, latest: Floats) -> Floats:
        bounds, rounds = node_ranges(len(latest)), (*self._rounds, latest)
        work = _MIXED_ROUNDS**2 * len(latest)
        products = np.sum(run_ranges(_change_products, bounds, rounds, work=work), axis=(0, -1))
        products += np.tril(products, -1).T
        lengths = np.sqrt(products.diagonal())
        cosines = products / np.outer(lengths, lengths) + 1e-13 * np.eye(_MIXED_ROUNDS)
        if not np.isfinite(cosines).all():
            return latest
        mix = np.linalg.lstsq(cosines, 1 / lengths, rcond=1e-15)[0] / lengths
        mixed = np.empty_like(latest)
        changes = run_ranges(_mix, bounds, rounds, mix / mix.sum(), mixed, work=work)
        mixed_change, latest_change = np.sum(changes, axis=0)
        # Least squares can raise the summed change, on long chains for one. Plain rounds never do.
        return mixed if mixed_change < latest_change else latest


@kernel
def _change_products(start: int, stop: int, rounds: tuple[Floats, ...]) -> Floats:
    """Return the lower triangle of the dot products between the changes that the rounds made, each in parts."""
    sums, changes = np.zeros((_MIXED_ROUNDS, _MIXED_ROUNDS, _BLOCK_SIZE)), np.empty((_MIXED_ROUNDS, _BLOCK_SIZE))
    for first in range(start, stop, _BLOCK_SIZE):  # a sum for each place in a block, which vectorises
        base, size = np.uint64(first), np.uint64(min(_BLOCK_SIZE, stop - first))
        for late in range(_MIXED_ROUNDS):
            before, after = rounds[late], rounds[late + 1]
            for place in range(size):
                changes[late, place] = after[base + place] - before[base + place]
            for early in range(late + 1):
                for place in range(size):
                    sums[late, early, place] += changes[late, place] * changes[early, place]
    return sums


@kernel
def _mix(start: int, stop: int, rounds: tuple[Floats, ...], mix: Floats, mixed: Floats) -> tuple[float, float]:
    """Mix the rounds' results. Return the summed change that led to the mix, and that of the latest round."""
    mixed_change = latest_change = 0.0
    for node in range(np.uint32(start), np.uint32(stop)):
        before = after = 0.0
        for place in range(_MIXED_ROUNDS):
            before += mix[place] * rounds[place][node]
            after += mix[place] * rounds[place + 1][node]
        mixed[node] = max(after, 0.0)
        mixed_change += abs(after - before)
        latest_change += abs(rounds[_MIXED_ROUNDS][node] - rounds[_MIXED_ROUNDS - 1][node])
    return mixed_change, latest_change
