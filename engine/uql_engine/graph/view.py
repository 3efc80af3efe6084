"""The graph as an algorithm sees it: the chosen nodes and edges, numbered from 0 in `_uuid` order."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, Array, Floats, Indices, Mask
from uql_engine.errors import ArgumentError, DataError
from uql_engine.graph.elements import Elements
from uql_engine.graph.keeper import Keeper
from uql_engine.graph.schema import Kind
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Adjacency, Direction, Memo, SimpleAdjacency, Topology
from uql_engine.runtime.gathering import gathered

T = TypeVar("T")


class GraphView(Struct, frozen=True, eq=False, dict=True):
    """Nodes are 0 to `node_count` - 1, so a lower index is a lower `_uuid`; edges likewise.

    Edge e runs from `sources[e]` to `targets[e]` and weighs `weights[e]`; `weights` is None if none was asked for.
    The arrays are shared: never write to them.
    """

    snapshot: Graph
    topology: Topology
    chosen_nodes: Indices | None = None  # positions in the snapshot; None where they are all, in order
    chosen_edges: Indices | None = None
    weights: Floats | None = None
    arc_weight_memo: Memo = field(default_factory=Memo)
    filtered: bool = False
    weight_name: str = ""  # for messages
    keeper: Keeper | None = None  # of the projection that this is the whole view of

    @classmethod
    def of(cls, snapshot: Graph, nodes: Mask | None = None, edges: Mask | None = None) -> GraphView:
        """View the live elements; masks over the snapshot's positions narrow them."""
        if nodes is not None or edges is not None:
            return cls(snapshot, *_choose(snapshot, nodes, edges), filtered=True)
        return cls(snapshot, *snapshot.derived("view", lambda: _choose(snapshot)))

    @property
    def node_count(self) -> int:
        """The number of nodes in the view."""
        return self.topology.node_count

    @property
    def edge_count(self) -> int:
        """The number of edges in the view."""
        return len(self.topology.sources)

    @property
    def sources(self) -> Indices:
        """The node at which each edge starts."""
        return self.topology.sources

    @property
    def targets(self) -> Indices:
        """The node at which each edge ends."""
        return self.topology.targets

    def adjacency(self, direction: Direction, loops: int = 1) -> Adjacency:
        """Return the arcs that leave each node (`out`), enter it (`in`) or both. A self-loop gives `loops` arcs.

        An edge of an undirected schema gives an arc each way in every direction.
        """
        return self.topology.adjacency(direction, loops)

    def simple(self, direction: Direction = "both") -> SimpleAdjacency:
        """Return each node's distinct neighbours, ascending and without itself."""
        return self.topology.simple(direction)

    def arc_weights(self, adjacency: Adjacency) -> Floats | None:
        """Return the weights in the order of `adjacency.targets`, or None if the view has none."""
        weights = self.weights
        return None if weights is None else self.arc_weight_memo(adjacency, lambda: gathered(weights, adjacency.edges))

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep a layout of the edges, such as an ordering, for as long as they do not change. Not for results."""
        return self.topology.memo(key, build)

    def narrowed(self, nodes: Mask | None, edges: Mask | None) -> GraphView:
        """View, without weights, what is both here and in masks over the snapshot's positions."""
        if nodes is None and edges is None:
            return self
        return GraphView.of(
            self.snapshot,
            _within(nodes, self.snapshot.nodes, self.chosen_nodes),
            _within(edges, self.snapshot.edges, self.chosen_edges),
        )

    def where_edges(self, keep: Mask) -> GraphView:
        """Narrow the view to some of its edges."""
        if keep.all():
            return self
        old = self.topology
        undirected = None if old.undirected is None else old.undirected[keep]
        return replace(
            self,
            topology=Topology(old.node_count, old.sources[keep], old.targets[keep], undirected),
            chosen_edges=self.positions("edge", arrays.indices_of(keep)),
            weights=None if self.weights is None else self.weights[keep],
            arc_weight_memo=Memo(),
            filtered=True,
            keeper=None,
        )

    def weighted(self, names: tuple[str, ...], *, lightest: bool = False) -> GraphView:
        """Weigh each edge by the sum of numeric properties, or the least. An edge with only nulls is left out."""

        def build() -> tuple[Topology, Indices | None, Floats, Memo]:
            columns = [self.numbers("edge", name).alias(str(index)) for index, name in enumerate(names)]
            total = columns[0]
            if len(columns) > 1:
                frame = pl.DataFrame(columns)
                least = frame.min_horizontal()
                total = least if lightest else frame.sum_horizontal().zip_with(least.is_not_null(), least)
            view = self.where_edges(total.is_not_null().to_numpy()) if total.null_count() else self
            return view.topology, view.chosen_edges, total.drop_nulls().to_numpy(writable=True), Memo()

        def weigh() -> GraphView:
            topology, edges, weights, memo = build() if self.filtered else self.snapshot.memo((names, lightest), build)
            chosen = replace(self, topology=topology, chosen_edges=edges)
            return replace(chosen, weights=weights, arc_weight_memo=memo, weight_name=" + ".join(names))

        return self.keeper.weighed((names, lightest)).view(self.snapshot, weigh) if self.keeper else weigh()

    def positions(self, kind: Kind, indices: Array | None = None) -> Indices:
        """Return where nodes or edges of the view (by default all) stand in the snapshot. MISSING stays so."""
        chosen = self.chosen_nodes if kind == "node" else self.chosen_edges
        if indices is None:
            count = self.node_count if kind == "node" else self.edge_count
            return arrays.indices(0, count) if chosen is None else chosen
        if chosen is None:
            return indices.astype(np.uint32, copy=False)
        return arrays.to_indices(arrays.take(pl.Series(chosen), indices))

    def node_indices(self, positions: Indices) -> Indices:
        """The reverse of `positions` for nodes; MISSING for one outside the view."""
        if self.chosen_nodes is None:
            return positions
        if self.snapshot.nodes.uuids_ascend and len(positions) < self.node_count // 32:  # too few to pay for a table
            return arrays.slots_in(self.chosen_nodes, positions)
        return self._index_by_position[np.minimum(positions, self.snapshot.nodes.size)]

    @cached_property
    def _index_by_position(self) -> Indices:
        return _inverse(self.positions("node"), self.snapshot.nodes.size + 1)

    def ids(self, nodes: Array | None = None) -> pl.Series:
        """Return the `_id` of nodes, by default of all."""
        if nodes is None and self.chosen_nodes is None:
            return self.snapshot.derived("all ids", lambda: self.snapshot.ids.text(self.positions("node")))
        return self.snapshot.ids.text(self.positions("node", nodes))

    def uuids(self, kind: Kind = "node", indices: Array | None = None) -> pl.Series:
        """Return the `_uuid` of nodes or edges, by default of all."""
        if kind == "node" and indices is None and self.chosen_nodes is None:
            return self.snapshot.derived("all uuids", lambda: self.snapshot.nodes.uuids(self.positions("node")))
        return self.snapshot.elements(kind).uuids(self.positions(kind, indices))

    def schema_names(self, kind: Kind) -> pl.Series:
        """Return the name of the schema of each node or edge."""
        return self.snapshot.elements(kind).schema_names(self.positions(kind))

    def property(self, kind: Kind, name: str) -> pl.Series:
        """Read `p`, `@schema.p` or `@*.p` for every node or edge; null where its schema lacks it."""
        if name == "_uuid" or (name, kind) == ("_id", "node"):
            return (self.ids() if name == "_id" else self.uuids(kind)).alias(name)
        if (self.chosen_nodes if kind == "node" else self.chosen_edges) is None:
            return self.snapshot.memo(("property", kind, name), lambda: self._read_property(kind, name)).clone()
        return self._read_property(kind, name)

    def _read_property(self, kind: Kind, name: str) -> pl.Series:
        schema, bare = None, name
        if name.startswith("@") and "." in name:
            schema, bare = (part.strip("`") for part in name[1:].split(".", 1))
        parts = self.snapshot.elements(kind).values(bare, self.positions(kind), None if schema == "*" else schema)
        parts = [part for part in parts if part.null_count() < len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0].alias(name)
        if not all(part.dtype.is_numeric() for part in parts):
            raise ArgumentError(f'"{bare}" has different types in different schemas. Name one, as in "@schema.{bare}".')
        return pl.select(pl.coalesce(parts).alias(name)).to_series()

    def numbers(self, kind: Kind, name: str) -> pl.Series:
        """Read a property that must be numeric and finite, as Float64 with nulls."""
        values = self.property(kind, name)
        if not values.dtype.is_numeric():
            raise ArgumentError(f'The {kind} property "{name}" is not numeric.')
        if values.dtype.is_float() and not (finite := values.is_finite()).all():
            index = int((~finite).arg_true()[0])
            raise DataError(f'"{name}" is {values[index]} on {self.describe(kind, index)}, but must be finite.')
        return values.cast(pl.Float64)

    def describe(self, kind: Kind, index: int) -> str:
        """Name a node or edge in an error message."""
        if kind == "node":
            return f'node "{self.ids(np.array([index]))[0]}"'
        start, end = self.ids(np.array([self.sources[index], self.targets[index]]))
        return f'edge {self.uuids("edge", np.array([index]))[0]} (from "{start}" to "{end}")'


def _choose(
    snapshot: Graph, nodes: Mask | None = None, edges: Mask | None = None
) -> tuple[Topology, Indices | None, Indices | None]:
    sources, targets = snapshot.sources.values, snapshot.targets.values
    if nodes is not None:
        between = nodes[sources] & nodes[targets]
        edges = between if edges is None else edges & between
    chosen_nodes, chosen_edges = _in_uuid_order(snapshot.nodes, nodes), _in_uuid_order(snapshot.edges, edges)
    if chosen_nodes is None and chosen_edges is None:
        return snapshot.topology, None, None
    if chosen_edges is not None:
        sources, targets = sources[chosen_edges], targets[chosen_edges]
    if chosen_nodes is not None:
        index = _inverse(chosen_nodes, snapshot.nodes.size)
        sources, targets = index[sources], index[targets]
    node_count = snapshot.nodes.size if chosen_nodes is None else len(chosen_nodes)
    undirected = snapshot.undirected(slice(None) if chosen_edges is None else chosen_edges)
    return Topology(node_count, sources, targets, undirected), chosen_nodes, chosen_edges


def _within(mask: Mask | None, elements: Elements, chosen: Indices | None) -> Mask | None:
    if chosen is None:
        return mask
    both = np.zeros(elements.size, np.bool_)
    both[chosen] = True if mask is None else mask[chosen]
    return both


def _in_uuid_order(elements: Elements, mask: Mask | None) -> Indices | None:
    if elements.uuids_ascend and not len(elements.deleted) and (mask is None or mask.all()):
        return None
    chosen = elements.live() if mask is None else arrays.indices_of(mask & ~elements.dead)
    return chosen if elements.uuids_ascend else chosen[np.argsort(elements.uuids(chosen).to_numpy())]


def _inverse(chosen: Indices, size: int) -> Indices:
    index = np.full(size, MISSING, np.uint32)
    index[chosen] = arrays.indices(0, len(chosen))
    return index
