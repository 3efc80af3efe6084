"""Breadth-first search, from one source or from many at once.

One source is searched top-down while the frontier is small and bottom-up while it is large (Beamer et al., 2012).
Many are searched 64 at a time, one to each bit of a word (Then et al., 2014). Those that share a word are chosen
near each other, so that they reach a node within a few levels of each other even where the diameter is large.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bit_search import BY_NODE, BY_PAIR, BY_SOURCE, LANES, group_nearby, tally_hops, word_scratch
from uql_engine.algorithms._tallies import COUNT, FARTHEST, merge_tallies, new_tallies
from uql_engine.arrays import MISSING, Array, Floats, Indices, Ints, Mask
from uql_engine.graph.topology import REVERSE, Adjacency, Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, kernel, map_ranges, prefetch, run_ranges, split_by_load, split_evenly

UNBOUNDED = 2**62
_STEPS_PER_RANGE = 30_000_000
_CACHED_NODES = 50_000  # up to here, the arrays of a search stay in the processor's cache


class Hops(NamedTuple):
    """The distances that count, both ends included."""

    first: int = 1
    last: int = UNBOUNDED


ANY_HOPS = Hops()


def hop_distances(graph: GraphView, direction: Direction, source: int) -> Indices:
    """Return the fewest hops from `source` to each node, or MISSING."""
    forward = graph.adjacency(direction)
    hops, queue = hop_scratch(graph.node_count)
    hops[source], queue[0], size = 0, source, 1
    wide = (len(forward.targets) + graph.node_count) // 25
    top_down = expand.sized(len(forward.targets))
    while size:
        start, size = top_down(forward.offsets, forward.targets, hops, queue, size, UNBOUNDED, wide)
        if start == size:
            break
        hop, back = int(hops[queue[start]]) + 1, graph.adjacency(REVERSE[direction])
        arguments = (back.offsets, back.targets, hops == hop - 1, hop, hops)
        run_ranges(_step_bottom_up, split_by_load(back.offsets, 500_000), *arguments)
        frontier = np.flatnonzero(hops == hop)
        size = len(frontier)
        queue[:size] = frontier
    return hops


def eccentricities(graph: GraphView, direction: Direction, sources: Indices) -> Ints:
    """Return the hops from each of some distinct sources to the farthest node that it reaches; 0 if there is none."""
    return hops_from(graph, direction, sources)[:, FARTHEST].astype(np.int64)


def reach_counts(graph: GraphView, direction: Direction, sources: Indices, hops: Hops = ANY_HOPS) -> Ints:
    return hops_from(graph, direction, sources, hops)[:, COUNT].astype(np.int64)


def hops_from(graph: GraphView, direction: Direction, sources: Indices, hops: Hops = ANY_HOPS) -> Floats:
    """Tally, for each of some distinct sources, its hops to the nodes that it reaches."""
    searches = _Searches(graph, direction, hops)
    order = searches.nearby_order(sources)
    tallies = new_tallies(len(sources))
    size = min(searches.range_size(len(sources)), -(-len(sources) // current_job().threads))
    arguments = (sources[order], BY_SOURCE, *searches.arguments, tallies)
    work = len(sources) * searches.steps // min(max(size, 1), 4)
    run_ranges(tally_hops, split_evenly(len(sources), size), *arguments, scratch=searches.scratch, work=work)
    tallies[order] = tallies.copy()
    return tallies


def hops_to(graph: GraphView, direction: Direction, goals: Indices) -> Floats:
    """Tally, for every node, its hops to those of some distinct goals that it reaches."""
    searches = _Searches(graph, REVERSE[direction], ANY_HOPS)
    goals = goals[searches.nearby_order(goals)]
    search = tally_hops.sized(len(goals) * searches.steps)

    def tally_range(start: int, stop: int, *scratch: Array) -> Floats:
        tallies = new_tallies(graph.node_count)
        search(start, stop, goals, BY_NODE, *searches.arguments, tallies, *scratch)
        return tallies

    bounds = split_evenly(len(goals), searches.range_size(len(goals)))
    return merge_tallies(graph.node_count, map_ranges(tally_range, bounds, scratch=searches.scratch))


def hop_table(graph: GraphView, direction: Direction, sources: Indices) -> Floats:
    """Return the hops from each of a few distinct sources to each node; 0 where it is not reached."""
    searches, table = _Searches(graph, direction, ANY_HOPS), np.zeros((len(sources), graph.node_count))
    search = tally_hops.sized(len(sources) * searches.steps)
    search(0, len(sources), sources, BY_PAIR, *searches.arguments, table, *searches.scratch())
    return table


def most_steps(adjacency: Adjacency, last_hop: int) -> int:
    """Bound the nodes and arcs that one search can touch."""
    widest = int(adjacency.degrees.max(initial=0))
    return min(len(adjacency.offsets) + len(adjacency.targets), (widest + 1) ** min(last_hop, 64))


def hop_scratch(node_count: int) -> tuple[Indices, Indices]:
    """The `hops` and `queue` of `expand`."""
    return np.full(node_count, MISSING, np.uint32), np.empty(node_count + 1, np.uint32)


class _Searches:
    """The arguments of the bit-parallel kernel, and how to divide its sources."""

    def __init__(self, graph: GraphView, direction: Direction, hops: Hops) -> None:
        self._graph, self._forward = graph, graph.adjacency(direction)
        self.steps = most_steps(self._forward, hops.last)
        self._local = self.steps * LANES < graph.node_count
        back = graph.adjacency(REVERSE[direction])
        self.arguments = (self._forward.offsets, self._forward.targets, back.offsets, back.targets, *hops)

    def scratch(self) -> tuple[Array, ...]:
        return word_scratch(self._graph.node_count)

    def nearby_order(self, sources: Indices) -> Indices:
        if self._local or len(sources) <= LANES:
            return arrays.indices(0, len(sources))
        slots = np.full(self._graph.node_count, MISSING, np.uint32)
        slots[sources] = arrays.indices(0, len(sources))
        order, adjacency = arrays.plain(sources), self._forward
        for group_size in (len(sources), LANES):  # seeds in search order leave fewer scraps between the groups
            seeds, order = order, np.empty(len(sources), np.uint32)
            group_nearby(adjacency.offsets, adjacency.targets, seeds, group_size, slots != MISSING, order)
        return slots[order]

    def range_size(self, source_count: int) -> int:
        unshared = max(1, _STEPS_PER_RANGE // self.steps)
        if unshared >= LANES:
            return unshared // LANES * LANES
        return unshared if source_count <= unshared or self._is_deep() else LANES

    def _is_deep(self) -> bool:
        """Tell whether searches may pass a node at so many different levels that a full word would take too long."""

        def measure() -> bool:
            hops = hop_distances(self._graph, "both", int(self._forward.degrees.argmax()))
            return bool(hops.max(where=hops != MISSING, initial=0) > LANES)

        return self._graph.derived(("deep", self._forward), measure)


@kernel
def expand(
    offsets: Indices, targets: Indices, hops: Indices, queue: Indices, size: Any, last_hop: Any, most_arcs: Any
) -> tuple[int, int]:
    """Search on from the level in `queue[:size]`, up to `last_hop` or to a level with more than `most_arcs` arcs.

    Return where the nodes that were not expanded start in the queue, and where they end.
    """
    start = 0
    while start < size:
        stop, hop = size, np.int64(hops[queue[start]]) + 1
        if hop > last_hop or size == len(hops):
            return size, size
        arc_count = np.int64(0)
        for index in range(start, stop):
            first_arc = offsets[queue[index]]
            prefetch(targets, first_arc)
            prefetch(targets, offsets[queue[index] + 1])
            arc_count += np.int64(offsets[queue[index] + 1] - first_arc)
        if not arc_count:
            return size, size
        if arc_count > most_arcs:
            break
        for index in range(start, stop):
            if index + 8 < stop and len(hops) > _CACHED_NODES and arc_count < 6 * (stop - start):
                first_arc = offsets[queue[index + 8]]  # short lists keep the processor from reading ahead by itself
                for place in range(4):
                    prefetch(hops, targets[min(first_arc + place, len(targets) - 1)])
            node = queue[index]
            for arc in range(offsets[node], offsets[node + 1]):
                other = targets[arc]
                known = hops[other]
                hops[other] = min(known, np.uint32(hop))
                queue[np.uint64(size)] = other  # kept only if it is new, which spares a branch
                size += known == MISSING
        start = stop
    return start, size


@kernel
def _step_bottom_up(
    start: int, stop: int, offsets: Indices, targets: Indices, in_frontier: Mask, hop: int, hops: Indices
) -> None:
    for node in range(start, stop):
        if hops[node] == MISSING:
            prefetch(targets, offsets[min(node + 16, stop)])
            for arc in range(offsets[node], offsets[node + 1]):
                if in_frontier[targets[arc]]:
                    hops[node] = hop
                    break
