"""Maximal k-edge-connected subgraphs, by repeated contraction (after Chang et al., 2013).

Nodes are merged into groups, and a group with fewer than k edges is cut off. That never splits a k-edge-connected
subgraph, and a component that merges whole is one; the pieces of any other are tried again. A pass takes about O(m),
and most graphs need few. k = 1 and k = 2 are components and bridges.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._counting import ascending_by, occurrences
from uql_engine.algorithms.connectivity._components import component_statistics, lowest_members, weak_components
from uql_engine.algorithms.connectivity._contraction import groups_by_flow, groups_by_scan
from uql_engine.algorithms.connectivity._cores import core_numbers
from uql_engine.algorithms.connectivity._lowpoints import bridgeless_components
from uql_engine.algorithms.connectivity._pairs import ParallelEdges, pairs_of
from uql_engine.algorithms.connectivity._union_find import DisjointSets, edges_between
from uql_engine.arrays import Indices, Mask
from uql_engine.catalog import ROW, Columns, File, GraphView, Output, Param, Ref, Shape, algorithm
from uql_engine.graph.topology import Topology

_SLOW_SCAN = 0.9  # share of the nodes that are left after it
_SHAPE = Shape(
    {"community_id": int},
    stats=("community_count",),
    tables={"groups": Shape({"community_id": int, "members": Ref.NODE_LIST}, per=None)},
    files={"filename": File(("ids",), table="groups")},
)


@algorithm(_SHAPE, example="{k: 2}")
def kcc(
    graph: GraphView,
    *,
    k: Annotated[int, Param("It must take at least this many edges to split a component.", ge=1)],
    parallel_edges: ParallelEdges = False,
) -> Output:
    """The k-edge-connected components: the largest groups that stay connected whichever k − 1 edges are removed.

    Only the edges inside a group count, and a group has two nodes or more. Other nodes, isolated ones among them,
    have no row. Direction and loops are ignored. `community_id` is the lowest `_uuid` in the group.
    """
    if k == 1:
        labels = weak_components(graph.topology)
    elif parallel_edges:
        labels = _components(graph.topology, k)
    else:
        pairs = pairs_of(graph)
        labels = lowest_members(_components(Topology(graph.node_count, pairs.tails, pairs.heads), k)[pairs.ranks])
    sizes = occurrences(graph.node_count, labels)
    members = arrays.indices_of(sizes[labels] > 1)
    labels = labels[members]

    def groups() -> Columns:
        lowest = arrays.indices_of(sizes > 1)
        lists = arrays.lists(members[ascending_by(labels)], sizes[lowest])
        return {"community_id": graph.uuids("node", lowest), "members": lists}

    rows: Columns = {ROW: members, "community_id": graph.uuids("node", labels)}
    return Output(rows, {"community_count": component_statistics(labels)[0]}, {"groups": groups})


def _components(topology: Topology, k: int) -> Indices:
    """Label each node with the lowest node of its k-edge-connected subgraph."""
    if k == 2:
        return bridgeless_components(topology)
    settled = DisjointSets(topology.node_count)
    nodes = arrays.indices(0, topology.node_count)
    while len(topology.sources):
        in_core = _in_core(topology, k)
        nodes, topology = nodes[in_core], _induced(topology, in_core)
        pieces = _pieces(topology, k)
        cut = edges_between(pieces, topology.sources, topology.targets)
        again = occurrences(len(nodes), pieces[topology.sources[cut]], pieces[topology.targets[cut]])[pieces] > 0
        settled.join(nodes[~again], nodes[pieces[~again]])
        if not len(cut):
            break
        uncut = Topology(len(nodes), np.delete(topology.sources, cut), np.delete(topology.targets, cut))
        nodes, topology = nodes[again], _induced(uncut, again)
    return settled.roots()


def _pieces(topology: Topology, k: int) -> Indices:
    """Merge the nodes of a k-core until every group is cut off, and label each node with the lowest of its group."""
    pieces = DisjointSets(topology.node_count)
    nodes = arrays.indices(0, topology.node_count)
    while len(nodes):
        groups = groups_by_scan(topology, k)
        if component_statistics(groups)[0] > _SLOW_SCAN * len(nodes):
            groups = groups_by_flow(topology, k)
        pieces.join(nodes, nodes[groups])
        between = edges_between(groups, topology.sources, topology.targets)
        merged = Topology(len(nodes), groups.take(topology.sources[between]), groups.take(topology.targets[between]))
        in_core = _in_core(merged, k)
        nodes, topology = nodes[in_core], _induced(merged, in_core)
    return pieces.roots()


def _in_core(topology: Topology, k: int) -> Mask:
    adjacency = topology.adjacency("both", loops=0)
    return core_numbers(adjacency.offsets, adjacency.targets, most=k) >= k


def _induced(topology: Topology, keep: Mask) -> Topology:
    """Renumber the kept nodes, and leave out loops."""
    if keep.all() and not topology.has_loops:
        return topology
    starts, ends = topology.sources, topology.targets
    inside, numbers = keep.take(starts) & keep.take(ends) & (starts != ends), arrays.ranks_among(keep)
    return Topology(int(keep.sum()), numbers.take(starts[inside]), numbers.take(ends[inside]))
