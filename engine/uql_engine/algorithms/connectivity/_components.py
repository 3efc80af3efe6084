"""Weak and strong components, each in O(n + m).

Weak ones come from union-find over the edge list, so they need no adjacency.
For strong ones, the nodes that no cycle leads to go first. The component of the busiest node, often most of the graph,
is what it both reaches and is reached from (Fleischer et al., 2000). The others come from Tarjan's search.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms._counting import occurrences
from uql_engine.algorithms.connectivity._peeling import peeled
from uql_engine.algorithms.connectivity._tarjan import Tarjan
from uql_engine.algorithms.connectivity._trimming import trimmed
from uql_engine.algorithms.connectivity._union_find import DisjointSets
from uql_engine.arrays import MISSING, Indices, Mask
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Direction, Topology
from uql_engine.graph.view import GraphView
from uql_engine.runtime import kernel, run_ranges, side_by_side, split_evenly

_FEWEST_EDGES_FOR_THREADS = 100_000
_RANGE_SIZE = 250_000


def weak_components(topology: Topology, within: Indices | None = None) -> Indices:
    """Label each node with the lowest node of its component. With labels `within`, only edges inside one count."""
    sets, starts, ends = DisjointSets(topology.node_count), topology.sources, topology.targets
    if within is not None:
        ends = np.empty_like(ends)
        run_ranges(_loop_between, split_evenly(len(ends), _RANGE_SIZE), within, starts, topology.targets, ends)
    sets.join_all(starts, ends)
    return sets.roots()


def strong_components(topology: Topology) -> Indices:
    """Number the components from 0 in topological order: no arc leads to a lower number."""
    trim = trimmed(topology)
    return trim.whole_labels(_searched(trim.inner)) if trim else _searched(topology)


def strong_leaders(topology: Topology) -> Indices:
    """Label each node with the lowest node of its strong component."""
    if not (trim := trimmed(topology)):
        return lowest_members(_searched(topology))
    leaders = arrays.indices(0, topology.node_count)
    leaders[trim.nodes] = trim.nodes.take(lowest_members(_searched(trim.inner)))
    return leaders


def _searched(topology: Topology) -> Indices:
    graph, count = GraphView(Graph(), topology), topology.node_count
    forward, back = graph.adjacency("out"), graph.adjacency("in")
    free, levels = peeled(forward, back.degrees)
    search = Tarjan(forward)
    labels, rest = search.marks, levels == MISSING
    if len(free) < count:
        pivot = int((forward.degrees * back.degrees * rest).argmax())
        below, above = _reached_both_ways(graph, pivot)
        search.label(arrays.indices_of(below & ~above))
        labels += (below & above) * search.new_label()
        search.label(arrays.indices_of(rest & ~below))
        labels -= search.new_label() + np.uint32(1) - np.uint32(len(free))
    labels[free] = arrays.indices(0, len(free))
    return labels


def _reached_both_ways(graph: GraphView, pivot: int) -> list[Mask]:
    def reached(direction: Direction) -> Mask:
        return hop_distances(graph, direction, pivot) != MISSING

    if graph.edge_count < _FEWEST_EDGES_FOR_THREADS:
        return [reached("out"), reached("in")]
    return side_by_side([partial(reached, "out"), partial(reached, "in")])


def lowest_members(labels: Indices) -> Indices:
    """Replace labels below the node count by the lowest node that has each."""
    lowest = np.empty(len(labels), np.uint32)
    _find_lowest(labels, np.full(len(labels), MISSING, np.uint32), lowest)
    return lowest


def component_statistics(labels: Indices) -> tuple[int, int]:
    """Return the number of components and the size of the largest."""
    sizes = occurrences(int(labels.max(initial=0)) + 1, labels)
    return int(np.count_nonzero(sizes)), int(sizes.max(initial=0))


@kernel
def _loop_between(start: int, stop: int, labels: Indices, starts: Indices, ends: Indices, new_ends: Indices) -> None:
    """Turn each edge between two labels into a loop."""
    for edge in range(np.uint64(start), np.uint64(stop)):
        tail, head = starts[edge], ends[edge]
        new_ends[edge] = head if labels[tail] == labels[head] else tail


@kernel
def _find_lowest(labels: Indices, lowest_by_label: Indices, lowest: Indices) -> None:
    for node in range(len(labels)):
        lowest[node] = lowest_by_label[labels[node]] = min(lowest_by_label[labels[node]], node)
