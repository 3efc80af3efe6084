"""Where one edge or node holds the graph together, by depth-first search (Hopcroft and Tarjan, 1973): O(n + m)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.connectivity._union_find import DisjointSets
from uql_engine.arrays import MISSING, Array, Indices, Ints
from uql_engine.graph.topology import Topology
from uql_engine.runtime import kernel, prefetch, run_ranges, signed, split_evenly


class SearchForest(NamedTuple):
    """Edge i of the forest leads from `parents[i]` down to `children[i]`.

    `climbs[i]` is how far above the child the other edges of its subtree reach: 0 if they stay inside it, 1 if
    they reach the parent, and more if they get past.
    """

    parents: Indices
    children: Indices
    climbs: Indices


def search_forest(topology: Topology) -> SearchForest:
    node_count, adjacency = topology.node_count, topology.adjacency("both", loops=0)
    depths, forest = np.zeros(node_count, np.uint32), np.empty((3, node_count), np.uint32)
    path, counters = np.empty((node_count, 4), np.uint32), np.zeros(3, np.int64)
    bounds = split_evenly(2 * node_count, 500_000)
    run_ranges(_search, bounds, adjacency.offsets, adjacency.targets, depths, path, forest, counters, serial=True)
    return SearchForest(*forest[:, : counters[2]])


def bridgeless_components(topology: Topology) -> Indices:
    """Label each node with the lowest node that it stays joined to when all bridges are removed."""
    parents, children, climbs = search_forest(topology)
    on_cycles = arrays.indices_of(climbs > 0)
    sets = DisjointSets(topology.node_count)
    sets.join(parents.take(on_cycles), children.take(on_cycles))
    return sets.roots()


@kernel
def _search(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    depths: Indices,
    path: Array,
    forest: Array,
    counters: Ints,
) -> None:
    """Take steps `start` to `stop`, each of which enters or leaves one node. A node's depth is 0 until it is entered.

    A row of `path` holds a node, its next arc, the least depth that its subtree reaches, and its parent until one arc
    back to that has been passed over. A second such arc is a parallel edge, and counts.
    """
    depth, next_root, edge_count = counters[0], counters[1], counters[2]
    for _ in range(start, stop):
        if depth == 0:
            while depths[next_root]:
                next_root += 1
            node, child = np.uint32(MISSING), np.uint32(next_root)
        else:
            top = depth - 1
            node, arc, least, parent = path[top, 0], signed(path[top, 1]), path[top, 2], path[top, 3]
            last_arc = offsets[node + 1]
            while arc < last_arc and depths[targets[arc]]:
                is_way_back = targets[arc] == parent
                least = min(least, least if is_way_back else depths[targets[arc]])
                parent = np.uint32(MISSING) if is_way_back else parent
                arc += 1
            if arc == last_arc:
                if top:
                    forest[0, edge_count], forest[1, edge_count] = path[top - 1, 0], node
                    forest[2, edge_count] = depth - least
                    edge_count += 1
                    path[top - 1, 2] = min(path[top - 1, 2], least)
                depth = top
                continue
            child = targets[arc]
            path[top, 1], path[top, 2], path[top, 3] = arc + 1, least, parent
        prefetch(targets, offsets[child])
        depths[child] = depth + 1
        path[depth, 0], path[depth, 1], path[depth, 2], path[depth, 3] = child, offsets[child], depth + 1, node
        depth += 1
    counters[0], counters[1], counters[2] = depth, next_root, edge_count
