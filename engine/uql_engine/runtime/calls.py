"""Runs a few library calls at once, such as sorts or gathers that release the GIL."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from uql_engine.runtime.job import current_job
from uql_engine.runtime.ranges import R, _settle, _submit


def side_by_side(calls: Sequence[Callable[[], R]]) -> list[R]:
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
