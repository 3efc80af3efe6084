"""A database with small inserts that wait to be applied. A run of them costs about as much as one, at the next read."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import NamedTuple

from uql.executor.commits.database import Database
from uql_engine.graph.additions import Addition, with_additions
from uql_engine.graph.schema import Kind
from uql_engine.graph.snapshot import Graph

_MOST_WAITING = 512
_applying = threading.Lock()  # appends share buffers, and any reader may be the one to apply them


class Backlog(NamedTuple):
    """A graph, and what waiting additions put on top of it: their number, the new nodes by `_id`, and edges."""

    graphset_id: int
    graph: Graph
    length: int = 0
    nodes: Mapping[str, int] = {}
    edge_count: int = 0

    def added(self, kind: Kind) -> int:
        return len(self.nodes) if kind == "node" else self.edge_count

    def find_id(self, text: str) -> int | None:
        return self.nodes[text] if text in self.nodes else self.graph.find_id(text)

    def plus(self, addition: Addition) -> Backlog:
        graphset_id, graph, length, nodes, edge_count = self
        if addition.kind == "edge":
            return Backlog(graphset_id, graph, length + 1, nodes, edge_count + len(addition.names))
        new = {name: position for position, name in enumerate(addition.names, graph.nodes.size + len(nodes))}
        return Backlog(graphset_id, graph, length + 1, {**nodes, **new}, edge_count)


class _Waiting(NamedTuple):
    before: State
    addition: Addition
    backlog: Backlog


class State:
    """It never changes, though it works out its `database` only when that is first read."""

    def __init__(self, held: Database | _Waiting) -> None:
        self._held = held

    @property
    def database(self) -> Database:
        if not isinstance(self._held, Database):
            with _applying:
                self._held = self._applied()
        return self._held

    def backlog(self, graphset_id: int) -> Backlog | None:
        """What a further addition to a graphset must fit; None if there is no such graphset."""
        held = self._held
        if (
            isinstance(held, _Waiting)
            and held.backlog.graphset_id == graphset_id
            and held.backlog.length < _MOST_WAITING
        ):
            return held.backlog
        graphset = self.database.graphsets.get(graphset_id)
        return None if graphset is None else Backlog(graphset_id, graphset.graph)

    def plus(self, backlog: Backlog, addition: Addition) -> State:
        return State(_Waiting(self, addition, backlog.plus(addition)))

    def _applied(self) -> Database:
        held, additions, graphset_id = self._held, [], 0
        while isinstance(held, _Waiting):
            additions.append(held.addition)
            graphset_id, held = held.backlog.graphset_id, held.before._held
        if not additions:
            return held
        return held.with_graph(graphset_id, with_additions(held.graphsets[graphset_id].graph, additions[::-1]))
