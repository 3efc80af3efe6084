"""Weak and strong components, each in O(n + m).

Weak ones come from union-find over the edge list, so they need no adjacency. As in Afforest (Sutton et al., 2018), a
sample of the edges forms the large components, and all threads then discard the edges that lie inside one.
A sparse graph is trimmed before the search for strong components. That of the busiest node, often most of the graph,
is what it both reaches and is reached from (Fleischer et al., 2000).
The other strong ones come from Tarjan's search (1972), with an explicit stack.
"""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms._counting import occurrences
from uql_engine.algorithms.connectivity._trimming import trimmed
from uql_engine.algorithms.connectivity._union_find import DisjointSets, edges_between
from uql_engine.arrays import MISSING, NO_INDICES, Array, Indices, Ints, Mask
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Topology
from uql_engine.graph.view import GraphView
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, signed, split_evenly

_SAMPLED_EDGES_PER_NODE = 1.5
_LOOK_AHEAD = 8
_NEXT_ROOT, _NEXT_LABEL = 2, 3  # places in the counters of `_search`


def weak_components(topology: Topology, within: Indices | None = None) -> Indices:
    """Label each node with the lowest node of its component. With labels `within`, only edges inside one count."""
    sets, starts, ends = DisjointSets(topology.node_count), topology.sources, topology.targets
    if within is not None:
        cut, ends = edges_between(within, starts, ends), ends.copy()
        ends[cut] = starts.take(cut)
    stride = int(len(starts) / (_SAMPLED_EDGES_PER_NODE * topology.node_count + 1))
    sets.join_most(starts, ends, max(stride, 1))
    rest = edges_between(sets.roots(), starts, ends)
    sets.join(starts.take(rest), ends.take(rest))
    return sets.roots()


def strong_components(topology: Topology) -> Indices:
    """Number the components from 0 in topological order: no arc leads to a lower number."""
    if not topology.node_count:
        return NO_INDICES
    if trim := trimmed(topology):
        return trim.whole_labels(strong_components(trim.inner))
    graph = GraphView(Graph(), topology)
    adjacency, node_count = graph.adjacency("out"), graph.node_count
    marks, counters = np.zeros(node_count, np.uint32), np.array([0, 0, 0, MISSING])
    state = (marks, np.empty((node_count, 3), np.uint32), np.empty(node_count, np.uint32), counters)

    def label(closed: Mask) -> None:
        """Label a set whose arcs lead only to itself and to labelled nodes."""
        roots, counters[_NEXT_ROOT] = arrays.indices_of(closed), 0
        bounds = split_evenly(2 * len(roots), 500_000)
        run_ranges(_search, bounds, adjacency.offsets, adjacency.targets, roots, *state, serial=True)

    pivot = int((adjacency.degrees * graph.adjacency("in").degrees).argmax())
    below, above = hop_distances(graph, "out", pivot) != MISSING, hop_distances(graph, "in", pivot) != MISSING
    label(below & ~above)
    marks += (below & above) * np.uint32(counters[_NEXT_LABEL])
    counters[_NEXT_LABEL] -= 1
    label(~below)
    return marks - marks.min()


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
def _find_lowest(labels: Indices, lowest_by_label: Indices, lowest: Indices) -> None:
    for node in range(len(labels)):
        lowest[node] = lowest_by_label[labels[node]] = min(lowest_by_label[labels[node]], node)


@inline_kernel
def _fetch_neighbors(offsets: Indices, targets: Indices, marks: Indices, node: int) -> None:
    for arc in range(offsets[node], offsets[node + 1]):
        prefetch(marks, targets[arc])
        prefetch(targets, offsets[targets[arc]])


@kernel
def _search(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    roots: Indices,
    marks: Indices,
    path: Array,
    unassigned: Indices,
    counters: Ints,
) -> None:
    """Take steps `start` to `stop`, each of which enters or leaves one node.

    A node's mark is 0 until it is entered, then its place in `unassigned` from 1, and at last its component's label.
    Labels count down from MISSING, so they are above every place. A row of `path` holds a node, its next arc, and
    the lowest mark that it is known to reach.
    """
    depth, unassigned_count, next_root, label = counters[0], counters[1], counters[2], counters[3]
    for _ in range(start, stop):
        if depth == 0:
            while marks[roots[next_root]]:
                next_root += 1
            child = roots[next_root]
            _fetch_neighbors(offsets, targets, marks, roots[min(next_root + _LOOK_AHEAD, len(roots) - 1)])
        else:
            node, arc, lowest = path[depth - 1, 0], signed(path[depth - 1, 1]), path[depth - 1, 2]
            last_arc = offsets[node + 1]
            while arc < last_arc and marks[targets[arc]]:
                lowest = min(lowest, marks[targets[arc]])
                arc += 1
            if arc == last_arc:
                depth -= 1
                if lowest < marks[node]:
                    path[depth - 1, 2] = min(path[depth - 1, 2], lowest)
                    continue
                while unassigned_count >= lowest:
                    unassigned_count -= 1
                    marks[unassigned[unassigned_count]] = label
                label -= 1
                continue
            child = targets[arc]
            path[depth - 1, 1], path[depth - 1, 2] = arc + 1, lowest
        _fetch_neighbors(offsets, targets, marks, child)
        unassigned[unassigned_count] = child
        unassigned_count += 1
        marks[child] = unassigned_count
        path[depth, 0], path[depth, 1], path[depth, 2] = child, offsets[child], unassigned_count
        depth += 1
    counters[0], counters[1], counters[2], counters[3] = depth, unassigned_count, next_root, label
