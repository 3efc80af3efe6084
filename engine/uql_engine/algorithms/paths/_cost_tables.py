"""The costs from a few sources to every node of a small graph, as a table.

Bellman and Ford's method runs from 32 sources at once, one to each lane of a vector. Its sweeps go to and fro along a
search order, so most graphs need few. Each cost is the same sum, in the same order, as Dijkstra's method gives.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import depth_of, hop_tables
from uql_engine.algorithms._bit_search import nearby_order
from uql_engine.algorithms._dijkstra import network_of
from uql_engine.arrays import Array, Indices
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, kernel
from uql_engine.runtime.vectors import COST_LANES, lower_row

_MOST_NODES = 16_384  # a table is scanned in full, whatever its sources reach
_MOST_SWEEPS = 48  # about as long as a search from each source takes
_LEAST_REACHED = 1 / 8
_MOST_LEVELS_FOR_BITS = 12
_CACHE_LINE = 64
UNREACHED: dict[type, float] = {np.uint16: 2**15, np.uint32: 2**31, np.float64: np.inf}  # any length more still fits


def cost_tables(graph: GraphView, direction: Direction, sources: Indices) -> Callable[[Indices], Array] | None:
    """Return a function for the costs from each of up to 64 distinct sources to each node, or `UNREACHED`.

    Return None where a search from each source would be quicker. A trial with a sample of them decides.
    """
    if graph.node_count > _MOST_NODES or len(sources) < COST_LANES:
        return None
    if graph.weights is None and depth_of(graph) <= _MOST_LEVELS_FOR_BITS:
        return hop_tables(graph, direction, np.uint16(UNREACHED[np.uint16]))
    sweeper = _Sweeper.of(graph, direction, len(sources))
    trial = sweeper.start(sources[:: len(sources) // COST_LANES][:COST_LANES])
    is_quick = sweeper.settle(trial) and (trial < UNREACHED[trial.dtype.type]).mean() >= _LEAST_REACHED
    return sweeper.table if is_quick else None


class _Sweeper(NamedTuple):
    """The lists hold the arcs that enter each node."""

    order: Indices
    offsets: Indices
    neighbors: Indices
    lengths: Array
    work: int

    @classmethod
    def of(cls, graph: GraphView, direction: Direction, source_count: int) -> _Sweeper:
        back, count = network_of(graph, REVERSE[direction]), graph.node_count
        lengths = back.lengths if len(back.lengths) else np.ones(len(back.targets))
        if (lengths == lengths.round()).all():  # the narrower the type, the more fit in a register
            lengths = lengths.astype(next(kind for kind, most in UNREACHED.items() if back.longest * count < most))
        order = nearby_order(graph.adjacency("both"), arrays.indices(0, count))
        return cls(order, back.offsets, back.targets, lengths, source_count * back.size)

    def start(self, sources: Indices) -> Array:
        size, kind = len(self.order) * COST_LANES, self.lengths.dtype
        room = np.full(size + _CACHE_LINE, UNREACHED[kind.type], kind)
        costs = room[-room.ctypes.data % _CACHE_LINE // kind.itemsize :][:size].reshape(-1, COST_LANES)
        costs[sources, np.arange(len(sources))] = 0
        return costs

    def settle(self, costs: Array) -> bool:
        return _sweep.sized(self.work)(self.order, self.offsets, self.neighbors, self.lengths, costs, _MOST_SWEEPS)

    def table(self, sources: Indices) -> Array:
        rows = np.empty((len(sources), len(self.order)), self.lengths.dtype)
        for first in range(0, len(sources), COST_LANES):
            costs = self.start(some := sources[first : first + COST_LANES])
            while not self.settle(costs):
                current_job().check()
            rows[first : first + COST_LANES] = costs[:, : len(some)].T
        return rows


@kernel
def _sweep(order: Indices, offsets: Indices, neighbors: Indices, lengths: Array, costs: Array, most: int) -> bool:
    """Tell whether the costs have settled."""
    for sweep in range(most):
        changed = False
        for place in range(len(order)):
            node = order[len(order) - 1 - place if sweep % 2 else place]
            first, last = offsets[node], offsets[node + 1]
            changed |= lower_row(costs, node, neighbors[first:last], lengths[first:last])
        if not changed:
            return True
    return False
