"""A connection's ways to get data in and out, and to describe what it holds."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uql.base_connection import BaseConnection, issue_warnings
from uql.executor.files import loaded
from uql.executor.returned import Returned
from uql.file_paths import FilePath
from uql.table import Table
from uql.values.kinds import from_stored, struct_of
from uql_engine.catalog.declaration import Algorithm
from uql_engine.errors import ArgumentError, Error
from uql_engine.graph.schema import DEFAULT, Kind

if TYPE_CHECKING:
    from uql_engine.formats.report import LoadReport


class Connection(BaseConnection):
    """A database. It is a context manager, and threads may share it."""

    def __repr__(self) -> str:
        if self._open_session is None:
            return "<uql.Connection, closed>"
        size = f"{self.node_count:,} nodes, {self.edge_count:,} edges"
        place = "in memory" if self.path is None else f'to "{self.path}"{", read-only" * self.read_only}'
        return f'<uql.Connection {place}, graphset "{self.graph_name}": {size}>'

    def load_edges(self, source: Any, schema: str = DEFAULT, **options: Any) -> LoadReport:
        """Load edges from a file or a data frame, and create the nodes at their ends.

        The usual options are `src` and `dst` (the columns of the ends), `directed` and `dedup`.
        """
        return self._load("edges", source, schema, options)

    def load_nodes(self, source: Any, schema: str = DEFAULT, **options: Any) -> LoadReport:
        """Load nodes from a file or a data frame. The option `id` names the column of their `_id`s."""
        return self._load("nodes", source, schema, options)

    def load_graph(self, source: Any, schema: str | None = None, **options: Any) -> LoadReport:
        """Load GraphML, GML or Matrix Market, a NetworkX graph or a SciPy matrix."""
        return self._load("graph", source, schema, options)

    def load_file(self, path: FilePath) -> LoadReport:
        """Load a file as edges, as nodes or as a graph, whichever it holds. Warnings are left on the report."""
        return self._load("file", path, warns=False)

    def load_demo(self) -> LoadReport:
        """Add a small made-up graph of people, to try things on."""
        from uql_engine.formats.report import LoadReport

        nodes, edges = self.node_count, self.edge_count
        self._session.ledger.require_writable()
        with self.transaction():
            try:
                self.execute(resources.files("uql").joinpath("demo.uql").read_text(encoding="utf-8"))
            except Error as error:
                raise ArgumentError(f"The demo does not fit into this graphset. {error.message}") from None
        added = {"nodes": self.node_count - nodes, "edges": self.edge_count - edges}
        return LoadReport(source="the demo", schemas=["person", "follow"], directed=True, **added)  # type: ignore[arg-type]

    def nodes(self, schema: str | None = None) -> Table:
        """All nodes, or those of one schema, with their properties."""
        return self._elements("node", schema)

    def edges(self, schema: str | None = None) -> Table:
        """All edges, or those of one schema, with their properties."""
        return self._elements("edge", schema)

    def to_networkx(self) -> Any:
        """The graph as a NetworkX graph, keyed by `_id`."""
        from uql_engine.formats import exporting

        return exporting.to_networkx(self._session.graphset.graph)

    def to_scipy(self, weight: str | None = None) -> tuple[Any, list[str]]:
        """The adjacency matrix as a SciPy sparse array, and the `_id` of each row."""
        from uql_engine.formats import exporting

        return exporting.to_scipy(self._session.graphset.graph, weight)

    def install_algorithm(self, plugin: Algorithm | Callable[..., Any] | FilePath) -> list[str]:
        """Install a function made with `@uql.algorithm`, or each one in a Python file. Return their names."""
        names = self._session.registry.install(plugin)
        if isinstance(plugin, str | os.PathLike):
            self._session.folder.protect(Path(plugin))
        return names

    def remove_algorithm(self, name: str) -> None:
        """Remove a plug-in from this connection."""
        self._session.registry.remove(name)

    def algorithms(self) -> list[str]:
        """The names of all algorithms, plug-ins included."""
        return self._session.registry.names()

    def describe(self, name: str) -> Algorithm:
        """An algorithm's declaration: its description and parameters."""
        return self._session.registry.get(name)

    def example(self, name: str) -> str:
        """A statement that runs an algorithm on the demo graph."""
        from uql_grammar import quote_name

        algorithm = self.describe(name)
        return f"algo({quote_name(algorithm.name)}).params({algorithm.example}) as r return r"

    def schema(self) -> dict[str, dict[str, dict[str, str]]]:
        """The type of each property of each schema, under `node` and `edge`."""
        graph = self._session.graphset.graph
        return {
            side.kind: {
                name: {p.name: p.type for p in schema.properties.values()} for name, schema in side.schemas.items()
            }
            for side in (graph.nodes, graph.edges)
        }

    def projections(self) -> list[str]:
        """The names of the graphset's projections. Unlike `show().projection()`, this counts nothing."""
        return list(self._session.graphset.projections)

    def aliases(self, text: str) -> dict[str, list[str]]:
        """The aliases that an unfinished statement defines, each with its columns or properties."""
        from uql.introspection import aliases_in

        return aliases_in(text, self._session.graphset.graph, self._session.registry)

    @property
    def graph_name(self) -> str:
        """The name of the graphset in use."""
        return self._session.graphset.name

    @property
    def node_count(self) -> int:
        """The number of nodes in the graphset."""
        return self._session.graphset.graph.nodes.count

    @property
    def edge_count(self) -> int:
        """The number of edges in the graphset."""
        return self._session.graphset.graph.edges.count

    def _load(self, what: str, *source: Any, warns: bool = True) -> LoadReport:
        session = self._session
        session.ledger.require_writable()
        with self._job(), session.write_lock:
            graphset = session.graphset
            graph, report = loaded(graphset.graph, session.folder, what, *source)
            session.commit(graphset.id, graph)
        issue_warnings(report.warnings if warns else [])
        return report

    def _elements(self, kind: Kind, schema: str | None) -> Table:
        from uql_engine.formats import exporting

        graph = self._session.graphset.graph
        rows = struct_of({column.name: from_stored(column) for column in exporting.to_frame(graph, kind, schema)})
        return Table([Returned(f"{kind}s", rows, kind)], graph)
