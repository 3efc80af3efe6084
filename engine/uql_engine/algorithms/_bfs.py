"""Breadth-first search, from one source or from many at once.

One source is searched top-down while the frontier is small and bottom-up while it is large (Beamer et al., 2012).
Many are searched 64 at a time, one to each bit of a word (Then et al., 2014). Those that share a word are chosen
near each other, so that they reach a node within a few levels of each other even where the diameter is large.
Where they still could not share much, they run one by one.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.algorithms._bit_search import BY_NODE, BY_PAIR, BY_SOURCE, LANES, nearby_order, tally_hops, word_scratch
from uql_engine.algorithms._tallies import COUNT, FARTHEST, merge_tallies, new_tallies, record
from uql_engine.arrays import MISSING, Array, Floats, Indices, Ints, Mask
from uql_engine.graph.topology import REVERSE, Adjacency, Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import (
    current_job,
    fold_ranges,
    inline_kernel,
    items_in_shares,
    kernel,
    prefetch,
    run_ranges,
    signed,
    split_evenly,
    trailing_zeros,
)
from uql_engine.runtime.kernel import Kernel
from uql_engine.runtime.ranges import Bounds
from uql_engine.runtime.vectors import SLACK, copy_run

UNBOUNDED = 2**62
_STEPS_PER_RANGE = 20_000_000
_SHALLOW = 40  # levels
_AHEAD = 24


class Hops(NamedTuple):
    """The distances that count, both ends included."""

    first: int = 1
    last: int = UNBOUNDED


ANY_HOPS = Hops()


def hop_distances(graph: GraphView, direction: Direction, source: int) -> Indices:
    """Return the fewest hops from `source` to each node, or MISSING."""
    forward, count = graph.adjacency(direction), graph.node_count
    wide = (len(forward.targets) + count) // 12
    hops, queue = hop_scratch(count, wide)
    hops[source], queue[0], size = 0, source, 1
    top_down = expand.sized(len(forward.targets))
    while size:
        start, size = top_down(forward.offsets, forward.targets, hops, queue, size, UNBOUNDED, wide)
        if start == size:
            break
        hop, back = int(hops[queue[start]]) + 1, graph.adjacency(REVERSE[direction])
        arguments = (back.offsets, back.targets, hops == hop - 1, hop, hops, queue)
        ends = run_ranges(_step_bottom_up, back.bounds, *arguments)
        frontier = np.concatenate([queue[start:end] for start, end in zip(back.bounds, ends, strict=False)])
        size = len(frontier)
        queue[:size] = frontier
    return hops


def eccentricities(graph: GraphView, direction: Direction, sources: Indices) -> Ints:
    """Return the hops from each of some distinct sources to the farthest node that it reaches; 0 if there is none."""
    with replace(current_job(), spreads=False):  # callers ask for a few at a time, and each call would send the graph
        return hops_from(graph, direction, sources)[:, FARTHEST].astype(np.int64)


def reach_counts(graph: GraphView, direction: Direction, sources: Indices, hops: Hops = ANY_HOPS) -> Ints:
    return hops_from(graph, direction, sources, hops)[:, COUNT].astype(np.int64)


def hops_from(graph: GraphView, direction: Direction, sources: Indices, hops: Hops = ANY_HOPS) -> Floats:
    """Tally, for each of some distinct sources, its hops to the nodes that it reaches."""
    plan = _plan(graph, direction, arrays.plain(sources), hops)
    size = min(plan.range_size, -(-len(sources) // current_job().threads))

    def tally_share(some: Indices, bounds: Bounds) -> Floats:
        tallies = new_tallies(len(some))
        run_ranges(plan.loop, bounds, some, BY_SOURCE, *plan.arguments, tallies, scratch=plan.scratch, work=plan.work)
        return tallies

    tallies = np.concatenate([*items_in_shares(tally_share, plan.sources, split_evenly(len(sources), size))])
    if plan.order is not None:
        tallies[plan.order] = tallies.copy()
    return tallies


def hops_to(graph: GraphView, direction: Direction, goals: Indices) -> Floats:
    """Tally, for every node, its hops to those of some distinct goals that it reaches."""
    plan, count = _plan(graph, REVERSE[direction], goals, ANY_HOPS), graph.node_count

    def tally_range(start: int, stop: int, *scratch: Array) -> Floats:
        tallies = new_tallies(count)
        plan.loop.sized(plan.work)(start, stop, plan.sources, BY_NODE, *plan.arguments, tallies, *scratch)
        return tallies

    bounds = split_evenly(len(goals), plan.range_size)
    return fold_ranges(tally_range, bounds, merge_tallies, new_tallies(count), scratch=plan.scratch)


def hop_tables(graph: GraphView, direction: Direction, unreached: np.generic) -> Callable[[Indices], Array]:
    """Return a function for the hops from each of a few distinct sources to each node."""
    forward, back, count = graph.adjacency(direction), graph.adjacency(REVERSE[direction]), graph.node_count
    lists, arc_count = (forward.offsets, forward.targets, back.offsets, back.targets), len(forward.targets)

    def hop_table(sources: Indices) -> Array:
        table = np.full((len(sources), count), unreached)
        search = tally_hops.sized(table.size + arc_count)
        search(0, len(sources), sources, BY_PAIR, *lists, 0, UNBOUNDED, table, *word_scratch(count))
        return table

    return hop_table


def most_steps(adjacency: Adjacency, last_hop: int) -> int:
    """Bound the nodes and arcs that one search can touch."""
    return min(len(adjacency.offsets) + len(adjacency.targets), (adjacency.widest + 1) ** min(last_hop, 64))


def hop_scratch(node_count: int, most_arcs: int) -> tuple[Indices, Indices]:
    """The `hops` and `queue` of `expand`, for levels of up to so many arcs. Only the part in use is ever touched."""
    return np.full(node_count, MISSING, np.uint32), np.empty(node_count + most_arcs + _AHEAD + SLACK, np.uint32)


class _Plan(NamedTuple):
    """How to search from many sources. Where there is an `order`, they have been put in it."""

    loop: Kernel[..., None]
    sources: Indices
    order: Indices | None
    arguments: tuple[Any, ...]
    scratch: Callable[[], tuple[Array, ...]]
    range_size: int
    work: int


def _plan(graph: GraphView, direction: Direction, sources: Indices, hops: Hops) -> _Plan:
    """Searches share a word only if they are likely to arrive at the same nodes at the same levels."""
    forward, count = graph.adjacency(direction), graph.node_count
    steps = max(1, most_steps(forward, hops.last))
    size, work = max(1, _STEPS_PER_RANGE // steps), len(sources) * steps
    apart = not len(sources) or hops.last == 1 or steps * 8 < count
    deep = not apart and hops.last > _SHALLOW and depth_of(graph) > _SHALLOW
    if apart or (deep and (2 * len(sources) < count or 8 * depth_of(graph) > count)):  # scattered, or along a chain
        arguments: tuple[Any, ...] = (forward.offsets, forward.targets, *hops)
        return _Plan(
            _tally_balls, sources, None, arguments, partial(hop_scratch, count, len(forward.targets)), size, work
        )
    back, order = graph.adjacency(REVERSE[direction]), nearby_order(forward, sources)
    size = size if deep and size < LANES else max(1, size // LANES) * LANES
    arguments = (forward.offsets, forward.targets, back.offsets, back.targets, *hops)
    return _Plan(tally_hops, sources[order], order, arguments, partial(word_scratch, count), size, work // 4)


def depth_of(graph: GraphView) -> int:
    """The levels of a search from the busiest node: a measure of the diameter."""

    def measure() -> int:
        hops = hop_distances(graph, "both", int(graph.adjacency("both").degrees.argmax()))
        return int(hops.max(where=hops != MISSING, initial=0))

    return graph.derived("depth", measure)


@inline_kernel
def ball(offsets: Indices, targets: Indices, source: Any, last_hop: int, hops: Indices, queue: Indices) -> int:
    """Put the nodes within `last_hop` of the source in the queue, nearest first, and return how many they are."""
    hops[source], queue[0] = 0, source
    return expand(offsets, targets, hops, queue, np.int64(1), np.int64(last_hop), np.int64(UNBOUNDED))[1]


@inline_kernel
def forget(hops: Indices, queue: Indices, size: int) -> None:
    for index in range(size):
        hops[queue[index]] = MISSING


@kernel
def _tally_balls(
    start: int,
    stop: int,
    sources: Indices,
    mode: int,
    offsets: Indices,
    targets: Indices,
    first_hop: int,
    last_hop: int,
    tallies: Floats,
    hops: Indices,
    queue: Indices,
) -> None:
    """The same as `tally_hops`, by one plain search at a time."""
    for row in range(start, stop):
        size, index = ball(offsets, targets, sources[row], last_hop, hops, queue), 0
        while index < size:
            level_start, hop = index, hops[queue[index]]
            while index < size and hops[queue[index]] == hop:
                hops[queue[index]] = MISSING
                if mode == BY_NODE and hop >= first_hop:
                    record(tallies, np.int64(queue[index]), float(hop), 1)
                index += 1
            if mode == BY_SOURCE and hop >= first_hop:
                record(tallies, row, float(hop), index - level_start)


@kernel
def expand(
    offsets: Indices, targets: Indices, hops: Indices, queue: Indices, size: Any, last_hop: Any, most_arcs: Any
) -> tuple[int, int]:
    """Search on from the level in `queue[:size]`, up to `last_hop` or to a level with more than `most_arcs` arcs.

    Return where the nodes that were not expanded start in the queue, and where they end. A level's lists are first
    copied behind the queue, so that one long loop reads them all, with no branch to mispredict.
    """
    start = 0
    while start < size:
        stop, hop = signed(size), np.int64(hops[queue[start]]) + 1
        if hop > last_hop or size == len(hops):
            return size, size
        arc_count = np.int64(0)
        for index in range(np.uint64(start), np.uint64(stop)):
            first_arc = offsets[queue[index]]
            prefetch(targets, first_arc)
            prefetch(targets, offsets[queue[index] + 1])
            arc_count += np.int64(offsets[queue[index] + 1] - first_arc)
        if not arc_count:
            return size, size
        if arc_count > most_arcs:
            break
        filled, node = stop, queue[start]
        first_arc, last_arc = offsets[node], offsets[node + 1]
        for index in range(start, stop):
            node = queue[np.uint64(min(index + 1, stop - 1))]  # read before the copy, which would hold the reads up
            next_first, next_last = offsets[node], offsets[node + 1]
            copy_run(targets, first_arc, last_arc, queue, filled)
            filled, first_arc, last_arc = filled + signed(last_arc - first_arc), next_first, next_last
        for index in range(np.uint64(stop), np.uint64(filled)):
            prefetch(hops, queue[index + np.uint64(_AHEAD)])
            other = queue[index]
            known = hops[other]
            hops[other] = min(known, np.uint32(hop))
            queue[np.uint64(size)] = other  # kept only if it is new
            size += known == MISSING
        start = stop
    return start, size


@kernel
def _step_bottom_up(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    in_frontier: Mask,
    hop: int,
    hops: Indices,
    found: Indices,
) -> np.uint64:
    """List the nodes that the frontier leads to in `found`, from `start` on, and return where that list stops."""
    filled = np.uint64(start)
    for first in range(start, stop, 64):
        waiting = reached = np.uint64(0)
        for bit in range(min(64, stop - first)):
            node = np.uint32(first + bit)
            waiting |= np.uint64((hops[node] == MISSING) & (offsets[node] < offsets[node + 1])) << np.uint64(bit)
        while waiting:
            bit = trailing_zeros(waiting)
            waiting &= waiting - np.uint64(1)
            prefetch(targets, offsets[min(first + bit + 16, stop)])
            arc, last_arc = signed(offsets[first + bit]), signed(offsets[first + bit + 1]) - 1
            is_reached = False
            while (arc <= last_arc) & (not is_reached):
                for lane in range(4):  # a few at a time, which leaves fewer branches to mispredict
                    is_reached |= in_frontier[targets[np.uint64(min(arc + lane, last_arc))]]
                arc += 4
            reached |= np.uint64(is_reached) << np.uint64(bit)
        while reached:
            found[filled] = node = np.uint32(first + trailing_zeros(reached))
            hops[node] = hop
            filled += np.uint64(1)
            reached &= reached - np.uint64(1)
    return filled
