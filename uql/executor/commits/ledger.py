"""The committed state of a database, and the one way to change it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from uql.executor.commits.database import Database
from uql.executor.commits.state import Backlog, State
from uql_engine.errors import Error, FileError
from uql_engine.graph.additions import Addition

if TYPE_CHECKING:
    from uql.executor.commits.persistence import Storage


class _Draft(NamedTuple):
    """What the thread with an open transaction sees."""

    thread: int
    state: State


class Ledger:
    """Without a storage, it is in memory."""

    def __init__(self, storage: Storage | None = None) -> None:
        self.storage = storage
        self.read_only = storage is not None and storage.read_only
        self.write_lock = threading.RLock()  # readers need none
        self._committed = State(storage.read() if storage else Database())
        self._draft: _Draft | None = None
        self._closed = False
        self._version = 0
        self._catch_up_lock = threading.Lock()

    @property
    def state(self) -> State:
        draft = self._draft
        return draft.state if draft and draft.thread == threading.get_ident() else self._committed

    @property
    def current(self) -> Database:
        return self.state.database

    @property
    def committed(self) -> Database:
        return self._committed.database

    @property
    def in_transaction(self) -> bool:
        draft = self._draft
        return draft is not None and draft.thread == threading.get_ident()

    def catch_up(self) -> None:
        """Let a read-only connection see the writer's latest commit."""
        with self._catch_up_lock:
            if self.storage and not self._closed and (version := self.storage.refresh()) != self._version:
                self._committed = State(self.storage.read())
                self._version = version

    def require_writable(self) -> None:
        if self.storage and self.read_only:
            raise FileError(f'The database "{self.storage.folder}" is open read-only, so nothing can be changed.')

    def require_no_transaction(self, action: str) -> None:
        if self.in_transaction:
            raise Error(f"{action} is not possible inside a transaction.")

    def publish(self, database: Database) -> None:
        """The caller holds the write lock, and has since it read the state that `database` comes from."""
        self._publish(State(database))

    def add(self, backlog: Backlog, addition: Addition) -> None:
        """Publish a small insert. The caller holds the write lock, and has since it took `backlog` from `state`."""
        self._publish(self.state.plus(backlog, addition), (backlog.graphset_id, addition))

    def _publish(self, state: State, added: tuple[int, Addition] | None = None) -> None:
        self.require_writable()
        if self._closed:
            raise Error("The connection is closed.")
        if self._draft:
            self._draft = self._draft._replace(state=state)
            return
        try:
            if self.storage and not (added and self.storage.save_addition(*added)):
                self.storage.save(state.database)
            self._committed = state
        except BaseException:
            self._settle()
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """An inner transaction commits to the one around it."""
        with self.write_lock:
            outer, before = self._draft, self.state
            try:
                self._draft = _Draft(threading.get_ident(), before)
                yield
                after = self.state
            finally:
                self._draft = outer
            if after is not before:
                self._publish(after)

    def close(self) -> None:
        with self.write_lock, self._catch_up_lock:
            if self.storage and not self._closed:
                try:
                    self._settle()
                    self._settle(with_adjacency=True)
                finally:
                    self.storage.close()
            self._closed = True

    def _settle(self, *, with_adjacency: bool = False) -> None:
        """Bring the disk into line with memory: a commit that failed late may have reached it all the same."""
        if self.storage and not self.read_only:
            with suppress(Error):
                self.storage.save(self.committed, with_adjacency=with_adjacency)
