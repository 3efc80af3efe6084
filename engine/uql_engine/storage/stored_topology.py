"""Adjacency lists on disk, so that the first search after opening need not sort the edges again."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, get_args

from msgspec.structs import replace

from uql_engine.arrays import Indices, Mask
from uql_engine.graph.column import Growable
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Adjacency, Direction, Memo, Topology
from uql_engine.storage.pieces import Key

_FEWEST_EDGES = 100_000  # fewer are sorted in no time
_ARRAYS = ("offsets", "targets", "edges")
_SHAPE = ("adjacency", "shape")


class _StoredAdjacency(Adjacency):
    def __init__(self, stored: Mapping[str, Growable]) -> None:
        self._stored = stored

    @cached_property
    def offsets(self) -> Indices:  # type: ignore[override]
        return self._stored["offsets"].values

    @cached_property
    def targets(self) -> Indices:  # type: ignore[override]
        return self._stored["targets"].values

    @cached_property
    def edges(self) -> Indices:
        return self._stored["edges"].values


class _StoredTopology(Topology):
    """The first edges of a snapshot, with the adjacency lists that were saved for them."""

    def __init__(self, graph: Graph, values: Mapping[Key, Any]) -> None:
        shape = values[_SHAPE]
        vars(self).update(node_count=shape["nodes"], has_loops=shape["has_loops"], memo=Memo())
        self.values = {key: value for key, value in values.items() if key[0] == "adjacency"}
        self._edges = Graph(edges=replace(graph.edges, columns={}), sources=graph.sources, targets=graph.targets)
        self._covered = slice(shape["edges"])
        for direction in get_args(Direction):
            if ("adjacency", direction, "offsets") in values:
                adjacency = _StoredAdjacency({name: values["adjacency", direction, name] for name in _ARRAYS})
                self.memo.put(("adjacency", direction, 1), adjacency)

    @cached_property
    def sources(self) -> Indices:
        return self._edges.sources.values[self._covered]

    @cached_property
    def targets(self) -> Indices:
        return self._edges.targets.values[self._covered]

    @cached_property
    def undirected(self) -> Mask | None:
        return self._edges.undirected(self._covered)


def topology_values(graph: Graph, *, with_new: bool) -> dict[Key, Any]:
    base = next(iter(graph.search_base), None)
    values = dict(base.values) if isinstance(base, _StoredTopology) else {}
    if base is None or not with_new or graph.edges.size < _FEWEST_EDGES:
        return values
    for direction in get_args(Direction):
        adjacency = base.memo.get(("adjacency", direction, 1))
        if type(adjacency) is Adjacency and "edges" in vars(adjacency):  # a search has used it
            values[_SHAPE] = {"nodes": base.node_count, "edges": len(base.sources), "has_loops": base.has_loops}
            values.update((("adjacency", direction, name), Growable(getattr(adjacency, name))) for name in _ARRAYS)
    return values


def restore_topology(graph: Graph, values: Mapping[Key, Any]) -> None:
    if _SHAPE in values:
        topology = _StoredTopology(graph, values)
        graph.search_base[:] = [topology]
        if (topology.node_count, values[_SHAPE]["edges"]) == (graph.nodes.size, graph.edges.size):
            graph.derived.put("topology", topology)
