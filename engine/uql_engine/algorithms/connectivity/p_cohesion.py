"""A small p-cohesion around each node: greedy growth, then pruning.

Growth costs the degree of a short member for each node added. Pruning tries each member once, and a try ends as soon
as its cascade reaches a member that is already known to be needed; at worst it is quadratic in the grown set.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.catalog import ROW, Columns, File, GraphView, Ids, Output, Param, Ref, Shape, algorithm
from uql_engine.catalog.shape import Stats
from uql_engine.runtime import current_job, inline_kernel, kernel, map_ranges, signed, split_evenly

_OUTSIDE, _INSIDE, _NEEDED = 0, 1, 2
_ARCS_PER_CALL = 20_000_000
_NODES_PER_BATCH = 32
_ROUNDING = 1 - 1e-12  # so that 0.28 × 25 needs 7
_SHAPE = Shape(
    {"size": int, "members": Ref.NODE_LIST},
    stats=("subgraph_count", "max_size"),
    files={"filename": File(("ids",), prefix=pl.format("subgraph{}:", "index"))},
    writes={},
)


@algorithm(_SHAPE, example='{ids: ["Ada"], p: 0.5}')
def p_cohesion(
    graph: GraphView,
    *,
    p: Annotated[float, Param("The share of its neighbours that each member must have in the set.", gt=0, lt=1)],
    ids: Ids = None,
) -> Output:
    """For each node, a small connected set around it in which everyone has a given share of their neighbours.

    The set grows from the node: the member of lowest `_uuid` that is short of neighbours brings in the outside
    neighbour that would itself be least short, with ties to most neighbours inside and then to the lowest `_uuid`.
    Members that can be spared are then dropped, by descending `_uuid`. So no smaller set within it would do, though
    a different, smaller one may exist. Direction, loops and parallel edges are ignored, and an isolated node is a
    set of its own.
    """
    simple = graph.simple()
    seeds = arrays.indices(0, graph.node_count) if ids is None else ids
    needs = np.ceil(simple.degrees * (p * _ROUNDING)).astype(np.int32)
    sizes = np.zeros(len(seeds), np.int64)

    def batch(start: int, stop: int, search: _Search) -> Columns:
        sets = [search.around(seed) for seed in seeds[start:stop].tolist()]
        sizes[start:stop] = lengths = np.array([len(members) for members in sets])
        return {ROW: seeds[start:stop], "size": lengths, "members": arrays.lists(np.concatenate(sets), lengths)}

    def rows() -> Iterator[Columns]:
        bounds, work = split_evenly(len(seeds), _NODES_PER_BATCH), len(seeds) * int(np.square(simple.degrees).sum())
        return map_ranges(batch, bounds, scratch=lambda: (_Search(simple.offsets, simple.targets, needs, work),))

    def stats() -> Stats:
        if not sizes.all():
            for _ in rows():
                pass
        return {"subgraph_count": len(seeds), "max_size": sizes.max(initial=0)}

    return Output(rows, stats)


class _Search:
    """One thread's working arrays. Each search leaves them as it found them, so it costs only what it visits."""

    def __init__(self, offsets: Indices, targets: Indices, needs: Array, work: int) -> None:
        node_count = len(needs)
        self._needs = needs
        # `shortfalls` is each node's need less its neighbours in the set, whether or not it is a member.
        self._state = (offsets, targets, needs.copy(), np.zeros(node_count, np.uint8))
        self._members, self._queue = np.empty(node_count, np.uint32), np.empty(node_count, np.uint32)
        self._grow, self._prune, self._collect = _grow.sized(work), _prune.sized(work), _collect.sized(work)

    def around(self, seed: int) -> Indices:
        counters = np.zeros(2, np.int64)
        while not self._grow(*self._state, self._needs, seed, self._members, self._queue, counters):
            current_job().check()
        members = np.sort(self._members[: counters[0]])
        untried = len(members)
        while untried := self._prune(*self._state, members, untried, self._queue):
            current_job().check()
        return np.sort(self._queue[: self._collect(*self._state, seed, self._queue)])


@inline_kernel
def _shift(offsets: Indices, targets: Indices, shortfalls: Array, node: int, change: int) -> int:
    """Tell a node's neighbours that it has joined (-1) or left (1). Return how many they are."""
    for arc in range(offsets[node], offsets[node + 1]):
        shortfalls[targets[arc]] += change
    return signed(offsets[node + 1]) - signed(offsets[node])


@inline_kernel
def _sift_up(heap: Indices, place: int, node: int) -> None:
    while place and heap[(place - 1) >> 1] > node:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = node


@inline_kernel
def _drop_lowest(heap: Indices, size: int) -> None:
    """Remove the top of a heap that then has `size` items."""
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    _sift_up(heap, place, heap[size])


@inline_kernel
def _best_outsider(
    offsets: Indices, targets: Indices, shortfalls: Array, status: Array, needs: Array, node: int
) -> int:
    best, best_key = -1, 0
    for arc in range(offsets[node], offsets[node + 1]):
        other = targets[arc]
        shortfall = signed(shortfalls[other])
        key = (max(shortfall, signed(0)) << 32) - (needs[other] - shortfall)
        if status[other] == _OUTSIDE and (best < 0 or key < best_key):
            best, best_key = signed(other), key
    return best


@kernel
def _grow(
    offsets: Indices,
    targets: Indices,
    shortfalls: Array,
    status: Array,
    needs: Array,
    seed: int,
    members: Indices,
    short: Indices,
    counters: Ints,
) -> bool:
    """Add members for a while, and return whether none is short. `short` is a heap of those that may be."""
    size, short_count, arcs = counters[0], counters[1], 0
    while arcs < _ARCS_PER_CALL and (short_count or not size):
        added = seed
        if size:
            lowest = short[0]
            if shortfalls[lowest] <= 0:
                short_count -= 1
                _drop_lowest(short, short_count)
                continue
            added = _best_outsider(offsets, targets, shortfalls, status, needs, lowest)
            arcs += signed(offsets[lowest + 1]) - signed(offsets[lowest])
        status[added], members[size] = _INSIDE if size else _NEEDED, added
        arcs += _shift(offsets, targets, shortfalls, added, -1)
        _sift_up(short, short_count, added)
        size, short_count = size + 1, short_count + 1
    counters[0], counters[1] = size, short_count
    return short_count == 0


@kernel
def _prune(
    offsets: Indices,
    targets: Indices,
    shortfalls: Array,
    status: Array,
    members: Indices,
    untried: int,
    fallen: Indices,
) -> int:
    """Try for a while to drop the first `untried` members, from the last. Return how many are still untried."""
    arcs = 0
    while untried and arcs < _ARCS_PER_CALL:
        untried -= 1
        tried = members[untried]
        if status[tried] != _INSIDE:
            continue
        status[tried], fallen[0] = _OUTSIDE, tried
        gone, fallen_count, failed = 0, 1, False
        while gone < fallen_count and not failed:
            node = fallen[gone]
            gone += 1
            for arc in range(offsets[node], offsets[node + 1]):
                other = targets[arc]
                shortfalls[other] += 1
                if status[other] != _OUTSIDE and shortfalls[other] > 0:
                    if status[other] == _NEEDED:
                        failed = True
                    else:
                        status[other], fallen[fallen_count] = _OUTSIDE, other
                        fallen_count += 1
        if failed:
            for index in range(fallen_count):
                status[fallen[index]] = _INSIDE
                if index < gone:
                    arcs += _shift(offsets, targets, shortfalls, fallen[index], -1)
            status[tried] = _NEEDED
    return untried


@kernel
def _collect(offsets: Indices, targets: Indices, shortfalls: Array, status: Array, seed: int, found: Indices) -> int:
    """Move the set to `found`, and return its size. It is connected, since pruning spares only what the seed needs."""
    status[seed], found[0] = _OUTSIDE, seed
    done, count = 0, 1
    while done < count:
        node = found[done]
        done += 1
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            shortfalls[other] += 1
            if status[other] != _OUTSIDE:
                status[other], found[count] = _OUTSIDE, other
                count += 1
    return count
