"""Drops, round by round, the edges from a node that none enters or to one that none leaves (McLendon et al., 2005).

They lie on no cycle. It needs no adjacency and has no branch to mispredict, and it leaves little of a sparse graph.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.graph.topology import Topology
from uql_engine.runtime import kernel, run_ranges, split_evenly

_MOST_EDGES_PER_NODE = 3
_MOST_KEPT = 0.92  # share of the edges; with more, another round would cost more than it saves
_MOST_ROUNDS = 100
_RANGE_SIZE = 125_000
_BLOCK_SIZE = 1024


class Trimmed(NamedTuple):
    """Node v of `inner` is `nodes[v]` of the whole graph."""

    inner: Topology
    nodes: Indices
    last_left: Array  # by node of the whole graph: the last round that kept an edge from it, or 0
    last_entered: Array

    def whole_labels(self, inner_labels: Indices) -> Indices:
        """Extend a numbering in topological order. Sources come first, as they were trimmed, and sinks in reverse."""
        stages = np.where(self.last_entered <= self.last_left, self.last_entered, ~self.last_left)
        stages[self.nodes] = _MOST_ROUNDS + 1
        before, count = np.count_nonzero(stages <= _MOST_ROUNDS), len(stages)
        numbers, labels = arrays.indices(0, count), np.empty(count, np.uint32)
        if len(inner_labels):
            numbers[before + len(inner_labels) :] -= len(inner_labels) - inner_labels.max() - 1
        labels[stages.argsort(kind="stable")] = numbers
        labels[self.nodes] = inner_labels + np.uint32(before)
        return labels


def trimmed(topology: Topology) -> Trimmed | None:
    """Return None where too little would go."""
    count, edge_count = topology.node_count, len(topology.sources)
    if topology.undirected is not None or not 0 < edge_count <= _MOST_EDGES_PER_NODE * count:
        return None
    stamps, kept = np.zeros((2, count), np.uint8), np.empty((2, edge_count), np.uint32)
    kept[0], kept[1] = topology.sources, topology.targets
    bounds = split_evenly(edge_count, size := -(-edge_count // (2 * -(-edge_count // (2 * _RANGE_SIZE)))))
    firsts, stops = np.array(bounds[:-1]), np.array(bounds[1:])
    before, left = np.inf, edge_count
    for number in range(1, _MOST_ROUNDS + 1):
        run_ranges(_stamp, range(3), firsts, stops, kept, number, stamps)
        if left >= _MOST_KEPT * before or number == _MOST_ROUNDS:
            break
        run_ranges(_keep_inner, bounds, size, stops, number, *kept, *stamps)
        before, left = left, int((stops - firsts).sum())
    if left >= _MOST_KEPT * edge_count:
        return None
    nodes, places = arrays.indices_of(np.maximum(*stamps) == number), np.empty(count, np.uint32)
    places[nodes] = arrays.indices(0, len(nodes))
    starts, ends = places.take(np.hstack([kept[:, start:stop] for start, stop in zip(bounds, stops, strict=False)]))
    return Trimmed(Topology(len(nodes), starts, ends), nodes, *stamps)


@kernel
def _stamp(side: int, _: int, firsts: Ints, stops: Ints, kept: Array, number: int, stamps: Array) -> None:
    """A thread takes the starts or the ends of all edges: two that wrote to one array would fight for its lines."""
    nodes, own = kept[side], stamps[side]
    for part in range(len(firsts)):
        for edge in range(np.uint64(firsts[part]), np.uint64(stops[part])):
            own[nodes[edge]] = number


@kernel
def _keep_inner(
    start: int,
    _: int,
    range_size: int,
    stops: Ints,
    number: int,
    starts: Indices,
    ends: Indices,
    last_left: Array,
    last_entered: Array,
) -> None:
    """Move the edges that the next round keeps to the start of their range, and note where they stop."""
    stop, filled, keeps = stops[start // range_size], np.uint64(start), np.empty(_BLOCK_SIZE, np.bool_)
    for first in range(start, stop, _BLOCK_SIZE):
        base, size = np.uint64(first), np.uint64(min(_BLOCK_SIZE, stop - first))
        for place in range(size):  # apart from the moves, so that the cache misses overlap
            keeps[place] = min(last_entered[starts[base + place]], last_left[ends[base + place]]) == number
        for place in range(size):
            tail, head, is_kept = starts[base + place], ends[base + place], keeps[place]
            starts[filled], ends[filled] = tail, head
            filled += np.uint64(is_kept)
    stops[start // range_size] = filled
