"""Edges as two arrays of ends, and the adjacency lists (CSR) that are derived from them on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.runtime import current_job, inline_kernel, kernel, prefetch, run_ranges, split_by_load, split_evenly
from uql_engine.runtime.ranges import Bounds, split_rows

T = TypeVar("T")
Direction = Literal["in", "out", "both"]
REVERSE: dict[Direction, Direction] = {"in": "out", "out": "in", "both": "both"}
_NO_MASK: Mask = np.empty(0, np.bool_)
_FEWEST_EDGES_PER_THREAD = 50_000
_EDGES_AHEAD = 24
_CACHED_ARCS = 100_000


class Memo:
    """Remembers what has been derived from something immutable."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __call__(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._values:
            with self._lock:
                if key not in self._values:
                    self._values[key] = build()
        return self._values[key]

    def get(self, key: Hashable) -> Any:
        """Return what is remembered under a key, or None."""
        return self._values.get(key)

    def put(self, key: Hashable, value: Any) -> None:
        self._values[key] = value

    def __bool__(self) -> bool:
        return bool(self._values)


class _Arcs(NamedTuple):
    """Which arcs the edges give: tail to head, and also back if `all_both_ways` or marked in `both_ways`."""

    tails: Indices
    heads: Indices
    both_ways: Mask
    all_both_ways: bool
    loops: int


class Adjacency:
    """Node v's arcs are `offsets[v]:offsets[v + 1]`, in edge order. Arc a leads to `targets[a]` by `edges[a]`."""

    def __init__(self, node_count: int, arcs: _Arcs) -> None:
        self._node_count, self._arcs = node_count, arcs
        self.offsets, self.targets = self._sort_arcs(store_edges=False)

    @cached_property
    def edges(self) -> Indices:
        return self._sort_arcs(store_edges=True)[1]

    @cached_property
    def degrees(self) -> Ints:
        return np.subtract(self.offsets[1:], self.offsets[:-1], dtype=np.int64)

    @cached_property
    def widest(self) -> int:
        """The most arcs that a node has."""
        return int(self.degrees.max(initial=0))

    @cached_property
    def bounds(self) -> Bounds:
        """Ranges of nodes that take about equally long to scan."""
        return split_rows(self.offsets)

    def _sort_arcs(self, *, store_edges: bool) -> tuple[Indices, Indices]:
        """A counting sort with one slice of the edges per thread. It is stable, so the slicing does not show."""
        edge_count = len(self._arcs.tails)
        slices = _slice_count(edge_count)
        size = max(1, -(-edge_count // slices))
        bounds = split_evenly(edge_count, size)
        cursors = np.zeros((slices, self._node_count), np.uint32)
        run_ranges(_count_arcs, bounds, size, *self._arcs, cursors, work=edge_count)
        offsets = counts_to_cursors(cursors)
        stored = np.empty(offsets[-1], np.uint32)
        run_ranges(_place_arcs, bounds, size, *self._arcs, cursors, store_edges, stored, work=edge_count)
        return offsets, stored


class SimpleAdjacency(NamedTuple):
    """Each node's distinct neighbours, ascending and without itself, and the number of arcs to each."""

    offsets: Indices
    targets: Indices
    multiplicities: Indices

    @property
    def degrees(self) -> Ints:
        return np.subtract(self.offsets[1:], self.offsets[:-1], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Topology:
    """`undirected` marks the edges that are followed both ways whatever the direction; None if there are none."""

    node_count: int
    sources: Indices
    targets: Indices
    undirected: Mask | None = None
    memo: Memo = field(default_factory=Memo, init=False)

    @cached_property
    def has_loops(self) -> bool:
        return bool((self.sources == self.targets).any())

    @cached_property
    def symmetric(self) -> bool:
        """Whether every edge is undirected, so that all directions are the same."""
        return self.undirected is not None and bool(self.undirected.all())

    def adjacency(self, direction: Direction, loops: int = 1) -> Adjacency:
        """Return the arcs that leave each node (`out`), enter it (`in`) or both. A self-loop gives `loops` arcs."""
        direction = "both" if self.symmetric else direction
        loops = loops if self.has_loops else 1
        tails, heads = (self.targets, self.sources) if direction == "in" else (self.sources, self.targets)
        both_ways = _NO_MASK if self.undirected is None or direction == "both" else self.undirected
        arcs = _Arcs(tails, heads, both_ways, direction == "both", loops)
        return self.memo(("adjacency", direction, loops), lambda: Adjacency(self.node_count, arcs))

    def simple(self, direction: Direction = "both") -> SimpleAdjacency:
        direction = "both" if self.symmetric else direction
        return self.memo(("simple", direction), lambda: _simplify(self.adjacency(REVERSE[direction])))


def _slice_count(edge_count: int) -> int:
    return max(1, min(current_job().threads, 8, edge_count // _FEWEST_EDGES_PER_THREAD))


def counts_to_cursors(by_slice: Array) -> Indices:
    """Replace each slice's count for a node by the place of its first arc there, and return the offsets."""
    offsets = np.zeros(by_slice.shape[1] + 1, np.uint32)
    np.cumsum(by_slice.sum(axis=0, dtype=np.uint32), out=offsets[1:])
    next_free = offsets[:-1]
    for counts in by_slice:
        counts[:], next_free = next_free, next_free + counts
    return offsets


def _simplify(reverse: Adjacency) -> SimpleAdjacency:
    """Transposing the reverse lists in node order sorts each list, which puts parallel arcs side by side."""
    lists, arc_count = (reverse.offsets, reverse.targets), len(reverse.targets)
    bounds = split_by_load(reverse.offsets, arc_count // _slice_count(arc_count) + 1)
    starts = np.array(bounds[:-1], np.int64)
    # For each slice and node: a cursor, and beside it in the cache the last node that led there.
    states = np.full((max(len(starts), 1), len(reverse.offsets) - 1, 2), MISSING, np.uint32)
    states[:, :, 0] = 0
    run_ranges(_count_distinct, bounds, starts, *lists, states, work=arc_count)
    offsets = counts_to_cursors(states[:, :, 0])
    states[:, :, 1] = MISSING
    simple = SimpleAdjacency(offsets, np.empty(offsets[-1], np.uint32), np.ones(offsets[-1], np.uint32))
    run_ranges(_place_distinct, bounds, starts, *lists, states, *simple[1:], work=arc_count)
    return simple


@kernel
def _count_arcs(
    start: int,
    stop: int,
    slice_size: int,
    tails: Indices,
    heads: Indices,
    both_ways: Mask,
    all_both_ways: bool,
    loops: int,
    counts_by_slice: Array,
) -> None:
    counts = counts_by_slice[start // slice_size]
    for edge in range(start, stop):
        tail, head = tails[edge], heads[edge]
        if tail == head:
            counts[tail] += loops
            continue
        counts[tail] += 1
        if all_both_ways or (len(both_ways) and both_ways[edge]):
            counts[head] += 1


@kernel
def _place_arcs(
    start: int,
    stop: int,
    slice_size: int,
    tails: Indices,
    heads: Indices,
    both_ways: Mask,
    all_both_ways: bool,
    loops: int,
    cursors_by_slice: Array,
    store_edges: bool,
    stored: Indices,
) -> None:
    cursors = cursors_by_slice[start // slice_size]
    prefetch_stop = stop - 2 * _EDGES_AHEAD if len(stored) > _CACHED_ARCS else start
    for edge in range(start, stop):
        if edge < prefetch_stop:  # two cache misses an arc: its cursor, and then the place that it names
            prefetch(cursors, tails[edge + 2 * _EDGES_AHEAD])
            prefetch(stored, cursors[tails[edge + _EDGES_AHEAD]])
            if all_both_ways or len(both_ways):
                prefetch(cursors, heads[edge + 2 * _EDGES_AHEAD])
                prefetch(stored, cursors[heads[edge + _EDGES_AHEAD]])
        tail, head = tails[edge], heads[edge]
        forward, backward = True, all_both_ways or (len(both_ways) > 0 and both_ways[edge])
        if tail == head:
            forward, backward = loops > 0, loops > 1
        if forward:
            stored[cursors[tail]] = edge if store_edges else head
            cursors[tail] += 1
        if backward:
            stored[cursors[head]] = edge if store_edges else tail
            cursors[head] += 1


@inline_kernel
def _slice_at(starts: Ints, start: int) -> int:
    index = 0
    while starts[index] != start:
        index += 1
    return index


@kernel
def _count_distinct(start: int, stop: int, starts: Ints, offsets: Indices, targets: Indices, states: Array) -> None:
    state = states[_slice_at(starts, start)]
    for node in range(start, stop):
        state[node, 1] = node
        for other in targets[offsets[node] : offsets[node + 1]]:
            state[other, 0] += state[other, 1] != node
            state[other, 1] = node


@kernel
def _place_distinct(
    start: int,
    stop: int,
    starts: Ints,
    offsets: Indices,
    targets: Indices,
    states: Array,
    neighbors: Indices,
    multiplicities: Indices,
) -> None:
    state = states[_slice_at(starts, start)]
    for node in range(start, stop):
        for arc in range(np.int64(offsets[node]), np.int64(offsets[node + 1])):
            if arc + 2 * _EDGES_AHEAD < len(targets):
                prefetch(state, 2 * np.int64(targets[arc + 2 * _EDGES_AHEAD]))
                prefetch(neighbors, state[targets[arc + _EDGES_AHEAD], 0])
            other = targets[arc]
            if other == node:
                continue
            place = state[other, 0]
            if state[other, 1] == node:
                multiplicities[place - 1] += 1
            else:
                state[other, 0], state[other, 1], neighbors[place] = place + 1, node, node
