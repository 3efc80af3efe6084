"""What a worker runs."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from dask.sizeof import sizeof
from distributed import get_worker
from msgspec import Struct

from uql_engine.errors import CancelledError
from uql_engine.runtime import Job, Progress

R = TypeVar("R")


class Measured(Struct, Generic[R], frozen=True):
    value: R
    seconds: float
    bytes: int


def received(function: Callable[..., R]) -> Callable[..., R]:
    """Gives each worker a copy under a key of its own. Dask would drop the spare copies of one key between tasks."""
    return function


def called(function: Callable[..., R], *arguments: Any) -> R:
    """Run on this thread alone, and stop between ranges once nobody waits for the result."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_unwanted(_: Progress) -> None:
        if task.state == "cancelled":
            raise CancelledError("The work was stopped.")

    with Job(threads=1, on_progress=stop_if_unwanted):
        return function(*arguments)


def measured(function: Callable[..., R], *arguments: Any) -> Measured[R]:
    started = time.perf_counter()
    value = function(*arguments)
    return Measured(value, time.perf_counter() - started, sizeof(value))
