"""One statement's link to whoever runs it: thread count, memory budget, progress, warnings and cancelling."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from msgspec import Struct, field

from uql_engine.errors import CancelledError

if TYPE_CHECKING:
    from uql_engine.cluster.attaching import Cluster


class Progress(NamedTuple):
    """How far a stage of the work has come. `total` is None where it is not known."""

    stage: str
    done: float = 0
    total: float | None = None


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Job(Struct):
    """Code inside `with job:` finds it through `current_job()`."""

    threads: int = field(default_factory=available_threads)
    on_progress: Callable[[Progress], None] | None = None
    warnings: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)  # for people: what was understood or skipped
    stage: str = "working"
    cancelled: bool = False
    memory_limit: int | None = None  # in bytes; None for a share of the machine's
    progress: Progress | None = None  # the latest report
    cluster: Cluster | None = None
    spreads: bool = False  # whether ranges go to the cluster, where they can
    used_cluster: bool = False
    _token: Any = None

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def for_helper(self) -> Job:
        """The job as another thread sees it, which works alone and reports nothing."""
        return Job(1, None, self.warnings, self.messages, self.stage, self.cancelled, self.memory_limit)

    def check(self) -> None:
        """Raise if the job has been cancelled."""
        if self.cancelled:
            raise CancelledError("The work was stopped.")

    def report(self, done: float = 0, total: float | None = None, stage: str | None = None) -> None:
        """Tell the user how far the work is. This is also a point at which it can be cancelled."""
        self.check()
        self.progress = Progress(stage or self.stage, done, total)
        if self.on_progress is not None:
            self.on_progress(self.progress)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


_current: ContextVar[Job] = ContextVar("uql_job")


def current_job() -> Job:
    return _current.get(None) or Job()
