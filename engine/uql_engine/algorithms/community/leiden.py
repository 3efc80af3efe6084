"""Leiden (Traag, Waltman and van Eck, 2019): Louvain's moves, and a refinement of each community on all threads."""

from __future__ import annotations

import math
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._partition import Mode, label_count, members_by_label, without_gaps
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._levels import (
    RANGE_LOAD,
    LeastGain,
    Level,
    MostLevels,
    MostSweeps,
    levels_output,
    levels_shape,
)
from uql_engine.algorithms.community._modularity import Gamma, SelfLoops
from uql_engine.algorithms.community._tally import (
    Links,
    Tally,
    empty_tally,
    prefetch_labels,
    prefetch_links,
    with_positive_weights,
)
from uql_engine.algorithms.connectivity._components import weak_components
from uql_engine.arrays import Floats, Indices, Mask
from uql_engine.catalog import GraphView, Output, Param, Seed, Weights, algorithm
from uql_engine.runtime import inline_kernel, kernel, run_ranges, signed, split_by_load
from uql_engine.runtime.gathering import gathered
from uql_engine.runtime.random import generator, random_below, random_bits, random_share

_MOST_EDGES_FOR_TWO_DESCENTS = 200_000
_NEGLIGIBLE = 30.0  # a choice that is e^30 times less likely than the best


class _Parts(NamedTuple):
    """A refinement in the making. A part is named by one of its nodes, which also indexes the last two arrays.

    Nodes go by their places in a list that is sorted by community, so each thread writes to a stretch of its own.
    """

    of_node: Indices
    alone: Mask
    volumes: Floats
    bonds: Floats  # the weight between the part and the rest of its community


@algorithm(levels_shape, example='{weight: "weight"}')
def leiden(
    graph: GraphView,
    *,
    weight: Weights = None,
    gamma: Gamma = 1.0,
    theta: Annotated[float, Param("How random the refinement is, in mean edge weights. 0 is greedy.", ge=0)] = 0.01,
    self_loops: SelfLoops = 1,
    phase1_loop_num: MostSweeps = None,
    min_modularity_increase: LeastGain = 5e-4,
    max_iterations: MostLevels = 1000,
    seed: Seed = 0,
    mode: Mode = 1,
) -> Output:
    """Connected communities of high modularity: a refinement of `louvain`.

    A level moves nodes as `louvain` does, but then splits each community into well-connected parts. The parts, not
    the communities, become the nodes of the next level, so they can still change sides. When a level changes nothing,
    the whole is done once more, starting from the communities found. Above 200,000 edges only single nodes move that
    second time, which brings nearly all of its gain, and a community that this cuts apart is split. `iterations`
    counts the levels, and `community_id` is the community's smallest `_uuid`.

    Direction is ignored; self-loops and parallel edges count as in `modularity`. An isolated node stays alone.
    """
    random, sweeps = generator(seed), (phase1_loop_num, min_modularity_increase)
    linked = with_positive_weights(graph)
    first = Level.of(linked, gamma, "both", self_loops)
    descend = partial(_descend, first, random, sweeps, theta * first.total / max(linked.edge_count, 1))
    found, levels, converged = descend(arrays.indices(0, graph.node_count), max_iterations)
    better = None
    if converged and linked.edge_count <= _MOST_EDGES_FOR_TWO_DESCENTS:
        found, more_levels, converged = descend(found, max_iterations - levels)
        levels += more_levels
    elif converged:
        better = first.improved(found, first.shuffled(random), *sweeps)
    if better is not None or not converged:
        found = without_gaps(weak_components(linked.topology, within=found if better is None else better))
    return levels_output(graph, found, mode, levels, converged, gamma=gamma, self_loops=self_loops)


def _descend(
    level: Level,
    random: np.random.Generator,
    sweeps: tuple[int | None, float],
    temperature: float,
    communities: Indices,
    most_levels: int,
) -> tuple[Indices, int, bool]:
    """Run levels until one changes nothing. Return the communities, the number of levels, and whether one did."""
    places = arrays.indices(0, level.node_count)  # each node's place in the current level
    for levels in range(1, most_levels + 1):
        order = level.shuffled(random)
        # Later levels start from large communities, which lanes that do not see each other's moves make worse.
        moved = level.moved(communities, order, *sweeps, lanes=levels == 1)
        parts = _refined(level, moved, order, temperature, random.integers(2**64, dtype=np.uint64))
        if (count := label_count(parts)) < level.node_count:
            communities = np.empty(count, np.uint32)
            communities[parts] = moved
            level, places = level.merged(parts), gathered(parts, places)
        elif label_count(moved) < level.node_count and not np.array_equal(moved, communities):
            communities = moved
        else:
            return places, levels, True
    return gathered(communities, places), most_levels, False


def _refined(level: Level, communities: Indices, order: Indices, temperature: float, key: np.uint64) -> Indices:
    """Split each community into connected parts, numbered from 0 without gaps."""
    offsets, members = members_by_label(communities, label_count(communities), order)
    places = arrays.indices(len(members), len(members) + level.node_count)  # a node without links is a part by itself
    places[members] = arrays.indices(0, len(members))
    count, strengths = len(members), gathered(level.strengths[0], members)
    parts = _Parts(arrays.indices(0, count + level.node_count), np.ones(count, np.bool_), strengths, np.empty(count))
    run_ranges(
        _refine,
        split_by_load(level.links.load_before(members)[offsets], RANGE_LOAD),
        offsets,
        members,
        places,
        level.links,
        parts,
        2 * level.penalty,
        temperature,
        key,
        scratch=lambda: (empty_tally(count, level.links), np.empty((level.links.degrees.max(initial=0) + 1, 2))),
        work=level.work,
    )
    return without_gaps(gathered(parts.of_node, places))


@kernel
def _refine(
    start: int,
    stop: int,
    offsets: Indices,
    members: Indices,
    places: Indices,
    links: Links,
    parts: _Parts,
    penalty: float,
    temperature: float,
    key: np.uint64,
    tally: Tally,
    offers: Floats,
) -> None:
    """In each community, let every well-connected node that is still alone join a well-connected part that gains.

    A row of `offers` has the weight of the node's links to such a part, and the gain.
    """
    for community in range(start, stop):
        first, last = offsets[community], offsets[community + 1]
        size, volume = np.uint32(last - first), 0.0
        for place in range(first, last):
            node = members[place]
            prefetch_labels(links, members, signed(place), places, places, places)
            volume += parts.volumes[place]
            bond = 0.0
            for arc in range(links.starts[node], links.stops[node]):
                bond += weight_at(links.weights, arc) * signed(np.uint32(places[links.targets[arc]] - first) < size)
            parts.bonds[place] = bond
        for place in range(first, last):
            prefetch_links(links, members, signed(place))
            if not parts.alone[place] or not _well_connected(parts, place, volume, penalty):
                continue
            first_arc = links.starts[members[place]]
            degree = np.uint32(links.stops[members[place]] - first_arc)
            for slot in range(degree):  # a link that leaves the community counts for the node's own part
                other = places[links.targets[first_arc + slot]]
                tally.met[slot] = parts.of_node[other if np.uint32(other - first) < size else place]
            for slot in range(degree):
                tally.totals[tally.met[slot]] += weight_at(links.weights, first_arc + slot)
            tally.totals[place] = 0.0
            cost, count, best_gain = penalty * parts.volumes[place], 0, 0.0
            for slot in range(degree):
                part = tally.met[slot]
                link, tally.totals[part] = tally.totals[part], 0.0
                gain = link - cost * parts.volumes[part]
                fits = (link > 0) & (gain >= 0) & _well_connected(parts, part, volume, penalty)
                tally.met[np.uint32(count)], offers[np.uint32(count), 0], offers[np.uint32(count), 1] = part, link, gain
                count += int(fits)
                best_gain = max(best_gain, gain * signed(fits))
            if count:
                drawn = _drawn(offers, count, best_gain, temperature, random_bits(key, place))
                _join(parts, place, tally.met[drawn], offers[drawn, 0])


@inline_kernel
def _well_connected(parts: _Parts, part: int, volume: float, penalty: float) -> bool:
    expected = penalty * parts.volumes[part] * (volume - parts.volumes[part])
    return parts.bonds[part] >= expected * (1 - 1e-9)


@inline_kernel
def _drawn(offers: Floats, count: int, best_gain: float, temperature: float, key: np.uint64) -> int:
    """Draw an offer with odds of e^(gain / temperature). Doing so by rejection takes few exponentials."""
    draw = 0
    while True:
        slot = random_below(key, draw, count)
        loss = best_gain - offers[slot, 1]
        if loss == 0:
            return int(slot)
        if loss < _NEGLIGIBLE * temperature and random_share(key, draw + 1) < math.exp(-loss / temperature):
            return int(slot)
        draw += 2


@inline_kernel
def _join(parts: _Parts, place: int, part: int, link: float) -> None:
    parts.of_node[place] = part
    parts.alone[place] = parts.alone[part] = False
    parts.volumes[part] += parts.volumes[place]
    parts.bonds[part] += parts.bonds[place] - 2 * link
