"""One immutable state of a graphset. Every change gives a new snapshot that shares what did not change."""

from __future__ import annotations

from functools import cached_property
from math import isqrt
from typing import Self

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, NO_INDICES, Indices, Ints, Mask
from uql_engine.graph.column import Column, Growable
from uql_engine.graph.elements import Elements
from uql_engine.graph.ids import NodeIds
from uql_engine.graph.neighbors import Neighbors, RecentEdges
from uql_engine.graph.schema import Kind
from uql_engine.graph.topology import Memo, Topology

_COMPACT_ABOVE = 0.125  # share of deleted positions


class Graph(Struct, frozen=True, eq=False, dict=True, weakref=True):
    nodes: Elements = field(default_factory=lambda: Elements("node"))
    edges: Elements = field(default_factory=lambda: Elements("edge"))
    ids: NodeIds = field(default_factory=NodeIds)
    sources: Growable = field(default_factory=lambda: Growable(NO_INDICES))
    targets: Growable = field(default_factory=lambda: Growable(NO_INDICES))
    # True for a node that was created only because a loaded edge names it.
    placeholders: Column = field(default_factory=lambda: Column.empty(pl.Boolean))
    # Shared by the snapshots that have the same elements, whatever their properties.
    derived: Memo = field(default_factory=Memo)
    # The latest topology that a search or an algorithm has used. Its edges are the first of ours.
    search_base: list[Topology] = field(default_factory=list)

    def elements(self, kind: Kind) -> Elements:
        return self.nodes if kind == "node" else self.edges

    def find_ids(self, ids: pl.Series) -> Indices:
        """Return the position of the node with each `_id` (text or integers), or MISSING."""
        return self.nodes.unless_deleted(self.ids.find(ids))

    def find_id(self, text: str) -> int | None:
        position = self.ids.find_one(text)
        return None if position == MISSING or (len(self.nodes.deleted) and self.nodes.dead[position]) else position

    def ends(self, edges: Indices) -> tuple[Indices, Indices]:
        """Return the start and end nodes of edges; MISSING for MISSING."""
        if not len(edges) or edges.max() != MISSING:
            return self.sources.values[edges], self.targets.values[edges]
        starts, ends = (arrays.take(pl.Series(side.values), edges) for side in (self.sources, self.targets))
        return arrays.to_indices(starts), arrays.to_indices(ends)

    @cached_property
    def memo(self) -> Memo:
        """For what is derived from this snapshot's properties too."""
        return Memo()

    def undirected(self, edges: Indices | slice) -> Mask | None:
        """Mark the edges of undirected schemas, or return None if there is no such schema."""
        codes = [schema.code for schema in self.edges.schemas.values() if not schema.directed]
        return np.isin(self.edges.codes.values[edges], codes) if codes else None

    @property
    def topology(self) -> Topology:
        """Every position, deleted ones included."""

        def build() -> Topology:
            whole = Topology(self.nodes.size, self.sources.values, self.targets.values, self.undirected(slice(None)))
            self.search_base[:] = [whole]
            return whole

        return self.derived("topology", build)

    @property
    def neighbors(self) -> Neighbors:
        return self.derived("neighbors", self._build_neighbors)

    def _build_neighbors(self) -> Neighbors:
        dead = self.edges.dead if len(self.edges.deleted) else None
        base = next(iter(self.search_base), None)
        covered = len(base.sources) if base else 0
        if base is None or not base.memo or self.edges.size - covered > 16 * isqrt(covered):
            return Neighbors(self.topology, None, dead)
        if covered == self.edges.size:
            return Neighbors(base, None, dead)
        starts, ends = self.sources.values[covered:], self.targets.values[covered:]
        return Neighbors(base, RecentEdges(covered, starts, ends, self.undirected(slice(covered, None))), dead)

    def with_elements(self, changed: Elements) -> Self:
        """Take a change to schemas or properties. Adding and deleting go through the methods below."""
        return replace(self, nodes=changed) if changed.kind == "node" else replace(self, edges=changed)

    def with_nodes(self, schema: str, ids: pl.Series, uuids: Ints | None = None, *, placeholders: bool = False) -> Self:
        """Append nodes, whose `ids` and `uuids` are not in use, at the positions from `nodes.size` on."""
        if not len(ids):
            return self
        nodes = self.nodes.appended(schema, len(ids), uuids)
        positions = arrays.indices(self.nodes.size, nodes.size)
        marks = self.placeholders
        if placeholders:
            marks = marks.with_values(positions, pl.Series([True]).new_from_index(0, len(ids)))
        return replace(self._reshaped(), nodes=nodes, ids=self.ids.appended(positions, ids), placeholders=marks)

    def with_edges(self, schema: str, sources: Indices, targets: Indices, uuids: Ints | None = None) -> Self:
        """Append edges between live nodes, at the positions from `edges.size` on."""
        return replace(
            self._reshaped(),
            edges=self.edges.appended(schema, len(sources), uuids),
            sources=self.sources.extended(arrays.plain(sources)),
            targets=self.targets.extended(arrays.plain(targets)),
        )

    def without_edges(self, positions: Indices) -> Self:
        return replace(self._reshaped(), edges=self.edges.without(positions))

    def without_nodes(self, positions: Indices) -> Self:
        """Delete nodes and their edges."""
        nodes = self.nodes.without(positions)
        if self.search_base and len(positions) < isqrt(self.edges.size):
            at_nodes = self.neighbors.arcs(positions, "both").edges
        else:
            at_nodes = arrays.indices_of(nodes.dead[self.sources.values] | nodes.dead[self.targets.values])
        return replace(self._reshaped(), nodes=nodes, edges=self.edges.without(at_nodes))

    def _reshaped(self) -> Self:
        return replace(self, derived=Memo(), search_base=list(self.search_base))

    def tidied(self) -> Graph:
        """Compact the snapshot if much of it is deleted. Positions change, so this is for between statements."""
        if all(len(side.deleted) <= _COMPACT_ABOVE * side.size for side in (self.nodes, self.edges)):
            return self
        return self.compacted()

    def compacted(self) -> Graph:
        nodes, new_positions = self.nodes.compacted()
        kept_edges = self.edges.live()
        return Graph(
            nodes,
            self.edges.compacted()[0],
            self.ids.renumbered(new_positions),
            Growable(new_positions[self.sources.values[kept_edges]]),
            Growable(new_positions[self.targets.values[kept_edges]]),
            self.placeholders.renumbered(new_positions),
        )
