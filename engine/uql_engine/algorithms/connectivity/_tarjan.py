"""Tarjan's search for strong components (1972), with an explicit stack: O(n + m)."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from uql_engine.arrays import MISSING, Array, Indices, Ints
from uql_engine.graph.topology import Adjacency
from uql_engine.runtime import current_job, inline_kernel, kernel, prefetch, signed, split_evenly

_LOOK_AHEAD = 8
_STEPS_AT_ONCE = 500_000
_OPEN, _NEXT_ROOT, _NEXT_LABEL = 1, 2, 3  # places in the counters of `_search`


class Tarjan:
    """Gives `marks` labels that count down from MISSING, so that no arc leads to a lower one."""

    def __init__(self, adjacency: Adjacency) -> None:
        count = len(adjacency.offsets) - 1
        self._lists, self.marks = (adjacency.offsets, adjacency.targets), np.zeros(count, np.uint32)
        self._stacks = np.empty((count, 3), np.uint32), np.empty(count, np.uint32)
        self._counters = np.array([0, 0, 0, MISSING])

    def label(self, nodes: Indices, most_open: int = MISSING) -> bool:
        """Label a set whose arcs lead only to itself and to labelled nodes, and tell whether that was done.

        It gives up soon after more than `most_open` nodes wait for their component to be complete.
        """
        self._counters[_NEXT_ROOT], search = 0, _search.sized(max(map(len, self._lists)))
        for start, stop in pairwise(split_evenly(2 * len(nodes), min(_STEPS_AT_ONCE, most_open))):
            current_job().report(start, 2 * len(nodes))
            search(start, stop, *self._lists, nodes, self.marks, *self._stacks, self._counters)
            if self._counters[_OPEN] > most_open:
                return False
        return True

    def new_label(self) -> np.uint32:
        self._counters[_NEXT_LABEL] -= 1
        return np.uint32(self._counters[_NEXT_LABEL] + 1)


@inline_kernel
def _fetch_neighbors(offsets: Indices, targets: Indices, marks: Indices, node: int) -> None:
    for arc in range(offsets[node], offsets[node + 1]):
        prefetch(marks, targets[arc])
        prefetch(targets, offsets[targets[arc]])


@kernel
def _search(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    roots: Indices,
    marks: Indices,
    path: Array,
    unassigned: Indices,
    counters: Ints,
) -> None:
    """Take steps `start` to `stop`, each of which enters or leaves one node.

    A node's mark is 0 until it is entered, then its place in `unassigned` from 1, and at last its component's label.
    Labels count down from MISSING, so they are above every place. A row of `path` holds a node, its next arc, and
    the lowest mark that it is known to reach.
    """
    depth, unassigned_count, next_root, label = counters[0], counters[1], counters[2], counters[3]
    for _ in range(start, stop):
        if depth == 0:
            while marks[roots[next_root]]:
                next_root += 1
            child = roots[next_root]
            _fetch_neighbors(offsets, targets, marks, roots[min(next_root + _LOOK_AHEAD, len(roots) - 1)])
        else:
            node, arc, lowest = path[depth - 1, 0], signed(path[depth - 1, 1]), path[depth - 1, 2]
            last_arc = offsets[node + 1]
            while arc < last_arc and marks[targets[arc]]:
                lowest = min(lowest, marks[targets[arc]])
                arc += 1
            if arc == last_arc:
                depth -= 1
                if lowest < marks[node]:
                    path[depth - 1, 2] = min(path[depth - 1, 2], lowest)
                    continue
                while unassigned_count >= lowest:
                    unassigned_count -= 1
                    marks[unassigned[unassigned_count]] = label
                label -= 1
                continue
            child = targets[arc]
            path[depth - 1, 1], path[depth - 1, 2] = arc + 1, lowest
        _fetch_neighbors(offsets, targets, marks, child)
        unassigned[unassigned_count] = child
        unassigned_count += 1
        marks[child] = unassigned_count
        path[depth, 0], path[depth, 1], path[depth, 2] = child, offsets[child], unassigned_count
        depth += 1
    counters[0], counters[1], counters[2], counters[3] = depth, unassigned_count, next_root, label
