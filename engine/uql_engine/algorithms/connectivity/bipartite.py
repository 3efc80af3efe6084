"""Two-colouring by breadth-first search, which stops at the first clash: O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.connectivity._cores import fetch_queued
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.catalog import GraphView, Output, Shape, algorithm
from uql_engine.runtime import kernel, run_ranges, split_evenly

_RESULT = "bipartite_result"
_BOTH_COLOURS = 3  # the colours are 1 and 2, and 0 is none


@algorithm(Shape({_RESULT: int}, per=None, stats=(_RESULT,), files={}))
def bipartite(graph: GraphView) -> Output:
    """Whether the nodes split into two sides so that every edge joins one side to the other.

    The result is 1 if so, and 0 if some cycle has an odd length. Direction and parallel edges are ignored. A loop
    gives 0, and a graph without edges gives 1.
    """
    adjacency, node_count = graph.adjacency("both"), graph.node_count
    state = (np.zeros(node_count, np.uint8), np.empty(node_count + 1, np.uint32), np.zeros(3, np.int64))
    bounds = split_evenly(node_count, 500_000)
    result = int(all(run_ranges(_colour, bounds, adjacency.offsets, adjacency.targets, *state, serial=True)))
    return Output({_RESULT: [result]}, {_RESULT: result})


@kernel
def _colour(
    start: int, stop: int, offsets: Indices, targets: Indices, colours: Array, queue: Indices, counters: Ints
) -> bool:
    """Colour the neighbours of the nodes at places `start` to `stop` of the queue. Return false after a clash."""
    queued, next_root, clashed = counters[0], counters[1], counters[2]
    for place in range(start, stop):
        if clashed:
            break
        if place == queued:
            while colours[next_root]:
                next_root += 1
            colours[next_root], queue[place] = 1, next_root
            queued += 1
        fetch_queued(offsets, targets, queue, place, queued)
        node = queue[place]
        own = colours[node]
        for arc in range(offsets[node], offsets[node + 1]):
            queue[queued] = other = targets[arc]
            queued += colours[other] == 0
            clashed |= colours[other] == own
            colours[other] = _BOTH_COLOURS - own
    counters[0], counters[1], counters[2] = queued, next_root, clashed
    return not clashed
