"""The k-truss (Cohen, 2008), in O(m√m log n).

While many pairs lack triangles, they are dropped together and the triangles of the rest are counted afresh, on all
threads. The last few are peeled one by one, so that a long cascade costs no more than the pairs that it removes.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.connectivity._pairs import Pairs, ParallelEdges, first_at_least, pairs_of
from uql_engine.algorithms.connectivity._triangles import triangle_batches
from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.catalog import ROW, Columns, GraphView, Param, Shape, algorithm
from uql_engine.graph.topology import Topology
from uql_engine.runtime import inline_kernel, kernel, run_ranges, signed, split_evenly

_RECOUNT_ABOVE = 0.03  # share of the pairs that lack triangles


@algorithm(Shape({}, per="edge"), example="{k: 3}")
def k_truss(
    graph: GraphView,
    *,
    k: Annotated[int, Param("Each edge must lie on k − 2 triangles.", ge=2)],
    parallel_edges: ParallelEdges = False,
) -> Columns:
    """The largest set of edges in which each lies on at least k − 2 triangles of the set.

    Direction is ignored, and loops are never in the truss. All the edges between two nodes are in it, or none.
    Writeback stores true on its edges.
    """
    pairs, needed = pairs_of(graph), k - 2
    while needed and len(pairs.heads):
        sizes = pairs.multiplicities if parallel_edges else np.ones_like(pairs.multiplicities)
        supports = np.zeros(len(sizes), np.int64)
        for triangles in triangle_batches(pairs):
            _add_supports(triangles, sizes, supports)
        weak = supports < needed
        if weak.mean() <= _RECOUNT_ABOVE:
            pairs = pairs.where(_survivors(pairs, sizes, supports, needed)) if weak.any() else pairs
            break
        pairs = pairs.where(~weak)
    return {ROW: arrays.indices_of(pairs.of_edges(graph) != MISSING)}


def _survivors(pairs: Pairs, sizes: Indices, supports: Ints, needed: int) -> Mask:
    # The pairs ascend by tail and then by head, so each rank's list of both directions ascends too.
    lists = Topology(len(pairs.nodes), pairs.tails, pairs.heads).adjacency("both")
    queue, weak = np.empty(len(sizes), np.uint32), arrays.indices_of(supports < needed)
    queue[: len(weak)] = weak
    present = np.ones(len(sizes), np.bool_)
    layout = (pairs.tails, pairs.heads, lists.offsets, lists.targets, lists.edges, sizes)
    state = (supports, present, queue, np.array([len(weak)]))
    run_ranges(
        _peel, split_evenly(len(sizes), 10_000), *layout, needed, *state, serial=True, work=pairs.running_steps[-1]
    )
    return present


@kernel
def _add_supports(triangles: Array, sizes: Indices, supports: Ints) -> None:
    for row in range(len(triangles)):
        first, second, third = triangles[row, 0], triangles[row, 1], triangles[row, 2]
        supports[first] += signed(sizes[second]) * signed(sizes[third])
        supports[second] += signed(sizes[first]) * signed(sizes[third])
        supports[third] += signed(sizes[first]) * signed(sizes[second])


@inline_kernel
def _weaken(pair: int, loss: int, needed: int, supports: Ints, queue: Indices, queued: Ints) -> None:
    if supports[pair] - loss < needed <= supports[pair]:
        queue[queued[0]] = pair
        queued[0] += 1
    supports[pair] -= loss


@kernel
def _peel(
    start: int,
    stop: int,
    tails: Indices,
    heads: Indices,
    offsets: Indices,
    neighbors: Indices,
    arc_pairs: Indices,
    sizes: Indices,
    needed: int,
    supports: Ints,
    present: Mask,
    queue: Indices,
    queued: Ints,
) -> None:
    for place in range(start, stop):
        if place >= queued[0]:
            return
        pair = queue[place]
        present[pair] = False
        tail, head, size = tails[pair], heads[pair], signed(sizes[pair])
        match, end = signed(offsets[head]), signed(offsets[head + 1])
        for arc in range(offsets[tail], offsets[tail + 1]):
            if not present[arc_pairs[arc]]:
                continue
            match = first_at_least(neighbors, match, end, neighbors[arc])
            if match < end and neighbors[match] == neighbors[arc] and present[arc_pairs[match]]:
                one, other = arc_pairs[arc], arc_pairs[match]
                _weaken(one, size * signed(sizes[other]), needed, supports, queue, queued)
                _weaken(other, size * signed(sizes[one]), needed, supports, queue, queued)
