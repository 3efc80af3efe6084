"""The threads that help a statement. A hand-over by bare locks takes a quarter of the time of one by futures."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable, Iterable
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from uql_engine.runtime.job import Job

R = TypeVar("R")


class Errand(Generic[R]):
    """A call that starts at once on another thread, as a part of `job` that asks for no further help."""

    def __init__(self, job: Job, function: Callable[..., R], *arguments: Any) -> None:
        self._job, self._function, self._arguments = job.for_helper(), function, arguments
        self._unstarted, self._unfinished = threading.Lock(), threading.Lock()
        self._failure: BaseException | None = None
        self._unfinished.acquire()
        self._pool = _pool(os.getpid())
        try:
            self._inbox = self._pool.idle.pop()
        except IndexError:
            self._inbox = SimpleQueue()
            threading.Thread(target=_serve, args=(self._inbox,), name="uql", daemon=True).start()
        self._inbox.put(self)

    def result(self) -> R:
        with self._unfinished:
            if self._failure is not None:
                raise self._failure
            return self._result

    def settle(self) -> bool:
        """Withdraw it if it has not started, and otherwise wait for it. Tell whether it ran."""
        if self._unstarted.acquire(blocking=False):
            self._pool.idle.append(self._inbox)
            self._unfinished.release()
            return False
        with self._unfinished:
            return True

    def run(self) -> None:
        if not self._unstarted.acquire(blocking=False):
            return
        self._pool.running.add(self)
        try:
            with self._job:
                self._result = self._function(*self._arguments)
        except BaseException as failure:
            self._failure = failure
        self._pool.running.remove(self)
        self._pool.idle.append(self._inbox)  # before the caller hears of the result, and asks for a thread again
        self._unfinished.release()


def settled(errands: Iterable[Errand[R]]) -> list[Errand[R]]:
    """Settle each errand, and return those that ran."""
    return [errand for errand in errands if errand.settle()]


class _Pool(NamedTuple):
    idle: list[SimpleQueue[Errand[Any]]]  # a stack, so that work goes to the core where its data still is
    running: set[Errand[Any]]


@cache
def _pool(process_id: int) -> _Pool:
    """A forked child inherits no threads, so each process has its own."""
    return _Pool([], set())


def _serve(inbox: SimpleQueue[Errand[Any]]) -> None:
    while True:
        inbox.get().run()


@atexit.register
def _wait_for_errands() -> None:
    """A kernel must not outlive the interpreter's arrays, as one for a stream that was not read to its end could."""
    settled(_pool(os.getpid()).running.copy())
