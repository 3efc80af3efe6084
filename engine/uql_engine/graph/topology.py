"""Edges as two arrays of ends, and the adjacency lists (CSR) that are derived from them on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.runtime import current_job, kernel, prefetch, run_ranges, split_by_load, split_evenly

T = TypeVar("T")
Direction = Literal["in", "out", "both"]
REVERSE: dict[Direction, Direction] = {"in": "out", "out": "in", "both": "both"}
_NO_MASK: Mask = np.empty(0, np.bool_)
_FEWEST_EDGES_PER_THREAD = 50_000
_EDGES_AHEAD = 24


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

    def _sort_arcs(self, *, store_edges: bool) -> tuple[Indices, Indices]:
        """A counting sort with one slice of the edges per thread. It is stable, so the slicing does not show."""
        edge_count = len(self._arcs.tails)
        slices = max(1, min(current_job().threads, 8, edge_count // _FEWEST_EDGES_PER_THREAD))
        size = max(1, -(-edge_count // slices))
        bounds = split_evenly(edge_count, size)
        cursors = np.zeros((slices, self._node_count), np.uint32)
        run_ranges(_count_arcs, bounds, size, *self._arcs, cursors, work=edge_count)
        offsets = np.zeros(self._node_count + 1, np.uint32)
        np.cumsum(cursors.sum(axis=0, dtype=np.uint32), out=offsets[1:])
        next_free = offsets[:-1]
        for counts in cursors:
            counts[:], next_free = next_free, next_free + counts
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


def _simplify(reverse: Adjacency) -> SimpleAdjacency:
    """Transposing the reverse lists in node order sorts each list, which puts parallel arcs side by side."""
    bounds, node_count = split_by_load(reverse.offsets, 4_000_000), len(reverse.offsets) - 1
    offsets = np.zeros(node_count + 1, np.uint32)
    last_seen = np.full(node_count, MISSING, np.uint32)
    run_ranges(_count_distinct, bounds, reverse.offsets, reverse.targets, last_seen, offsets[1:], serial=True)
    np.cumsum(offsets, out=offsets)
    simple = SimpleAdjacency(offsets, np.empty(offsets[-1], np.uint32), np.ones(offsets[-1], np.uint32))
    last_seen.fill(MISSING)
    cursors = offsets[:-1].copy()
    run_ranges(_place_distinct, bounds, reverse.offsets, reverse.targets, last_seen, cursors, *simple[1:], serial=True)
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
    for edge in range(start, stop):
        if edge + 2 * _EDGES_AHEAD < stop:  # two cache misses an arc: its cursor, and then the place that it names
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


@kernel
def _count_distinct(
    start: int, stop: int, offsets: Indices, targets: Indices, last_seen: Indices, counts: Indices
) -> None:
    for node in range(start, stop):
        last_seen[node] = node
        for other in targets[offsets[node] : offsets[node + 1]]:
            counts[other] += last_seen[other] != node
            last_seen[other] = node


@kernel
def _place_distinct(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    last_seen: Indices,
    cursors: Indices,
    neighbors: Indices,
    multiplicities: Indices,
) -> None:
    for node in range(start, stop):
        for other in targets[offsets[node] : offsets[node + 1]]:
            if other == node:
                continue
            if last_seen[other] == node:
                multiplicities[cursors[other] - 1] += 1
            else:
                last_seen[other] = node
                neighbors[cursors[other]] = node
                cursors[other] += 1
