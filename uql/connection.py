"""`connect()` and the connection that it gives."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from uql.algorithm_calls import Algorithms
from uql.executor.session import Returned, Session
from uql.executor.transfers import loaded
from uql.introspection import aliases_in
from uql.result import Result
from uql.statements import Runner
from uql.table import Table
from uql.values.convert import from_user
from uql.values.kinds import from_stored, struct_of
from uql.values.source import Source
from uql_engine.catalog.declaration import Algorithm
from uql_engine.errors import ArgumentError, Error, FileError
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.schema import DEFAULT, Kind
from uql_engine.runtime import Job, Progress
from uql_engine.runtime.job import available_threads
from uql_grammar import quote_name, split

if TYPE_CHECKING:
    from uql_engine.formats.report import LoadReport

Parameters = Mapping[str, Any] | None
FilePath = str | os.PathLike[str]
_IMPORTED_IN = os.getpid()


class Warning(UserWarning):
    """A statement succeeded, but perhaps not as meant: an algorithm did not converge, or a schema was skipped."""


def connect(
    path: FilePath | None = None,
    *,
    threads: int | None = None,
    output_dir: FilePath | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Connection:
    """Open a database in memory.

    `threads` is how many an algorithm may use; by default, one per core. Statements write files only under
    `output_dir`, by default the working directory. `on_progress` is called often during long work.
    """
    if path is not None and os.fspath(path) != ":memory:":
        advice = "Call connect() without a path, load the data, and keep results with export() or write()."
        raise ArgumentError(f'"{os.fspath(path)}" cannot be opened: databases are held in memory only. {advice}')
    if threads is not None and (type(threads) is not int or threads < 1):
        raise ArgumentError(f"threads takes an integer of 1 or more, not {threads!r}.")
    folder = OutputFolder(None if output_dir is None else Path(output_dir).expanduser().resolve())
    return Connection(Session(folder), threads or available_threads(), on_progress)


class Connection:
    """A database. It is a context manager, and threads may share it."""

    def __init__(self, session: Session, threads: int, on_progress: Callable[[Progress], None] | None) -> None:
        self._open_session: Session | None = session
        self._runner = Runner(session)
        self.threads, self.on_progress = threads, on_progress
        self.algo = Algorithms(session.registry, self.execute)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._open_session is None:
            return "<uql.Connection, closed>"
        size = f"{self.node_count:,} nodes, {self.edge_count:,} edges"
        return f'<uql.Connection in memory, graphset "{self.graph_name}": {size}>'

    def close(self) -> None:
        """Wait for the background tasks, and let go of the data."""
        if self._open_session is not None:
            self._open_session.tasks.wait()
            self._open_session, self._runner = None, Runner(Session(OutputFolder()))

    def execute(self, script: str, parameters: Parameters = None) -> Result:
        """Run one statement or several, and return the last one's result. `$name` reads `parameters["name"]`."""
        return self._last(self.run_script(script, parameters))

    def execute_file(self, path: FilePath, parameters: Parameters = None) -> Result:
        """Run a `.uql` file, and return its last statement's result."""
        return self._last(self.run_file(path, parameters))

    def run_script(self, script: str, parameters: Parameters = None, *, file: str | None = None) -> Iterator[Result]:
        """Run each statement as the result before it is taken. Warnings are left on the results, and not issued."""
        if not isinstance(script, str):
            raise ArgumentError(f"A script is text, not a {type(script).__name__}. For a file, use execute_file().")
        values = _checked(parameters)
        for text, start in split(script):
            yield self._run(text, Source(script, start, file), values)

    def run_file(self, path: FilePath, parameters: Parameters = None) -> Iterator[Result]:
        file = Path(path).expanduser()
        try:
            script = file.read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise FileError(f'"{path}" cannot be read: {cause}.') from None
        self._session.folder.protect(file)
        return self.run_script(script, parameters, file=os.fspath(path))

    def use(self, name: str) -> Self:
        """Send the statements that follow to another graphset."""
        self._session.graphset_id = self._session.database.named(name).id
        return self

    def wait(self, task: int | None = None) -> None:
        """Wait for a background task, by default for all."""
        self._session.tasks.wait(task)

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
        with self._session.write_lock:
            before = self._session.database
            try:
                self.execute(resources.files("uql").joinpath("demo.uql").read_text(encoding="utf-8"))
            except Error as error:
                self._session.database = before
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
        return self._session.registry.names()

    def describe(self, name: str) -> Algorithm:
        """An algorithm's declaration: its description and parameters."""
        return self._session.registry.get(name)

    def example(self, name: str) -> str:
        """A statement that runs an algorithm on the demo graph."""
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

    def aliases(self, text: str) -> dict[str, list[str]]:
        """The aliases that an unfinished statement defines, each with its columns or properties."""
        return aliases_in(text, self._session.graphset.graph, self._session.registry)

    @property
    def graph_name(self) -> str:
        return self._session.graphset.name

    @property
    def node_count(self) -> int:
        return self._session.graphset.graph.nodes.count

    @property
    def edge_count(self) -> int:
        return self._session.graphset.graph.edges.count

    @property
    def _session(self) -> Session:
        if self._open_session is None:
            raise Error("The connection is closed.")
        if os.getpid() != _IMPORTED_IN:
            raise Error('uql cannot run in a forked process, where Polars may hang. Use the start method "spawn".')
        return self._open_session

    def _job(self) -> Job:
        return Job(self.threads, self.on_progress)

    def _run(self, text: str, source: Source, parameters: Mapping[str, Any]) -> Result:
        self._session  # noqa: B018 - raises if the connection cannot be used
        return self._runner.run(text, source, parameters, self._job())

    def _last(self, results: Iterator[Result]) -> Result:
        last = None
        for last in results:
            _issue(last.warnings)
        return Result([], self._session.graphset.graph) if last is None else last

    def _load(self, what: str, *source: Any, warns: bool = True) -> LoadReport:
        session = self._session
        with self._job(), session.write_lock:
            graphset = session.graphset
            graph, report = loaded(graphset.graph, session.folder, what, *source)
            session.commit(graphset.id, graph)
        _issue(report.warnings if warns else [])
        return report

    def _elements(self, kind: Kind, schema: str | None) -> Table:
        from uql_engine.formats import exporting

        graph = self._session.graphset.graph
        rows = struct_of({column.name: from_stored(column) for column in exporting.to_frame(graph, kind, schema)})
        return Table([Returned(f"{kind}s", rows, kind)], graph)


def _checked(parameters: Parameters) -> dict[str, Any]:
    if parameters is not None and not isinstance(parameters, Mapping):
        raise ArgumentError(f'Parameters are a dict, such as {{"k": 5}}, not a {type(parameters).__name__}.')
    values = {}
    for name, value in (parameters or {}).items():
        try:
            values[name] = from_user(value)
        except (Error, RecursionError) as error:
            cause = error.message if isinstance(error, Error) else "it is nested too deeply"
            given = "A parameter" if name == "_params" else f"The parameter ${name}"
            raise ArgumentError(f"{given} is not usable: {cause}.") from None
    return values


def _issue(messages: list[str]) -> None:
    """Issue warnings from the caller's own line."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, Warning, stacklevel=level)
