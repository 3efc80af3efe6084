"""The kernels of Brandes' method (2001).

A search lists the arcs that lie on shortest paths, each after those that lead to it. One flat pass over that list
counts the paths, and one pass back hands each node's dependency to the nodes before it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from uql_engine.algorithms._bfs import hop_scratch
from uql_engine.algorithms._dijkstra import Network, Search, begin, is_tight, new_search, settle
from uql_engine.arrays import MISSING, Floats, Indices
from uql_engine.runtime import inline_kernel, kernel


class Workspace(NamedTuple):
    """`order` lists the nodes reached. Step i of the shortest paths takes `arcs[i]`, from `tails[i]` to `heads[i]`."""

    order: Indices
    ranks: Indices  # hops, or places in the order; MISSING between searches
    tails: Indices
    heads: Indices
    arcs: Indices
    path_counts: Floats
    dependencies: Floats


def new_workspace(network: Network) -> tuple[Workspace, Search]:
    count, arc_count = len(network.offsets) - 1, len(network.targets)
    ranks, order = hop_scratch(count, 0)
    tails, heads, arcs = np.empty((3, arc_count + 1), np.uint32)
    return Workspace(order, ranks, tails, heads, arcs, np.zeros(count), np.zeros(count)), new_search(network)


@kernel
def add_dependencies(
    sources: Indices,
    network: Network,
    radius: float,
    node_scores: Floats,
    arc_scores: Floats,
    work: Workspace,
    search: Search,
) -> None:
    """Add each source's dependencies on the nodes and, unless `arc_scores` is empty, on the arcs."""
    order, ranks, tails, heads, arcs, path_counts, dependencies = work
    for source in sources:
        if len(network.lengths):
            reached, steps = _steps_by_length(network, source, radius, work, search)
        else:
            reached, steps = _steps_by_hops(network.offsets, network.targets, source, radius, work)
        in_logs = _count_paths(reached, steps, work)
        for step in range(steps - 1, -1, -1):
            tail, head = tails[step], heads[step]
            share = (
                math.exp(path_counts[tail] - path_counts[head]) if in_logs else path_counts[tail] / path_counts[head]
            )
            flow = share * (1 + dependencies[head])
            dependencies[tail] += flow
            if len(arc_scores):
                arc_scores[arcs[step]] += flow
        dependencies[source] = 0.0
        for index in range(reached):
            node = order[index]
            node_scores[node] += dependencies[node]
            ranks[node], path_counts[node], dependencies[node] = MISSING, 0.0, 0.0


@inline_kernel
def _steps_by_hops(offsets: Indices, targets: Indices, source: Any, radius: float, work: Workspace) -> tuple[int, int]:
    order, hops, tails, heads, arcs = work.order, work.ranks, work.tails, work.heads, work.arcs
    order[0], hops[source] = source, 0
    index, reached, steps = 0, 1, 0
    while index < reached:
        node = order[index]
        index += 1
        hop = np.uint32(hops[node] + 1)
        if hop > radius or (reached == len(hops) and hop > hops[order[reached - 1]]):
            break
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            known = hops[other]
            hops[other] = min(known, hop)
            order[np.uint64(reached)] = other  # these are kept only if they count, which spares two branches
            tails[np.uint64(steps)], heads[np.uint64(steps)], arcs[np.uint64(steps)] = node, other, arc
            reached += known == MISSING
            steps += known >= hop
    return reached, steps


@inline_kernel
def _steps_by_length(network: Network, source: Any, radius: float, work: Workspace, search: Search) -> tuple[int, int]:
    offsets, targets, lengths, distances = network.offsets, network.targets, network.lengths, search.distances
    order, ranks, tails, heads, arcs = work.order, work.ranks, work.tails, work.heads, work.arcs
    begin(search, source)
    reached, steps = settle(network, search, radius, len(distances)), 0
    for index in range(reached):
        order[index] = search.order[index]
        ranks[order[index]] = index
    for index in range(reached):
        node = order[index]
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            tails[np.uint64(steps)], heads[np.uint64(steps)], arcs[np.uint64(steps)] = node, other, arc
            # An arc that is shorter than the tolerance is tight both ways, so the order of settling decides.
            steps += is_tight(distances[node], lengths[arc], distances[other]) & (ranks[other] > index)
    return reached, steps


@inline_kernel
def _count_paths(reached: int, steps: int, work: Workspace) -> bool:
    """Count the shortest paths to each node. Where a float cannot hold that, keep logarithms and return true."""
    order, tails, heads, counts = work.order, work.tails, work.heads, work.path_counts
    counts[order[0]], overflows = 1.0, False
    for step in range(steps):
        count = counts[heads[step]] + counts[tails[step]]
        counts[heads[step]] = count
        overflows |= count > 1e300
    if overflows:
        for index in range(reached):
            counts[order[index]] = -np.inf if index else 0.0
        for step in range(steps):
            known, added = counts[heads[step]], counts[tails[step]]
            counts[heads[step]] = max(known, added) + math.log1p(math.exp(-abs(known - added)))
    return overflows
