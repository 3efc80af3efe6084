"""Hands out ranges of work to one shared thread pool.

Ranges are fixed by the input and results come back in range order, so nothing depends on the number of threads.
Progress, Ctrl-C and cancelling happen between ranges: keep each well under a second.
"""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from uql_engine.arrays import Array, distinct
from uql_engine.runtime.job import current_job
from uql_engine.runtime.kernel import Kernel, array_work
from uql_engine.runtime.threads import Errand, settled

R = TypeVar("R")
Bounds = Sequence[int]


def split_evenly(count: int, size: int) -> Bounds:
    """Return the bounds of ranges of `size` items, and a last, shorter one."""
    return [*range(0, count, max(size, 1)), count]


def split_by_load(offsets: Array, load: int = 250_000) -> Bounds:
    """Return the bounds of ranges that each hold about `load` of a running total, such as adjacency offsets."""
    marks = np.arange(load, int(offsets[-1]), max(load, 1)).astype(offsets.dtype)
    return distinct(np.concatenate(([0], offsets.searchsorted(marks), [len(offsets) - 1]))).tolist()


def split_rows(offsets: Array, load: int = 250_000) -> Bounds:
    """Return an even number of ranges of lists that take about equally long: a list costs as much as a few items."""
    count = len(offsets) - 1

    def load_before(row: int) -> int:
        return int(offsets[row]) + 4 * row

    parts = max(1, round(load_before(count) / load / 2 + 0.3) * 2)
    marks = (load_before(count) * part // parts for part in range(parts + 1))
    return sorted({bisect_left(range(count), mark, key=load_before) for mark in marks})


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
    threads = 1 if serial or not loop.compiles(work) else max(1, min(job.threads, len(ranges)))
    cuts = (len(ranges) * thread // threads for thread in range(threads + 1))
    unclaimed = [deque(range(*share)) for share in pairwise(cuts)]

    def drain(thread: int) -> None:
        own: tuple[Any, ...] | None = None
        try:
            for index in _claims(unclaimed, thread):
                if not thread:
                    job.report(len(ranges) - sum(map(len, unclaimed)) - 1, len(ranges))
                own = scratch() if own is None else own
                results[index] = function(*ranges[index], *arguments, *own)
        except BaseException:
            for share in unclaimed:  # so that the other threads stop too
                share.clear()
            raise

    helpers = [Errand(job, drain, thread) for thread in range(1, threads)]
    try:
        drain(0)
    finally:
        started = settled(helpers)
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

    ahead: deque[Errand[R]] = deque()
    try:
        for index, (start, stop) in enumerate(ranges):
            job.report(index, len(ranges))
            if index == 0 or job.threads == 1:  # a small `limit` often needs no second range
                yield run(start, stop)
                continue
            ahead.extend(Errand(job, run, *later) for later in ranges[index + len(ahead) : index + job.threads])
            yield ahead[0].result()
            ahead.popleft()
    finally:
        settled(ahead)


def side_by_side(calls: Sequence[Callable[[], R]]) -> list[R]:
    """Make a few library calls that release the GIL, such as sorts or gathers, at once."""
    job = current_job()
    count = min(job.threads, len(calls))

    def share(first: int) -> list[R]:
        return [call() for call in calls[first::count]]

    helpers = [Errand(job, share, first) for first in range(1, count)]
    try:
        shares = [share(0), *(helper.result() for helper in helpers)]
    finally:
        settled(helpers)
    return [shares[index % count][index // count] for index in range(len(calls))]


def _claims(unclaimed: list[deque[int]], thread: int) -> Iterator[int]:
    """A thread starts with its own share, whose data the last call left in its cache, and then takes others' last."""
    for share in unclaimed[thread:] + unclaimed[:thread]:
        take = share.popleft if share is unclaimed[thread] else share.pop
        while share:
            try:
                index = take()
            except IndexError:  # another thread was quicker
                break
            yield index
