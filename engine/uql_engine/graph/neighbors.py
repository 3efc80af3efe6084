"""The arcs at given nodes, for searches: a stored adjacency, plus the edges added and less those deleted since."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices, Ints, Mask
from uql_engine.graph.topology import Adjacency, Direction, Topology
from uql_engine.runtime import kernel


class Arcs(NamedTuple):
    """Arc i leaves the node that stood at `origins[i]` in the request, and reaches `nodes[i]` by `edges[i]`."""

    origins: Indices
    edges: Indices
    nodes: Indices

    def where(self, keep: Mask | Indices) -> Arcs:
        rows = np.flatnonzero(keep) if keep.dtype == np.bool_ else keep.astype(np.intp)
        return Arcs(self.origins[rows], self.edges[rows], self.nodes[rows])


class RecentEdges(Struct, frozen=True, dict=True):
    """The edges from the position `first` on."""

    first: int
    sources: Indices
    targets: Indices
    undirected: Mask | None

    @cached_property
    def nodes(self) -> Indices:
        return arrays.distinct(np.concatenate((self.sources, self.targets)))

    @cached_property
    def topology(self) -> Topology:
        """Its nodes are numbered as they stand in `nodes`."""
        starts, ends = (arrays.slots_in(self.nodes, side) for side in (self.sources, self.targets))
        return Topology(len(self.nodes), starts, ends, self.undirected)

    def arcs_at(self, node: int, direction: Direction) -> tuple[Indices, Indices]:
        """A scan, because the next insert would replace an adjacency before it had paid for itself."""
        tails, heads = (self.targets, self.sources) if direction == "in" else (self.sources, self.targets)
        touches = tails == node
        if direction == "both":
            touches |= heads == node
        elif self.undirected is not None:
            touches |= (heads == node) & self.undirected
        found = arrays.indices_of(touches)
        return found + self.first, np.where(tails[found] == node, heads[found], tails[found])


class Neighbors(Struct, frozen=True):
    """`base` covers the first edge positions, and `recent` the rest."""

    base: Topology
    recent: RecentEdges | None
    dead_edges: Mask | None

    def degrees(self, nodes: Indices, direction: Direction) -> Ints:
        """Count the arcs at each node, those of deleted edges included."""
        counts = _lengths(self.base.adjacency(direction), nodes)
        if self.recent is None:
            return counts
        return counts + _lengths(self.recent.topology.adjacency(direction), arrays.slots_in(self.recent.nodes, nodes))

    def arcs(self, nodes: Indices, direction: Direction) -> Arcs:
        """List the arcs at each node, in the order of the nodes. A self-loop comes once; MISSING has none."""
        arcs = _listed(self.base.adjacency(direction), nodes)
        if self.recent is not None:
            added = _listed(self.recent.topology.adjacency(direction), arrays.slots_in(self.recent.nodes, nodes))
            if len(added.origins):
                added = Arcs(added.origins, added.edges + self.recent.first, self.recent.nodes[added.nodes])
                places = arcs.origins.searchsorted(added.origins, side="right")
                arcs = Arcs(*(np.insert(old, places, new) for old, new in zip(arcs, added, strict=True)))
        return arcs if self.dead_edges is None else arcs.where(~self.dead_edges[arcs.edges])

    def arcs_at(self, node: int, direction: Direction) -> tuple[Indices, Indices]:
        """The edges and far nodes of one node's arcs. Where nothing has changed, they are a slice of the adjacency."""
        adjacency = self.base.adjacency(direction)
        start, stop = adjacency.offsets[node : node + 2].tolist() if node < self.base.node_count else (0, 0)
        edges, nodes = adjacency.edges[start:stop], adjacency.targets[start:stop]
        if self.recent is not None:
            more_edges, more_nodes = self.recent.arcs_at(node, direction)
            edges, nodes = np.concatenate((edges, more_edges)), np.concatenate((nodes, more_nodes))
        if self.dead_edges is None:
            return edges, nodes
        live = ~self.dead_edges[edges]
        return edges[live], nodes[live]


def _lengths(adjacency: Adjacency, nodes: Indices) -> Ints:
    if not len(nodes) or arrays.highest(nodes) < len(adjacency.degrees):
        return adjacency.degrees.take(nodes)
    known = nodes < len(adjacency.degrees)
    lengths = np.zeros(len(nodes), np.int64)
    lengths[known] = adjacency.degrees[nodes[known]]
    return lengths


def _listed(adjacency: Adjacency, nodes: Indices) -> Arcs:
    total = int(_lengths(adjacency, nodes).sum())
    arcs = Arcs(np.empty(total, np.uint32), np.empty(total, np.uint32), np.empty(total, np.uint32))
    if total:
        nodes = arrays.plain(nodes)
        _copy_arcs.sized(total + len(nodes))(nodes, adjacency.offsets, adjacency.edges, adjacency.targets, *arcs)
    return arcs


@kernel
def _copy_arcs(
    nodes: Indices,
    offsets: Indices,
    edges: Indices,
    targets: Indices,
    found_origins: Indices,
    found_edges: Indices,
    found_nodes: Indices,
) -> None:
    filled = 0
    for origin in range(len(nodes)):
        node = nodes[origin]
        if node == MISSING or node + 1 >= len(offsets):
            continue
        for arc in range(offsets[node], offsets[node + 1]):
            found_origins[filled] = origin
            found_edges[filled] = edges[arc]
            found_nodes[filled] = targets[arc]
            filled += 1
