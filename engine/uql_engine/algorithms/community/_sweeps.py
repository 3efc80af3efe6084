"""Sweeps over the nodes of a level, which after the first visit only the neighbours of nodes that moved.

That follows Ozaki, Tezuka and Inaba (2016). A heavy sweep runs in two lanes, on any number of threads. Each has its own
copy of the communities, moves half of a batch, and then hears of the other's moves. Threads that share one copy lose
their gain to passing its cache lines back and forth.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from uql_engine.algorithms.community._standing import Standing, follow, move_nodes
from uql_engine.algorithms.community._tally import empty_tally
from uql_engine.arrays import Array, Indices, Mask
from uql_engine.runtime import current_job, side_by_side, split_evenly

_FEWEST_BATCHES = 16
_BATCH_LOADS = (20_000, 500_000)
_LEAST_LOAD_FOR_LANES = 600_000
_LEAST_DEGREE_FOR_LANES = 6  # with fewer links, following a move costs much of what finding it does
_MOST_SWEEPS_IN_LANES = 20  # lanes can undo each other's moves, so only a single one is sure to end
_NO_MOVES = np.empty((0, 2), np.uint32)


class _Lane:
    def __init__(self, standing: Standing, batch_size: int, work: int) -> None:
        self.standing, self.moves, self.load = standing, _NO_MOVES, 0
        self._move = move_nodes.sized(work)
        self._tally = empty_tally(standing.volumes.shape[1] + 1, standing.links)
        self._called = np.empty(batch_size + 1, np.uint32)

    def move(self, batch: Indices, due: Mask, news: Array = _NO_MOVES) -> float:
        moves = np.empty((len(batch), 2), np.uint32)
        gain, count, load = self._move(batch, due, news, moves, self._called, self.standing, self._tally)
        self.moves, self.load = moves[:count], self.load + load
        return gain


def sweeps(standing: Standing, order: Indices, load: int, work: int, in_lanes: bool) -> Iterator[float]:
    """Change `standing` one sweep at a time, and yield what each gains. The nodes of `order` have `load` links."""
    least, most = _BATCH_LOADS
    size = min(len(order), len(order) * min(max(load // _FEWEST_BATCHES, least), most) // max(load, 1) + 1)
    batches = [order[start:stop] for start, stop in pairwise(split_evenly(len(order), size))]
    lane = _Lane(standing, size, work)
    if in_lanes and load >= max(_LEAST_LOAD_FOR_LANES, _LEAST_DEGREE_FOR_LANES * len(order)):
        copies = {name: getattr(standing, name).copy() for name in ("communities", "volumes", "woken")}
        yield from _sweeps_in_lanes(lane, _Lane(standing._replace(**copies), size, work), batches, work)
    while True:
        yield sum(lane.move(batch, standing.woken) for batch in _reported(batches))


def _sweeps_in_lanes(left: _Lane, right: _Lane, batches: list[Indices], work: int) -> Iterator[float]:
    """Sweep until one was light. After each, the standing of `left` is complete."""
    for _ in range(_MOST_SWEEPS_IN_LANES):
        due, gained = left.standing.woken.copy(), 0.0
        for lane in (left, right):
            lane.standing.woken[:], lane.load = False, 0
        for batch in _reported(batches):
            half = len(batch) // 2
            calls = (
                partial(left.move, batch[:half], due, right.moves),
                partial(right.move, batch[half:], due, left.moves),
            )
            gained += sum(side_by_side(calls))
        follow.sized(work)(right.moves, left.standing)
        right.moves = _NO_MOVES
        left.standing.woken[:] |= right.standing.woken
        yield gained
        if left.load + right.load < _LEAST_LOAD_FOR_LANES:
            return


def _reported(batches: list[Indices]) -> Iterator[Indices]:
    job = current_job()
    for index, batch in enumerate(batches):
        job.report(index, len(batches))
        yield batch
