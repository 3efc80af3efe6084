"""Leiden (Traag, Waltman and van Eck, 2019): Louvain's moves, and a refinement of each community on all threads."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._partition import Mode, label_count, members_by_label, without_gaps
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._levels import (
    LEAST_GAIN,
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
    count_links,
    empty_tally,
    prefetch_links,
    with_positive_weights,
)
from uql_engine.algorithms.connectivity._components import weak_components
from uql_engine.arrays import Floats, Indices, Mask
from uql_engine.catalog import GraphView, Output, Param, Seed, Weights, algorithm
from uql_engine.runtime import inline_kernel, kernel, run_ranges, split_by_load
from uql_engine.runtime.random import generator, random_bits, random_share

_MOST_EDGES_FOR_TWO_DESCENTS = 200_000
_NEGLIGIBLE = 30.0  # a choice that is e^30 times less likely than the best


class _Parts(NamedTuple):
    """A refinement in the making. A part is named by one of its nodes, which also indexes the last two arrays."""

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
    min_modularity_increase: LeastGain = LEAST_GAIN,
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
    random = generator(seed)
    linked = with_positive_weights(graph)
    first = Level.of(linked, gamma, "both", self_loops)
    temperature = theta * first.total / max(linked.edge_count, 1)
    level, places = first, arrays.indices(0, graph.node_count)  # each node's place in the current level
    communities = places
    levels, descents_left = 0, 2 if linked.edge_count <= _MOST_EDGES_FOR_TWO_DESCENTS else 1
    while descents_left and levels < max_iterations:
        levels += 1
        order = level.shuffled(random)
        moved = level.moved(communities, order, phase1_loop_num, min_modularity_increase)
        parts = _refined(level, moved, order, temperature, random.integers(2**64, dtype=np.uint64))
        if label_count(parts) < level.node_count:
            communities = np.empty(label_count(parts), np.uint32)
            communities[parts] = moved
            level, places = level.merged(parts), parts.take(places)
        elif label_count(moved) < level.node_count and not np.array_equal(moved, communities):
            communities = moved
        else:
            descents_left -= 1
            level, communities, places = first, parts.take(places), arrays.indices(0, graph.node_count)
    found, converged = communities.take(places), not descents_left
    better = None
    if converged and linked.edge_count > _MOST_EDGES_FOR_TWO_DESCENTS:
        better = first.improved(found, first.shuffled(random), phase1_loop_num, min_modularity_increase)
    if better is not None or not converged:
        found = without_gaps(weak_components(linked.topology, within=found if better is None else better))
    return levels_output(graph, found, mode, levels, converged, gamma=gamma, self_loops=self_loops)


def _refined(level: Level, communities: Indices, order: Indices, temperature: float, key: np.uint64) -> Indices:
    """Split each community into connected parts, numbered from 0 without gaps."""
    count, strengths = level.node_count, level.strengths[:, 0]
    offsets, members = members_by_label(communities, label_count(communities), order)
    parts = _Parts(arrays.indices(0, count), np.ones(count, np.bool_), strengths.copy(), np.zeros(count))
    run_ranges(
        _refine,
        split_by_load(level.links.load_before(members)[offsets]),
        offsets,
        members,
        level.links,
        communities,
        parts,
        2 * level.penalty,
        temperature,
        key,
        scratch=lambda: (empty_tally(count, level.links),),
        work=level.work,
    )
    return without_gaps(parts.of_node)


@kernel
def _refine(
    start: int,
    stop: int,
    offsets: Indices,
    members: Indices,
    links: Links,
    communities: Indices,
    parts: _Parts,
    penalty: float,
    temperature: float,
    key: np.uint64,
    tally: Tally,
) -> None:
    """In each community, let every well-connected node that is still alone join a well-connected part.

    Another thread may be renaming the parts of a neighbour in another community, but those are never candidates.
    """
    for community in range(start, stop):
        first, last = int(offsets[community]), int(offsets[community + 1])
        volume = 0.0
        for position in range(first, last):
            node = members[position]
            prefetch_links(links, members, position)
            volume += parts.volumes[node]
            bond = 0.0
            for arc in range(links.starts[node], links.stops[node]):
                bond += weight_at(links.weights, arc) * (communities[links.targets[arc]] == community)
            parts.bonds[node] = bond
        for position in range(first, last):
            node = members[position]
            if not parts.alone[node] or not _well_connected(parts, node, volume, penalty):
                continue
            met_count = count_links(tally, links, node, parts.of_node)
            candidates = 0
            for slot in range(met_count):
                part = tally.met[slot]
                if communities[part] == community and _well_connected(parts, part, volume, penalty):
                    tally.met[candidates] = part
                    candidates += 1
                else:
                    tally.totals[part] = 0.0
            _join_one(tally, candidates, parts, node, penalty, temperature, random_bits(key, node))


@inline_kernel
def _well_connected(parts: _Parts, part: int, volume: float, penalty: float) -> bool:
    expected = penalty * parts.volumes[part] * (volume - parts.volumes[part])
    return parts.bonds[part] >= expected * (1 - 1e-9)


@inline_kernel
def _join_one(
    tally: Tally, candidates: int, parts: _Parts, node: int, penalty: float, temperature: float, key: np.uint64
) -> None:
    """Draw a part that gains from the node, with odds of e^(gain / temperature), and join it. Clear the tally."""
    cost = penalty * parts.volumes[node]
    best_gain = 0.0
    for slot in range(candidates):
        best_gain = max(best_gain, tally.totals[tally.met[slot]] - cost * parts.volumes[tally.met[slot]])
    chosen, chosen_link, all_odds = node, 0.0, 0.0
    for slot in range(candidates):
        part = tally.met[slot]
        link, tally.totals[part] = tally.totals[part], 0.0
        gain = link - cost * parts.volumes[part]
        if link > 0 and gain >= 0 and best_gain - gain <= _NEGLIGIBLE * temperature:
            odds = 1.0 if gain == best_gain else math.exp((gain - best_gain) / temperature)
            all_odds += odds
            if random_share(key, part) * all_odds < odds:
                chosen, chosen_link = part, link
    if chosen != node:
        parts.of_node[node] = chosen
        parts.alone[node] = parts.alone[chosen] = False
        parts.volumes[chosen] += parts.volumes[node]
        parts.bonds[chosen] += parts.bonds[node] - 2 * chosen_link
