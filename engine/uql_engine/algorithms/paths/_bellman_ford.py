"""Bellman and Ford's method, for what Dijkstra's cannot do: negative costs, and a bound on the number of edges."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms._dijkstra import Network, is_tight
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import MISSING, Floats, Indices, Ints, Mask
from uql_engine.errors import DataError
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, kernel

_ROUNDING = float(np.finfo(np.float64).eps)


def signed_costs(graph: GraphView, network: Network, source: int) -> Floats:
    """Return the least cost of a path to each node, or infinity. O(nm) at worst.

    A negative cycle soon shows as a cycle of parents, so those are checked after every n steps.
    """
    count = graph.node_count
    costs, errors, parents = np.full(count, np.inf), np.zeros(count), np.full(count, MISSING, np.uint32)
    queue, queued, ends = np.empty(count, np.uint32), np.zeros(count, np.bool_), np.array([0, 1])
    costs[source], queue[0], queued[source] = 0.0, source, True
    while ends[0] < ends[1]:
        current_job().report()
        _relax_queued.sized(network.size)(network, costs, errors, parents, queue, queued, ends)
        if (node := _node_on_cycle(parents, np.full(count, MISSING, np.uint32))) != MISSING:
            raise DataError(
                f"A negative cycle through {graph.describe('node', node)} can be reached from "
                f"{graph.describe('node', source)}. A negative edge that is followed both ways is such a cycle."
            )
    return costs


def lower_costs(network: Network, costs: Floats, fallen: Indices) -> None:
    """Pass on the new costs of some distinct nodes until no cost falls. No length may be negative."""
    count = len(costs)
    errors = np.full(count, -np.inf)  # without negative cycles, every gain counts, however small
    parents, queue, queued = np.empty(count, np.uint32), np.empty(count, np.uint32), np.zeros(count, np.bool_)
    queue[: len(fallen)], queued[fallen], ends = fallen[costs[fallen].argsort()], True, np.array([0, len(fallen)])
    while ends[0] < ends[1]:
        current_job().report()
        _relax_queued.sized(network.size)(network, costs, errors, parents, queue, queued, ends)


def cheapest_within(
    network: Network, edges: Indices, source: int, goal: int, hops_to_goal: Indices, max_hop: int
) -> tuple[Indices, Indices] | None:
    """Return the nodes and edges of the cheapest path of at most `max_hop` edges. Round k finds those of k edges."""
    count = len(hops_to_goal)
    costs, slots = np.full(count, np.inf), np.full(count, MISSING, np.uint32)
    costs[source] = 0.0
    steps = np.empty((count, 3), np.uint32)
    rounds, last = [np.array([[source, MISSING, MISSING]], np.uint32)], None
    while len(rounds[-1]) and len(rounds) <= max_hop:
        current_job().report(len(rounds), max_hop)
        nodes = rounds[-1][:, 0].copy()
        bounds = (goal, hops_to_goal, max_hop - len(rounds))
        found = _extend_paths.sized(network.size)(network, edges, nodes, costs[nodes], *bounds, costs, slots, steps)
        rounds.append(steps[:found].copy())
        if slots[goal] != MISSING:
            last = len(rounds), int(slots[goal])
        slots[steps[:found, 0]] = MISSING
    if last is None:
        return None
    length, slot = last
    path = np.empty((length, 3), np.uint32)
    for hop in reversed(range(length)):
        path[hop] = rounds[hop][slot]
        slot = path[hop, 2]
    return path[:, 0].copy(), path[1:, 1].copy()


@kernel
def _relax_queued(
    network: Network, costs: Floats, errors: Floats, parents: Indices, queue: Indices, queued: Mask, ends: Ints
) -> None:
    """`errors` bounds the rounding in each cost, so that a cycle such as 0.3 - 0.1 - 0.2 does not count as negative."""
    offsets, targets, lengths = network.offsets, network.targets, network.lengths
    for _ in range(len(queue)):
        if ends[0] == ends[1]:
            break
        node = queue[ends[0] % len(queue)]
        ends[0] += 1
        queued[node] = False
        for arc in range(offsets[node], offsets[node + 1]):
            other, length = targets[arc], weight_at(lengths, arc)
            offer = costs[node] + length
            if offer < costs[other]:
                error = errors[node] + _ROUNDING * (abs(offer) + abs(length))
                if offer + error < costs[other] or other == node:
                    costs[other], errors[other], parents[other] = offer, error, node
                    if not queued[other]:
                        queue[ends[1] % len(queue)], queued[other] = other, True
                        ends[1] += 1


@kernel
def _node_on_cycle(parents: Indices, visitors: Indices) -> int:
    for first in range(len(parents)):
        node = np.int64(first)
        while node != MISSING and visitors[node] == MISSING:
            visitors[node] = first
            node = np.int64(parents[node])
        if node != MISSING and visitors[node] == first:
            return int(node)
    return MISSING


@kernel
def _extend_paths(
    network: Network,
    edges: Indices,
    nodes: Indices,
    node_costs: Floats,
    goal: int,
    hops_to_goal: Indices,
    hops_left: int,
    costs: Floats,
    slots: Indices,
    steps: Indices,
) -> int:
    """List each node that one more edge makes cheaper in `steps`, with that edge and the index of the node before."""
    offsets, targets, lengths = network.offsets, network.targets, network.lengths
    count = 0
    for index in range(len(nodes)):
        node, cost = nodes[index], node_costs[index]
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            if hops_to_goal[other] == MISSING or hops_to_goal[other] > hops_left:
                continue
            if is_tight(cost, lengths[arc], costs[other]):
                if slots[other] == MISSING or steps[slots[other], 1] < edges[arc]:
                    continue
            elif cost + lengths[arc] < min(costs[other], costs[goal]):
                costs[other] = cost + lengths[arc]
                if slots[other] == MISSING:
                    slots[other] = count
                    count += 1
            else:
                continue
            slot = slots[other]
            steps[slot, 0], steps[slot, 1], steps[slot, 2] = other, edges[arc], index
    return count
