"""What one connection holds: its database, algorithms and tasks."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from uql.executor.commits.database import Database, Graphset
from uql.executor.commits.ledger import Ledger
from uql_engine.catalog.registry import Registry
from uql_engine.formats.writing import OutputFolder
from uql_engine.graph.snapshot import Graph

if TYPE_CHECKING:
    from uql.executor.tasks.book import TaskBook


class Session:
    def __init__(self, folder: OutputFolder, ledger: Ledger | None = None) -> None:
        self.folder, self.ledger = folder, ledger or Ledger()
        self.registry = Registry()
        self.write_lock = self.ledger.write_lock
        self.graphset_id = 0
        self._tasks: TaskBook | None = None
        self._tasks_lock = threading.Lock()

    @property
    def tasks(self) -> TaskBook:
        from uql.executor.tasks.book import TaskBook

        with self._tasks_lock:
            self._tasks = self._tasks or TaskBook(self.ledger, self.folder)
            return self._tasks

    @property
    def database(self) -> Database:
        return self.ledger.current

    @property
    def graphset(self) -> Graphset:
        graphsets = self.ledger.current.graphsets
        return graphsets.get(self.graphset_id, graphsets[0])

    def commit(self, graphset_id: int, graph: Graph) -> None:
        self.ledger.publish(self.database.with_graph(graphset_id, graph))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.write_lock:
            in_use = self.graphset_id
            try:
                with self.ledger.transaction():
                    yield
            finally:
                if self.graphset_id >= self.database.next_id:  # its creation was undone, so its id will come again
                    self.graphset_id = in_use

    def close(self) -> None:
        """Wait for the tasks. If that is interrupted, stop them."""
        try:
            if self._tasks:
                self._tasks.wait()
        finally:
            if self._tasks:
                self._tasks.stop_all()
            self.ledger.close()
