"""The two steps that Louvain and Leiden share: moving nodes between communities, and merging groups into nodes.

Moving runs on one thread, since each move depends on the ones before it. After a first sweep it visits only the
neighbours of nodes that moved (Ozaki, Tezuka and Inaba, 2016).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._partition import (
    label_count,
    members_by_label,
    partition_output,
    partition_shape,
    without_gaps,
)
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._modularity import community_weights, modularity_of
from uql_engine.algorithms.community._tally import (
    Links,
    Tally,
    add_weight,
    clear,
    count_links,
    empty_tally,
    links_of,
    prefetch_links,
    with_positive_weights,
)
from uql_engine.algorithms.connectivity._components import lowest_members
from uql_engine.arrays import Floats, Indices, Ints, Mask
from uql_engine.catalog import GraphView, Output, Param, Shape
from uql_engine.classes import dataclass
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, kernel, run_ranges, split_by_load

MostSweeps = Annotated[int | None, Param("End a level after this many sweeps over its nodes.", ge=1)]
LeastGain = Annotated[float, Param("End a level after a sweep that adds less than this to modularity.", ge=0, le=1)]
MostLevels = Annotated[int, Param("Stop after this many levels, with a warning.", ge=1)]
LEAST_GAIN = 2e-3

_ROUNDING = 1e-12  # of a node's strength: a smaller gain may be rounding error, on which moves could cycle
_SHUFFLED_BLOCKS = 16_384
_TRIAL_SHARE = 16
_FEWEST_NODES_FOR_A_TRIAL = 20_000
_PASSES = 10  # about how often a run reads each arc


@dataclass(frozen=True)
class Level:
    """A graph whose nodes stand for groups of the original ones. It has no self-loops, but `strengths` count them.

    Modularity is taken in its directed form, so a link weighs what flows both ways, and `strengths` has the columns
    out and in. Where direction is ignored, half of each edge flows each way and one column serves as both.
    """

    links: Links
    strengths: Floats
    total: float
    penalty: float  # gamma / total: the weight that a unit of out-strength and one of in-strength must beat

    @classmethod
    def of(cls, graph: GraphView, gamma: float, direction: Direction, self_loops: int) -> Level:
        graph = with_positive_weights(graph)
        adjacency = graph.adjacency("both", loops=0)
        links = links_of(adjacency, graph)
        if direction != "both" and (undirected := graph.topology.undirected) is not None:
            arcs_per_edge = np.where(undirected[adjacency.edges], 2.0, 1.0)
            links = links._replace(weights=links.weights * arcs_per_edge if len(links.weights) else arcs_per_edge)
        if direction == "both" and graph.weights is None and not graph.topology.has_loops:
            sides = [adjacency.degrees / 2]
        else:
            alone = arrays.indices(0, graph.node_count)
            inside, leaving, entering = community_weights(graph, alone, direction, self_loops)
            sides = [(inside + leaving) / 2] if direction == "both" else [inside + leaving, inside + entering]
        total = float(sides[0].sum()) or 1.0
        return cls(links, np.column_stack(sides)[: graph.node_count], total, gamma / total)

    @property
    def node_count(self) -> int:
        return len(self.strengths)

    @cached_property
    def work(self) -> int:
        return _PASSES * (self.node_count + int(self.links.degrees.sum()))

    def volumes(self, labels: Indices, count: int) -> Floats:
        """Sum the strengths by label."""
        sums = [np.bincount(labels, column, count) for column in self.strengths.T]
        return np.column_stack(sums).astype(np.float64, copy=False)

    def shuffled(self, random: np.random.Generator) -> Indices:
        """Return the nodes that have links, in random order. Many nodes move in blocks, to keep reads sequential."""
        linked = arrays.indices_of(self.links.degrees > 0)
        size = len(linked) // _SHUFFLED_BLOCKS + 1
        whole = len(linked) // size * size
        blocks = linked[:whole].reshape(-1, size)
        return np.concatenate((blocks[random.permutation(len(blocks))].ravel(), linked[whole:]))

    def moved(self, communities: Indices, order: Indices, most_sweeps: int | None, least_gain: float) -> Indices:
        """Sweep the nodes, starting from `communities`. Return the new ones, numbered from 0 without gaps."""
        communities = communities.copy()
        for gain in islice(self._sweeps(communities, order), most_sweeps):
            if gain == 0 or gain < least_gain:
                break
        return without_gaps(communities)

    def improved(
        self, communities: Indices, order: Indices, most_sweeps: int | None, least_gain: float
    ) -> Indices | None:
        """Like `moved`, but None if no node moves, or if a sample of a large graph shows too little to gain."""
        if len(order) >= _FEWEST_NODES_FOR_A_TRIAL:
            trial_gain = next(self._sweeps(communities.copy(), order[::_TRIAL_SHARE].copy()))
            if trial_gain * _TRIAL_SHARE < least_gain / 2:
                return None
        moved = self.moved(communities, order, most_sweeps, least_gain)
        return None if np.array_equal(moved, communities) else moved

    def _sweeps(self, communities: Indices, order: Indices) -> Iterator[float]:
        """Change `communities` one sweep at a time, and yield what each adds to modularity."""
        count = 2 * self.node_count  # the upper half is a spare community for each node
        state = (communities, self.volumes(communities, count), np.ones(self.node_count, np.bool_))
        arguments = (order, self.links, self.strengths, self.penalty, *state, empty_tally(count, self.links))
        bounds = split_by_load(self.links.load_before(order), 4_000_000)
        while True:
            yield sum(run_ranges(_move_nodes, bounds, *arguments, work=self.work, serial=True)) / self.total

    def merged(self, groups: Indices) -> Level:
        """Make one node of each group. They must be numbered from 0 without gaps."""
        count = label_count(groups)
        offsets, members = members_by_label(groups, count)
        load = self.links.load_before(members)[offsets]
        room = arrays.offsets_of(np.minimum(np.diff(load), count))
        starts, stops, targets = (np.empty(size, np.uint32) for size in (count, count, room[-1]))
        links = Links(starts, stops, targets, np.empty(room[-1]))
        arguments = (offsets, members, self.links, groups, room, links)
        run_ranges(
            _merge_links,
            split_by_load(load),
            *arguments,
            scratch=lambda: (empty_tally(count, self.links),),
            work=self.work,
        )
        return Level(links, self.volumes(groups, count), self.total, self.penalty)


def levels_shape(params: Any) -> Shape:
    return partition_shape(params.mode, ("community_count", "modularity", "iterations", "converged"))


def levels_output(
    graph: GraphView, communities: Indices, mode: int, levels: int, converged: bool, **objective: Any
) -> Output:
    """`communities` are numbered without gaps, and `objective` holds the arguments of `modularity_of`."""
    stats = {
        "community_count": label_count(communities),
        "modularity": lambda: modularity_of(graph, communities, **objective),
        "iterations": levels,
        "converged": converged,
    }
    return partition_output(graph.uuids().to_numpy().take(lowest_members(communities)), mode, stats)


@inline_kernel
def expected_link(strengths: Floats, node: int, volumes: Floats, group: int, penalty: float) -> float:
    """Return the weight that chance would put between a node and a group, times gamma."""
    inward = np.uint32(strengths.shape[1] - 1)
    return penalty * (strengths[node, 0] * volumes[group, inward] + strengths[node, inward] * volumes[group, 0])


@kernel
def _move_nodes(
    start: int,
    stop: int,
    order: Indices,
    links: Links,
    strengths: Floats,
    penalty: float,
    communities: Indices,
    volumes: Floats,
    awake: Mask,
    tally: Tally,
) -> float:
    """Move each awake node to the community where it adds most. Return the gain, in units of weight."""
    gained = 0.0
    for position in range(start, stop):
        node = order[position]
        if not awake[node]:
            continue
        awake[node] = False
        prefetch_links(links, order, position)
        met_count = count_links(tally, links, node, communities)
        home = communities[node]
        for side in range(strengths.shape[1]):
            volumes[home, side] -= strengths[node, side]
        home_score = tally.totals[home] - expected_link(strengths, node, volumes, home, penalty)
        best, best_score = home, home_score + _ROUNDING * (strengths[node, 0] + strengths[node, -1])
        tally.met[met_count] = len(communities) + node  # its spare community, in case it does better alone
        for slot in range(np.uint32(met_count + int(home_score < 0))):
            community = tally.met[slot]
            score = tally.totals[community] - expected_link(strengths, node, volumes, community, penalty)
            if score > best_score:
                best, best_score = community, score
        clear(tally, met_count)
        for side in range(strengths.shape[1]):
            volumes[best, side] += strengths[node, side]
        if best != home:
            communities[node] = best
            gained += best_score - home_score
            for arc in range(links.starts[node], links.stops[node]):
                other = links.targets[arc]
                awake[other] |= communities[other] != best
    return gained


@kernel
def _merge_links(
    start: int,
    stop: int,
    offsets: Indices,
    members: Indices,
    links: Links,
    groups: Indices,
    room: Ints,
    merged: Links,
    tally: Tally,
) -> None:
    """Sum each group's links by the group that they lead to. A range packs its links from `room[start]` on."""
    filled = room[start]
    for group in range(start, stop):
        met_count = 0
        for position in range(offsets[group], offsets[group + 1]):
            prefetch_links(links, members, int(position))
            for arc in range(links.starts[members[position]], links.stops[members[position]]):
                met_count = add_weight(tally, met_count, groups[links.targets[arc]], weight_at(links.weights, arc))
        merged.starts[group] = filled
        for slot in range(met_count):
            other = tally.met[slot]
            if other != group:
                merged.targets[filled] = other
                merged.weights[filled] = tally.totals[other]
                filled += 1
        merged.stops[group] = filled
        clear(tally, met_count)
