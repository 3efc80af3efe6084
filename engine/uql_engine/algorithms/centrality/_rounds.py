"""Rounds of x ← entry + links · (gain × x). One pass over the nodes ends a round, measures it and prepares the next."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._matrix_in_parts import MatrixInParts
from uql_engine.algorithms._product import FEWEST_PRODUCTS
from uql_engine.algorithms.centrality._power import Movement, node_ranges
from uql_engine.arrays import Floats
from uql_engine.runtime import inline_kernel, kernel, run_ranges
from uql_engine.runtime.intrinsics import prefetch_to_write

_NODES_AHEAD = np.uint64(256)


class Rounds:
    """Given the part of its score that each node `passes` on, `entry` shares out what is then left of a total of 1."""

    def __init__(
        self, links: Matrix | MatrixInParts, gain: Floats | float, entry: Floats | float, passes: Floats | None = None
    ) -> None:
        self._multiply, self._work = links.multiplier(), links.size * FEWEST_PRODUCTS
        self._terms = tuple(np.atleast_1d(term) for term in (entry, gain, 0.0 if passes is None else passes))
        self._scores: Floats | None = None  # those that the shares are of

    def step(self, scores: Floats) -> Floats:
        if self._scores is None:
            self._shares, self._bounds = np.empty(len(scores)), node_ranges(len(scores))
        if scores is not self._scores:
            self._finish(scores, scores, 0.0)
        received = self._multiply(self._shares)
        self._finish(scores, received, 1 - self._passed)
        return received

    def measure(self, *_: Floats) -> Movement:
        """Say what the last step did."""
        return self._movement

    def _finish(self, old: Floats, new: Floats, entering: float) -> None:
        sums = run_ranges(_finish, self._bounds, old, new, entering, *self._terms, self._shares, work=self._work)
        passed, totals, changes, largest = zip((0.0,) * 4, *sums, strict=True)
        self._scores, self._passed, self._movement = new, sum(passed), Movement(sum(totals), sum(changes), max(largest))


@inline_kernel
def term_at(term: Floats, node: int) -> float:
    """A term has a value for each node, or one for all."""
    return term[node] if len(term) > 1 else term[0]


@kernel
def _finish(
    start: int,
    stop: int,
    old: Floats,
    new: Floats,
    entering: float,
    entry: Floats,
    gain: Floats,
    passes: Floats,
    shares: Floats,
) -> tuple[float, float, float, float]:
    passed = total = change = largest = 0.0
    is_large = len(shares) > _NODES_AHEAD
    for node in range(np.uint64(start), np.uint64(stop)):
        if is_large:
            prefetch_to_write(shares, node + _NODES_AHEAD)  # the other threads have read them
        score = new[node] + entering * term_at(entry, node)
        moved = abs(score - old[node])
        new[node], shares[node] = score, score * term_at(gain, node)
        passed, total, change = passed + score * term_at(passes, node), total + score, change + moved
        largest = largest if largest > moved else moved
    return passed, total, change, largest
