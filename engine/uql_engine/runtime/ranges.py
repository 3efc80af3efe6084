"""Hands out ranges of work to one shared thread pool.

Ranges are fixed by the input and results come back in range order, so nothing depends on the number of threads.
Progress, Ctrl-C and cancelling happen between ranges: keep each well under a second.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from uql_engine.arrays import Array, distinct
from uql_engine.runtime.job import Job, current_job
from uql_engine.runtime.kernel import Kernel, array_work

R = TypeVar("R")
Bounds = Sequence[int]


def split_evenly(count: int, size: int) -> Bounds:
    """Return the bounds of ranges of `size` items, and a last, shorter one."""
    return [*range(0, count, max(size, 1)), count]


def split_by_load(offsets: Array, load: int = 250_000) -> Bounds:
    """Return the bounds of ranges that each hold about `load` of a running total, such as adjacency offsets."""
    marks = np.arange(load, int(offsets[-1]), max(load, 1)).astype(offsets.dtype)
    return distinct(np.concatenate(([0], offsets.searchsorted(marks), [len(offsets) - 1]))).tolist()


def run_ranges(
    loop: Kernel[..., R],
    bounds: Bounds,
    *arguments: Any,
    scratch: Callable[[], tuple[Any, ...]] = tuple,
    work: float | None = None,
    serial: bool = False,
) -> list[R]:
    """Call `loop(start, stop, *arguments, *scratch())` on each range, and return its results in range order.

    `scratch` makes working arrays once per thread. `work` is the total of loop steps, where that is far from the
    size of the largest array. With `serial`, the ranges run in order on the calling thread.
    """
    job = current_job()
    work = array_work(arguments) if work is None else work
    function = loop.sized(work)
    ranges = list(pairwise(bounds))
    results: list[Any] = [None] * len(ranges)
    unclaimed = deque(range(len(ranges)))

    def drain(reports: bool) -> None:
        own: tuple[Any, ...] | None = None
        try:
            while (index := _claim(unclaimed)) is not None:
                if reports:
                    job.report(index, len(ranges))
                own = scratch() if own is None else own
                results[index] = function(*ranges[index], *arguments, *own)
        finally:
            unclaimed.clear()  # after a failure the other threads stop too

    helper_count = 0 if serial or not loop.compiles(work) else min(job.threads, len(ranges)) - 1
    helpers = [_submit(job, drain, False) for _ in range(helper_count)]
    try:
        drain(True)
    finally:
        started = _settle(helpers)
    for helper in started:
        helper.result()
    return results


def map_ranges(
    function: Callable[..., R], bounds: Bounds, *, scratch: Callable[[], tuple[Any, ...]] = tuple
) -> Iterator[R]:
    """Yield `function(start, stop, *scratch())` for each range in order, working only a few ranges ahead.

    This is for results in batches: memory stays bounded, and the work stops when the reader does.
    """
    job = current_job()
    ranges = list(pairwise(bounds))
    per_thread = threading.local()

    def run(start: int, stop: int) -> R:
        if not hasattr(per_thread, "scratch"):
            per_thread.scratch = scratch()
        return function(start, stop, *per_thread.scratch)

    ahead: deque[Future[R]] = deque()
    try:
        for index, (start, stop) in enumerate(ranges):
            job.report(index, len(ranges))
            if index == 0 or job.threads == 1:  # a small `limit` often needs no second range
                yield run(start, stop)
                continue
            ahead.extend(_submit(job, run, *later) for later in ranges[index + len(ahead) : index + job.threads])
            yield ahead[0].result()
            ahead.popleft()
    finally:
        _settle(ahead)


def side_by_side(calls: Sequence[Callable[[], R]]) -> list[R]:
    """Make a few library calls that release the GIL, such as sorts or gathers, at once."""
    job = current_job()
    count = min(job.threads, len(calls))

    def share(first: int) -> list[R]:
        return [call() for call in calls[first::count]]

    helpers = [_submit(job, share, first) for first in range(1, count)]
    try:
        shares = [share(0), *(helper.result() for helper in helpers)]
    finally:
        _settle(helpers)
    return [shares[index % count][index // count] for index in range(len(calls))]


def _claim(unclaimed: deque[int]) -> int | None:
    try:
        return unclaimed.popleft()
    except IndexError:
        return None


def _submit(job: Job, function: Callable[..., R], *arguments: Any) -> Future[R]:
    idle = _idle_threads(os.getpid())
    try:
        thread = idle.pop()
    except IndexError:
        thread = ThreadPoolExecutor(1, thread_name_prefix="uql")

    def run() -> R:
        try:
            with replace(job, threads=1, on_progress=None, cluster=None):
                return function(*arguments)
        finally:
            idle.append(thread)  # before the caller hears of the result, and asks for a thread again

    future = thread.submit(run)
    future.add_done_callback(lambda done: idle.append(thread) if done.cancelled() else None)
    return future


def _settle(futures: Sequence[Future[R]]) -> list[Future[R]]:
    """Cancel what has not started, wait for what has, and return the latter."""
    started = [future for future in futures if not future.cancel()]
    if started:
        wait(started)
    return started


@cache
def _idle_threads(process_id: int) -> list[ThreadPoolExecutor]:
    """A stack, so that work goes to the thread that last had some, on the core where its data still is.

    One executor would take its threads in turn. A forked child inherits no threads, so each process has its own.
    """
    return []
