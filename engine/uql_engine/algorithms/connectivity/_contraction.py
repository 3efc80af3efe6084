"""Two ways to find nodes that may be merged in a search for cuts of fewer than k edges.

Each takes a multigraph without loops whose degrees are all k or more, and labels every node with one of its group.
Every component loses at least one node, and one that has such a cut still has one after merging.
"""

from __future__ import annotations

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.connectivity._union_find import DisjointSets
from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.graph.topology import Topology
from uql_engine.runtime import inline_kernel, kernel, run_ranges, signed, split_evenly


def groups_by_scan(topology: Topology, k: int) -> Indices:
    """Scan next the node with most edges to those scanned. An edge that is a node's kth such joins nodes that no
    smaller cut parts (Nagamochi and Ibaraki, 1992). This takes O(m), but merges few nodes where degrees are near k.
    """
    node_count, adjacency = topology.node_count, topology.adjacency("both")
    buckets = (np.full(k + 1, MISSING, np.uint32), np.empty(len(adjacency.targets), np.uint32))
    mergeable = np.zeros(len(adjacency.targets), np.bool_)
    state = (np.zeros(node_count, np.uint32), *buckets, mergeable, np.zeros(1, np.int64))
    run_ranges(_scan, split_evenly(node_count, 100_000), adjacency.offsets, adjacency.targets, k, *state, serial=True)
    sets = DisjointSets(node_count)
    sets.join(np.repeat(arrays.indices(0, node_count), adjacency.degrees)[mergeable], adjacency.targets[mergeable])
    return sets.roots()


def groups_by_flow(topology: Topology, k: int) -> Indices:
    """Grow a sink by each neighbour that has k edge-disjoint paths to it; one that has not reveals a side of a cut.

    The flow is kept from node to node (Hao and Orlin, 1994), so that paths stay short even around a long ring.
    """
    node_count, adjacency = topology.node_count, topology.adjacency("both")
    labels, listed = np.full(node_count, MISSING, np.uint32), np.zeros(node_count, np.bool_)
    search = (np.zeros(len(topology.sources), np.int8), np.full(node_count, MISSING, np.uint32), np.empty_like(labels))
    state = (labels, listed, np.empty((node_count, 2), np.uint32), np.zeros(2, np.int64))
    lists = (adjacency.offsets, adjacency.targets, adjacency.edges, topology.sources ^ topology.targets)
    bounds, work = split_evenly(node_count, 1_000 // k), k * len(adjacency.targets) * node_count.bit_length()
    run_ranges(_grow_sinks, bounds, *lists, k, *search, *state, serial=True, work=work)
    return labels


@kernel
def _scan(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    k: int,
    counts: Indices,
    newest: Indices,
    older: Indices,
    mergeable: Mask,
    next_root: Ints,
) -> None:
    """`counts` stop at k, and are MISSING once scanned. Bucket c is a stack of the arcs that raised a count to c."""
    highest = k
    for _ in range(start, stop):
        node = -1
        while node < 0:
            if highest == 0:
                while counts[next_root[0]] == MISSING:
                    next_root[0] += 1
                node = next_root[0]
            elif newest[highest] == MISSING:
                highest -= 1
            else:
                candidate = targets[newest[highest]]
                newest[highest] = older[newest[highest]]
                node = signed(candidate) if counts[candidate] == highest else -1
        counts[node] = MISSING
        for arc in range(offsets[node], offsets[node + 1]):
            count = signed(counts[targets[arc]]) + 1
            mergeable[arc] = k <= count <= MISSING
            if count <= k:
                counts[targets[arc]] = count
                older[arc], newest[count] = newest[count], arc
                highest = max(highest, count)


@inline_kernel
def _sign(tail: int, head: int) -> int:
    """Flow is positive from an edge's lower end to its higher."""
    return 1 if tail < head else -1


@kernel
def _send_unit(
    source: int,
    offsets: Indices,
    targets: Indices,
    edges: Indices,
    mixed_ends: Indices,
    flows: Array,
    reached_by: Indices,
    queue: Indices,
    labels: Indices,
) -> bool:
    """Send one more unit to any labelled node. If none can be reached, label all that can as one group."""
    queue[0], reached_by[source] = source, 0
    done, queued, sink = 0, 1, -1
    while done < queued and sink < 0:
        node = queue[done]
        done += 1
        for arc in range(offsets[node], offsets[node + 1]):
            other = targets[arc]
            if reached_by[other] == MISSING and flows[edges[arc]] != _sign(node, other):
                queue[queued], reached_by[other] = other, edges[arc]
                queued += 1
                if labels[other] != MISSING:
                    sink = signed(other)
                    break
    head = sink
    while head >= 0 and head != source:
        tail = signed(mixed_ends[reached_by[head]]) ^ head
        flows[reached_by[head]] += _sign(tail, head)
        head = tail
    for index in range(queued):
        reached_by[queue[index]] = MISSING
        if sink < 0:
            labels[queue[index]] = source
    return sink >= 0


@kernel
def _grow_sinks(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    edges: Indices,
    mixed_ends: Indices,
    k: int,
    flows: Array,
    reached_by: Indices,
    queue: Indices,
    labels: Indices,
    listed: Mask,
    order: Array,
    counters: Ints,
) -> None:
    """Visit places `start` to `stop` of a breadth-first order, whose rows hold a node and its component's root."""
    listed_count, roots_tried = counters[0], counters[1]
    for place in range(start, stop):
        while place == listed_count:
            # Starting in the middle halves a chain of cuts whose nodes are numbered along it.
            root = (len(labels) // 2 + roots_tried) % len(labels)
            roots_tried += 1
            if not listed[root]:
                listed[root], labels[root], order[place, 0], order[place, 1] = True, root, root, root
                listed_count += 1
        node, paths = signed(order[place, 0]), 0
        while labels[node] == MISSING:
            paths += _send_unit(node, offsets, targets, edges, mixed_ends, flows, reached_by, queue, labels)
            if paths == k:
                labels[node] = order[place, 1]
        for other in targets[offsets[node] : offsets[node + 1]]:
            if not listed[other]:
                listed[other], order[listed_count, 0], order[listed_count, 1] = True, other, order[place, 1]
                listed_count += 1
    counters[0], counters[1] = listed_count, roots_tried
