"""The two steps that Louvain and Leiden share: moving nodes between communities, and merging groups into nodes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import numpy as np
from msgspec import Struct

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
from uql_engine.algorithms.community._standing import Standing
from uql_engine.algorithms.community._sweeps import sweeps
from uql_engine.algorithms.community._tally import (
    Links,
    Tally,
    add_weight,
    clear,
    empty_tally,
    links_of,
    prefetch_labels,
    with_positive_weights,
)
from uql_engine.algorithms.connectivity._components import lowest_members
from uql_engine.arrays import Array, Floats, Indices, Ints
from uql_engine.catalog import GraphView, Output, Param, Shape
from uql_engine.graph.topology import Direction
from uql_engine.runtime import kernel, run_ranges, split_by_load

MostSweeps = Annotated[int | None, Param("End a level after this many sweeps over its nodes.", ge=1)]
LeastGain = Annotated[float, Param("End a level after a sweep that adds less than this to modularity.", ge=0, le=1)]
MostLevels = Annotated[int, Param("Stop after this many levels, with a warning.", ge=1)]
RANGE_LOAD = 50_000  # small, so that the threads share the later levels too

_SHUFFLED_BLOCKS = 16_384
_TRIAL_SHARE = 16
_FEWEST_NODES_FOR_A_TRIAL = 20_000
_PASSES = 10  # about how often a run reads each arc


class Level(Struct, frozen=True, dict=True):
    """A graph whose nodes stand for groups of the original ones. It has no self-loops, but `strengths` count them.

    Modularity is taken in its directed form, so a link weighs what flows both ways, and `strengths` has the rows
    out and in. Where direction is ignored, half of each edge flows each way and one row serves as both.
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
        return cls(links, np.stack([side[: graph.node_count] for side in sides]), total, gamma / total)

    @property
    def node_count(self) -> int:
        return self.strengths.shape[1]

    @cached_property
    def arc_count(self) -> int:
        return int(self.links.degrees.sum())

    @property
    def work(self) -> int:
        return _PASSES * (self.node_count + self.arc_count)

    def volumes(self, labels: Indices, count: int) -> Floats:
        """Sum the strengths by label."""
        sums = np.zeros((len(self.strengths), count))
        for row in range(len(sums)):
            _add_by_label.sized(self.work)(labels, self.strengths[row], sums[row])
        return sums

    def shuffled(self, random: np.random.Generator) -> Indices:
        """Return the nodes that have links, in random order. Many nodes move in blocks, to keep reads sequential."""
        size = self.node_count // _SHUFFLED_BLOCKS + 1
        firsts = size * random.permutation(-(-self.node_count // size))
        order = np.empty(self.node_count + 1, np.uint32)
        return order[: _list_linked.sized(self.work)(firsts, size, self.links, order)]

    def moved(
        self, communities: Indices, order: Indices, most_sweeps: int | None, least_gain: float, *, lanes: bool = True
    ) -> Indices:
        """Sweep the nodes, starting from `communities`. Return the new ones, numbered from 0 without gaps."""
        for in_lanes in (lanes, False):
            moved, gains = communities.copy(), []
            for gain in islice(self._sweeps(moved, order, in_lanes=in_lanes), most_sweeps):
                gains.append(gain)
                if gain == 0 or gain < least_gain:
                    break
            moved = without_gaps(moved)
            if not any(gains) or label_count(moved) < self.node_count:
                break  # otherwise lanes have only swapped nodes, which would pass for a level with nothing to gain
        return moved

    def improved(
        self, communities: Indices, order: Indices, most_sweeps: int | None, least_gain: float
    ) -> Indices | None:
        """Like `moved`, but None if no node moves, or if a sample of a large graph shows too little to gain."""
        if len(order) >= _FEWEST_NODES_FOR_A_TRIAL:
            trial_gain = next(self._sweeps(communities.copy(), order[::_TRIAL_SHARE].copy(), share=_TRIAL_SHARE))
            if trial_gain * _TRIAL_SHARE < least_gain / 2:
                return None
        moved = self.moved(communities, order, most_sweeps, least_gain)
        return None if np.array_equal(moved, communities) else moved

    def _sweeps(self, communities: Indices, order: Indices, in_lanes: bool = True, share: int = 1) -> Iterator[float]:
        """Change `communities` one sweep at a time, and yield what each adds to modularity.

        `order` has one in `share` of the linked nodes.
        """
        volumes, woken = self.volumes(communities, 2 * self.node_count), np.ones(self.node_count, np.bool_)
        standing = Standing(self.links, self.strengths, self.penalty, communities, volumes, woken)
        return (gain / self.total for gain in sweeps(standing, order, self.arc_count // share, self.work, in_lanes))

    def merged(self, groups: Indices) -> Level:
        """Make one node of each group. They must be numbered from 0 without gaps."""
        count = label_count(groups)
        offsets, members = members_by_label(groups, count)
        degrees = np.zeros(count, np.int64)
        _add_by_label.sized(self.work)(groups, self.links.degrees, degrees)
        load, room = arrays.offsets_of(degrees), arrays.offsets_of(np.minimum(degrees, count))
        starts, stops, targets = (np.empty(size, np.uint32) for size in (count, count, room[-1]))
        links = Links(starts, stops, targets, np.empty(room[-1]))
        arguments = (offsets, members, self.links, groups, room, links)
        run_ranges(
            _merge_links,
            split_by_load(load, RANGE_LOAD),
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
            prefetch_labels(links, members, int(position), groups, tally.totals, tally.totals)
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


@kernel
def _add_by_label(labels: Indices, values: Array, sums: Array) -> None:
    for node in range(len(labels)):
        sums[labels[node]] += values[node]


@kernel
def _list_linked(firsts: Ints, size: int, links: Links, linked: Indices) -> int:
    count = 0
    for first in firsts:
        for node in range(np.uint32(first), np.uint32(min(first + size, len(links.starts)))):
            linked[np.uint32(count)] = node
            count += int(links.stops[node] > links.starts[node])
    return count
