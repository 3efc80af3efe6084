"""The core of a connection: running statements, transactions, and closing."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from uql.algorithm_calls import Algorithms
from uql.executor.commits.ledger import Ledger
from uql.executor.session import Session
from uql.executor.shortcuts.algorithm_runs import whole_result
from uql.file_paths import FilePath, resolved
from uql.result import Result
from uql.table import Table
from uql.values.convert import from_user
from uql_engine.errors import ArgumentError, Error, FileError
from uql_engine.runtime import Job, Progress

if TYPE_CHECKING:
    from uql.statements import Runner
    from uql_engine.cluster.attaching import Cluster

Parameters = Mapping[str, Any] | None
_IMPORTED_IN = os.getpid()


class Warning(UserWarning):
    """A statement succeeded, but perhaps not as meant: an algorithm did not converge, or a schema was skipped."""


class BaseConnection:
    def __init__(
        self,
        session: Session,
        threads: int,
        on_progress: Callable[[Progress], None] | None,
        memory_limit: int,
        cluster: Cluster | None,
    ) -> None:
        self._open_session: Session | None = session
        self._cluster = cluster
        self._last_runner: Runner | None = None
        self.threads, self.on_progress, self.memory_limit = threads, on_progress, memory_limit
        self.algo = Algorithms(session.registry, self.execute, self._run_algorithm)
        storage = session.ledger.storage
        self.path: Path | None = storage.folder if storage else None
        self.read_only = session.ledger.read_only

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for the background tasks, and let go of the data and of the folder's lock."""
        if (session := self._open_session) is not None and os.getpid() == _IMPORTED_IN:
            session.ledger.require_no_transaction("Closing")
            try:
                session.close()
            finally:
                self._open_session = self._last_runner = None
                if self._cluster:
                    self._cluster.close()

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
        for text, source in (self._last_runner or self._runner()).statements_in(script, file):
            yield self._runner().run(text, source, values, self._job())

    def run_file(self, path: FilePath, parameters: Parameters = None) -> Iterator[Result]:
        """As `run_script`, for a `.uql` file."""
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

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Group the statements that this thread runs in a `with` block: all take effect at its end, or none.

        An exception that leaves the block undoes them. Other threads read the state before it, and wait to write.
        """
        with self._session.transaction():
            yield self

    def backup(self, path: FilePath) -> None:
        """Copy all that is committed into a new database folder. Other statements go on meanwhile."""
        from uql.executor.commits.persistence import back_up

        with self._job():
            back_up(self._session.ledger.committed, resolved(path))

    def open(self, path: FilePath) -> None:
        """Go on in another stored database, created if there is none, with the same options and plug-ins.

        The present one is closed, after its tasks. If it is in memory, it is gone. A failure changes nothing.
        """
        from uql.executor.commits.persistence import Storage

        old, folder = self._session, resolved(path)
        old.ledger.require_no_transaction("Opening a database")
        if folder == self.path:
            return
        old.tasks.wait()
        new = Session(old.folder, Ledger(Storage(folder, read_only=self.read_only)))
        new.registry = old.registry
        self._open_session, self._last_runner, self.path = new, None, folder
        old.close()

    @property
    def _session(self) -> Session:
        if (session := self._open_session) is None:
            raise Error("The connection is closed.")
        if os.getpid() != _IMPORTED_IN:
            raise Error('uql cannot run in a forked process, where Polars may hang. Use the start method "spawn".')
        if self.read_only:
            session.ledger.catch_up()
        return session

    def _job(self) -> Job:
        return Job(self.threads, self.on_progress, memory_limit=self.memory_limit, cluster=self._cluster)

    def _runner(self) -> Runner:
        session, runner = self._session, self._last_runner
        if runner is None or runner.session is not session:
            from uql.statements import Runner

            runner = self._last_runner = Runner(session)
        return runner

    def _run_algorithm(self, name: str, given: Mapping[str, Any], parameters: Parameters) -> Table:
        values = _checked({**(parameters or {}), "_params": given})["_params"]
        session = self._session
        graph = session.graphset.graph
        with self._job() as job:
            item = whole_result(session.registry.get(name), values, graph)
        issue_warnings(job.warnings)
        return Table([item], graph, job.warnings)

    def _last(self, results: Iterator[Result]) -> Result:
        last = None
        for last in results:
            issue_warnings(last.warnings)
        return Result([], self._session.graphset.graph) if last is None else last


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


def issue_warnings(messages: list[str]) -> None:
    """Issue warnings from the caller's own line."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, Warning, stacklevel=level)
