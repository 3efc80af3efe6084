"""A small p-cohesion around each node: greedy growth, then pruning.

Pruning tries each member once, and a try ends as soon as its cascade reaches a member that is already known to be
needed; at worst it is quadratic in the grown set.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms.connectivity._cohesion_growth import (
    ARCS_PER_CALL,
    HUB_DEGREE,
    INSIDE,
    NEEDED,
    OUTSIDE,
    Tournament,
    degree,
    grow,
    shift,
)
from uql_engine.arrays import Array, Indices
from uql_engine.catalog import ROW, Columns, File, GraphView, Ids, Output, Param, Ref, Shape, algorithm
from uql_engine.catalog.shape import Stats
from uql_engine.runtime import current_job, kernel, map_ranges, signed, split_evenly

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

    The set grows from the node: the member of lowest `_uuid` that is short of neighbours adds whichever of its
    other neighbours would lack the fewest, with ties to most neighbours inside and then to the lowest `_uuid`.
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
        self._tree = Tournament(np.empty(2 * node_count, np.uint32), np.zeros(node_count, np.uint32))
        self._grow, self._prune, self._collect = grow.sized(work), _prune.sized(work), _collect.sized(work)

    def around(self, seed: int) -> Indices:
        counters = np.zeros(2, np.int64)
        while not self._grow(*self._state, self._needs, seed, self._members, self._queue, self._tree, counters):
            current_job().check()
        members = np.sort(self._members[: counters[0]])
        untried = len(members)
        while untried := self._prune(*self._state, members, untried, self._queue):
            current_job().check()
        return np.sort(self._queue[: self._collect(*self._state, seed, self._queue)])


@kernel
def _cascade(
    offsets: Indices, targets: Indices, shortfalls: Array, status: Array, first: int, fallen: Indices, keep: bool
) -> tuple[int, int]:
    """Drop a member and all that then fall short. If a needed one does, so is the first needed, and all come back.

    They also do without `keep`. Return the arcs that were read to no end, and the member that had most of them.
    """
    status[first], fallen[0] = OUTSIDE, first
    gone, fallen_count, failed = 0, 1, False
    while gone < fallen_count and not failed:
        node = fallen[gone]
        gone += 1
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            shortfalls[other] += 1
            if status[other] != OUTSIDE and shortfalls[other] > 0:
                if status[other] == NEEDED:
                    failed = True
                else:
                    status[other], fallen[fallen_count] = OUTSIDE, other
                    fallen_count += 1
    arcs, busiest, most = 0, first, 0
    if failed or not keep:
        for index in range(fallen_count):
            status[fallen[index]] = INSIDE
            if index < gone:
                read = shift(offsets, targets, shortfalls, fallen[index], -1)
                arcs += read
                if read > most:
                    busiest, most = signed(fallen[index]), read
        status[first] = NEEDED if failed else INSIDE
    return arcs, busiest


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
    """Try for a while to drop the first `untried` members, from the last. Return how many are still untried.

    A hub that falls in a failed try is probed out of turn: if it is needed now, it stays so, and stops later cascades.
    Probes may cost as much as the failed tries have.
    """
    tried_arcs = probed_arcs = 0
    while untried and tried_arcs < ARCS_PER_CALL:
        untried -= 1
        if status[members[untried]] != INSIDE:
            continue
        arcs, busiest = _cascade(offsets, targets, shortfalls, status, signed(members[untried]), fallen, True)
        tried_arcs += arcs
        if status[busiest] == INSIDE and degree(offsets, busiest) >= HUB_DEGREE and probed_arcs < tried_arcs:
            probed_arcs += _cascade(offsets, targets, shortfalls, status, busiest, fallen, False)[0]
    return untried


@kernel
def _collect(offsets: Indices, targets: Indices, shortfalls: Array, status: Array, seed: int, found: Indices) -> int:
    """Move the set to `found`, and return its size. It is connected, since pruning spares only what the seed needs."""
    status[seed], found[0] = OUTSIDE, seed
    done, count = 0, 1
    while done < count:
        node = found[done]
        done += 1
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            shortfalls[other] += 1
            if status[other] != OUTSIDE:
                status[other], found[count] = OUTSIDE, other
                count += 1
    return count
