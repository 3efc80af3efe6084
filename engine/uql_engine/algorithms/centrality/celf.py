"""Influence maximisation by lazy greedy choice (CELF; Leskovec et al., 2007) under the independent cascade.

A simulation is a *world* in which each edge is live or not, by a hash of the world and the edge. All candidates meet
the same worlds, so a gain never grows and the lazy choice is exactly the greedy one. Scoring all nodes in a world skips
what lies behind a hub that they reach (after Ohsaka et al., 2014), so it costs about O(n + m). Where many nodes have
large, different reaches, as in a deep acyclic graph, those are counted in bit sets instead.
"""

from __future__ import annotations

import heapq
from functools import reduce
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np

from uql_engine.algorithms.centrality._reach_counts import NODES_PER_PASS, reach_counts
from uql_engine.arrays import NO_INDICES, Array, Indices, Ints, indices
from uql_engine.catalog import ROW, Columns, GraphView, Param, Seed, Shape, algorithm
from uql_engine.errors import LimitError
from uql_engine.graph.topology import Topology
from uql_engine.runtime import current_job, inline_kernel, kernel, map_ranges, run_ranges, split_evenly
from uql_engine.runtime.random import random_bits, random_share, seed_key

_MOST_BYTES = 2 * 2**30
_STEPS_PER_RANGE = 1_000_000
_STEPS_PER_DRAW = 10  # what a hash costs in the uncompiled tier
_NODES_PER_LAZY_CHECK = 32  # past one check for this many nodes, scoring all of them at once is quicker
_SEARCHES_PER_TRIAL = 128
_SETUP_VISITS = 100_000  # a search visits this many nodes in the time that it takes to set up a world's bit sets
_SEEN, _BEHIND_HUB, _BEFORE_HUB = 1, 2, 4


@algorithm(
    Shape({"spread": float}, writes={}, direction="out"), example="{seedSetSize: 2, propagationProbability: 0.5}"
)
def celf(
    graph: GraphView,
    *,
    seedSetSize: Annotated[int, Param("How many nodes to choose.", ge=1)] = 1,
    monteCarloSimulations: Annotated[int, Param("How many cascades to average over.", ge=1)] = 1000,
    propagationProbability: Annotated[float, Param("The chance that an edge passes it on.", gt=0, le=1)] = 0.1,
    seed: Seed = 0,
) -> Columns:
    """The nodes from which something spreads furthest, chosen one by one.

    In a cascade, each edge that leaves a newly reached node gets one chance to reach its end. Parallel edges are
    separate chances, and self-loops do nothing. The spread of a set of nodes is the mean number that its cascades
    reach, the set included. Each step adds the node that raises the spread most, with ties by `_uuid`; the rows come in
    that order, and `spread` is the rise. The graph's nodes times the simulations may be at most 17 billion.
    """
    world_count = 1 if propagationProbability == 1 else monteCarloSimulations
    worlds = _Worlds(graph, world_count, propagationProbability, seed)
    chosen: list[int] = []
    gains: list[int] = []
    candidates: list[tuple[int, int, int]] = []  # a heap of the negated gain, the node, and the step that scored it
    checks = 0
    while (step := len(chosen)) < min(seedSetSize, graph.node_count):
        if not candidates or checks > graph.node_count // _NODES_PER_LAZY_CHECK:
            scores, taken = worlds.all_gains().tolist(), set(chosen)
            candidates = sorted((-score, node, step) for node, score in enumerate(scores) if node not in taken)
        loss, node, scored_at = heapq.heappop(candidates)
        if scored_at == step or loss == 0:
            chosen.append(node)
            gains.append(worlds.gain_of(node, choose=True))
            checks = 0
        else:
            heapq.heappush(candidates, (-worlds.gain_of(node, choose=False), node, step))
            checks += 1
    return {ROW: np.array(chosen, np.uint32), "spread": np.array(gains) / world_count}


class _Arcs(NamedTuple):
    """Adjacency lists in which an arc is live with the given chance."""

    offsets: Indices
    targets: Indices
    edges: Indices
    chance: float


class _Worlds:
    """The simulations, and in each a bit for every node that the chosen ones reach. Gains are sums over all worlds."""

    def __init__(self, graph: GraphView, count: int, chance: float, seed: int) -> None:
        row_bytes = -(-graph.node_count // 8)
        if count * row_bytes > _MOST_BYTES:
            raise LimitError(
                f"celf needs over {_MOST_BYTES >> 30} GiB for {count:,} simulations of {graph.node_count:,} nodes. "
                'Lower "monteCarloSimulations".'
            )
        self._graph, self._count, self._key = graph, count, seed_key(seed)
        self._reached = np.zeros((count, row_bytes), np.uint8)
        self._forward, self._backward = (
            _Arcs(arcs.offsets, arcs.targets, arcs.edges, chance)
            for arcs in (graph.adjacency("out"), graph.adjacency("in"))
        )
        size = graph.node_count + graph.edge_count + 1
        self._worlds_per_range = max(_STEPS_PER_RANGE // size, 1)
        self._work = _STEPS_PER_DRAW * count * size
        self._own_search = self._search_space()

    def gain_of(self, node: int, *, choose: bool) -> int:
        bounds = split_evenly(self._count, 16 * self._worlds_per_range)
        arguments = (self._forward, self._key, self._reached, node, choose, *self._own_search)
        return sum(run_ranges(_gain_of, bounds, *arguments, work=self._work, serial=True))

    def all_gains(self) -> Ints:
        """Both methods give the same gains. The first world shows whether searches are the quicker."""
        node_count = self._graph.node_count
        gains_by_thread: list[Ints] = []

        def scratch() -> tuple[Any, ...]:
            gains_by_thread.append(gains := np.zeros(node_count, np.int64))
            return self._room_for_live_arcs(), np.array([-1, 0, 0]), *self._search_space(), gains

        arguments, own = (self._forward, self._backward, self._key, self._reached), scratch()
        allowed = node_count**2 // (4 * NODES_PER_PASS) + 4 * self._graph.edge_count + 8 * node_count + _SETUP_VISITS
        for start, stop in pairwise(split_evenly(node_count, _SEARCHES_PER_TRIAL)):
            current_job().check()
            allowed -= _add_gains.sized(self._work)(start, stop, *arguments, *own)
            if allowed < 0:
                return reduce(np.add, map_ranges(self._gains_by_bit_sets, range(self._count + 1)))
        bounds = [node_count * (1 + world) for world in split_evenly(self._count - 1, self._worlds_per_range)]
        run_ranges(_add_gains, bounds, *arguments, scratch=scratch, work=self._work)
        return np.sum(gains_by_thread, axis=0)

    def _gains_by_bit_sets(self, world: int, _: int) -> Ints:
        node_count, live = self._graph.node_count, self._room_for_live_arcs()
        _keep_live.sized(self._work)(self._forward, self._key, world, live)
        sources = np.repeat(indices(0, node_count), np.diff(live.offsets))
        reached = np.unpackbits(self._reached[world], count=node_count, bitorder="little")
        return reach_counts(Topology(node_count, sources, live.targets[: len(sources)]), reached == 0)

    def _room_for_live_arcs(self) -> _Arcs:
        offsets = np.zeros(self._graph.node_count + 1, np.uint32)
        return _Arcs(offsets, np.empty(len(self._forward.targets), np.uint32), NO_INDICES, 1.0)

    def _search_space(self) -> tuple[Array, Indices]:
        return np.zeros(self._graph.node_count, np.uint8), np.empty(self._graph.node_count, np.uint32)


@inline_kernel
def _is_live(arcs: _Arcs, arc: int, world_key: np.uint64) -> bool:
    return arcs.chance == 1 or random_share(world_key, arcs.edges[arc]) < arcs.chance


@inline_kernel
def _is_set(bits: Array, index: int) -> bool:
    return bool(bits[index >> 3] >> (index & 7) & 1)


@kernel
def _search(
    arcs: _Arcs,
    world_key: np.uint64,
    reached: Array,
    source: int,
    mark: int,
    barriers: int,
    marks: Array,
    queue: Indices,
) -> int:
    """Mark and queue the unreached nodes that `source` leads to, around those marked as `barriers`. Count them."""
    if marks[source] & barriers or _is_set(reached, source):
        return 0
    marks[source] |= mark
    queue[0] = source
    done, count = 0, 1
    while done < count:
        node = queue[done]
        done += 1
        for arc in range(arcs.offsets[node], arcs.offsets[node + 1]):
            other = arcs.targets[arc]
            if _is_live(arcs, arc, world_key) and not marks[other] & barriers and not _is_set(reached, other):
                marks[other] |= mark
                queue[count] = other
                count += 1
    return count


@kernel
def _gain_of(
    start: int,
    stop: int,
    arcs: _Arcs,
    key: np.uint64,
    reached: Array,
    node: int,
    choose: bool,
    marks: Array,
    queue: Indices,
) -> int:
    gain = 0
    for world in range(start, stop):
        count = _search(arcs, random_bits(key, world), reached[world], node, _SEEN, _SEEN, marks, queue)
        gain += count
        for other in queue[:count]:
            marks[other] = 0
            if choose:
                reached[world, other >> 3] |= np.uint8(1 << (other & 7))
    return gain


@kernel
def _add_gains(
    start: int,
    stop: int,
    forward: _Arcs,
    backward: _Arcs,
    key: np.uint64,
    reached_by_world: Array,
    live: _Arcs,
    progress: Ints,
    marks: Array,
    queue: Indices,
    gains: Ints,
) -> int:
    """Score the pairs of a world and a node from `start` to `stop`, and return how many nodes that visited.

    Between ranges, `progress` keeps the world that `live` holds, the hub's reach, and the steps since it was picked.
    A node with a long search becomes the hub once the searches have cost as much as marking a hub does.
    """
    node_count, visits = len(gains), 0
    held_world, hub_reach, steps = progress[0], progress[1], progress[2]
    for world in range(start // node_count, (stop - 1) // node_count + 1):
        world_key, reached = random_bits(key, world), reached_by_world[world]
        if world != held_world:
            held_world, hub_reach, steps = world, 0, 0
            _keep_live(forward, key, world, live)
            marks[:] = 0
        for node in range(max(start - world * node_count, 0), min(stop - world * node_count, node_count)):
            reaches_hub = marks[node] & _BEFORE_HUB != 0
            barriers = _SEEN | _BEHIND_HUB if reaches_hub else _SEEN
            count = _search(live, world_key, reached, node, _SEEN, barriers, marks, queue)
            for other in queue[:count]:
                marks[other] ^= _SEEN
            gains[node] += count + hub_reach * reaches_hub
            steps, visits = steps + count, visits + count
            if steps > node_count + len(forward.targets) and 2 * count > hub_reach:
                marks[:] = 0
                hub_reach, steps = _search(live, world_key, reached, node, _BEHIND_HUB, _BEHIND_HUB, marks, queue), 0
                _search(backward, world_key, reached, node, _BEFORE_HUB, _BEFORE_HUB, marks, queue)
    progress[0], progress[1], progress[2] = held_world, hub_reach, steps
    return visits


@kernel
def _keep_live(arcs: _Arcs, key: np.uint64, world: int, live: _Arcs) -> None:
    world_key, filled = random_bits(key, world), 0
    for node in range(len(arcs.offsets) - 1):
        for arc in range(arcs.offsets[node], arcs.offsets[node + 1]):
            live.targets[filled] = arcs.targets[arc]
            filled += int(_is_live(arcs, arc, world_key))
        live.offsets[node + 1] = filled
