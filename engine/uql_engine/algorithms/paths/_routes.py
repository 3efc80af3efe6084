"""Turns the costs from one source into paths, by walking back from each goal over the arcs that are tight.

Cycles of cost 0 make dead ends. As in Johnson's search for circuits (1975), a node that led nowhere stays blocked
until the walk has found a path, so the time from one path to the next is polynomial.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uql_engine.algorithms._dijkstra import Network, is_tight
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import MISSING, Floats, Indices, Ints, Mask
from uql_engine.runtime import current_job, kernel

_FEWEST_STEPS, _MOST_STEPS = 4096, 500_000  # in one batch
_BEFORE, _EDGE, _NEXT = range(3)  # a link: a tight arc into a node, and the next link of that node
_TRAIL_START, _LINK = range(2)  # a frame of the walk: where its node is in the trail, and the link that it last tried


class Routes(NamedTuple):
    """Paths, end to end. Path i has `lengths[i]` edges and leads to `goals[i]`."""

    nodes: Indices
    edges: Indices
    lengths: Ints
    goals: Indices


def routes(
    network: Network, edges: Indices, costs: Floats, source: int, goals: Indices, *, all_paths: bool
) -> Iterator[Routes]:
    """Yield the shortest paths to each goal in turn: all, or the one of fewest edges and lowest edges from its end."""
    count = len(costs)
    hops, first_links = np.full(count, MISSING, np.uint32), np.empty(count, np.uint32)
    links = np.empty((len(edges) if all_paths else count, 3), np.uint32)
    reached = _link_tight_arcs.sized(network.size)(
        network, edges, costs, source, all_paths, hops, first_links, links, *np.empty((2, count), np.uint32)
    )
    goals = goals[hops[goals] != MISSING]
    frames, trail = np.empty((reached, 2), np.uint32), np.empty(reached, np.uint32)
    blocked, state, steps = np.zeros(count, np.bool_), np.array([0, -1, 0, 0]), _FEWEST_STEPS
    while state[0] < len(goals):
        current_job().check()
        room = reached + steps
        nodes, path_edges, ends = np.empty((3, room), np.uint32)
        lengths = np.empty(room, np.int64)
        walk = _walk_back.sized(4 * room)
        found, filled = walk(
            source, goals, first_links, links, frames, trail, blocked, state, nodes, path_edges, lengths, ends
        )
        yield Routes(nodes[:filled], path_edges[: filled - found], lengths[:found], ends[:found])
        steps = min(4 * steps, _MOST_STEPS)


@kernel
def _link_tight_arcs(
    network: Network,
    edges: Indices,
    costs: Floats,
    source: int,
    all_paths: bool,
    hops: Indices,
    first_links: Indices,
    links: Indices,
    last_links: Indices,
    queue: Indices,
) -> int:
    """Search the tight arcs breadth first, and return the number of nodes reached."""
    offsets, targets, lengths = network.offsets, network.targets, network.lengths
    hops[source], first_links[source], queue[0] = 0, MISSING, source
    index, size, link_count = 0, 1, 0
    while index < size:
        node = queue[index]
        index += 1
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            if other == source or not is_tight(costs[node], weight_at(lengths, arc), costs[other]):
                continue
            if hops[other] == MISSING:
                hops[other], first_links[other], queue[size] = hops[node] + 1, link_count, other
                size += 1
            elif all_paths:
                links[last_links[other], _NEXT] = link_count
            else:
                link = first_links[other]
                if hops[other] > hops[node] and edges[arc] < links[link, _EDGE]:
                    links[link, _BEFORE], links[link, _EDGE] = node, edges[arc]
                continue
            links[link_count, _BEFORE], links[link_count, _EDGE], links[link_count, _NEXT] = node, edges[arc], MISSING
            last_links[other] = link_count
            link_count += 1
    return size


@kernel
def _walk_back(
    source: int,
    goals: Indices,
    first_links: Indices,
    links: Indices,
    frames: Indices,
    trail: Indices,
    blocked: Mask,
    state: Ints,
    nodes: Indices,
    edges: Indices,
    lengths: Ints,
    ends: Indices,
) -> tuple[int, int]:
    """Write paths until there is no room, and return their number and that of their nodes.

    `trail` lists the blocked nodes. The first `fruitful` frames have led to a path.
    """
    goal_index, depth, trail_size, fruitful = state[0], state[1], state[2], state[3]
    found = filled = 0
    while goal_index < len(goals):
        entered = goals[goal_index]
        if depth >= 0:
            node, link = trail[frames[depth, _TRAIL_START]], frames[depth, _LINK]
            if node == source:
                if filled + depth >= len(nodes):
                    break
                for step in range(depth + 1):
                    nodes[filled + step] = trail[frames[depth - step, _TRAIL_START]]
                for step in range(depth):
                    edges[filled - found + step] = links[frames[depth - 1 - step, _LINK], _EDGE]
                lengths[found], ends[found] = depth, goals[goal_index]
                found, filled, fruitful = found + 1, filled + depth + 1, depth + 1
            link = first_links[node] if link == MISSING else links[link, _NEXT]
            while link != MISSING and blocked[links[link, _BEFORE]]:
                link = links[link, _NEXT]
            if link == MISSING:
                if depth < fruitful:
                    fruitful = depth
                    while trail_size > frames[depth, _TRAIL_START]:
                        trail_size -= 1
                        blocked[trail[trail_size]] = False
                goal_index += depth == 0
                depth -= 1
                continue
            frames[depth, _LINK], entered = link, links[link, _BEFORE]
        depth += 1
        frames[depth, _TRAIL_START], frames[depth, _LINK] = trail_size, MISSING
        trail[trail_size], blocked[entered] = entered, True
        trail_size += 1
    state[0], state[1], state[2], state[3] = goal_index, depth, trail_size, fruitful
    return found, filled
