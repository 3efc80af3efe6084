"""Ranges that may run on a cluster. Without one, they run here as any others do, and the results are the same.

The functions given here are pickled with all that they refer to, and sent to each worker once. So they must close over
arrays, numbers and kernels, never over a graph, and return what they find in place of writing it into a shared array.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

from uql_engine.arrays import Array
from uql_engine.runtime.job import current_job
from uql_engine.runtime.ranges import Bounds, map_ranges, split_evenly

R = TypeVar("R")
Scratch = Callable[[], tuple[Any, ...]]
_FEWEST_GROUPS = 128
_MOST_RANGES_PER_GROUP = 64


def in_shares(function: Callable[[Bounds], R], bounds: Bounds) -> Iterator[R]:
    """Yield `function(share)` for consecutive shares of the bounds. On one machine, one share holds them all.

    A cluster cuts them as it sees fit, so the caller must combine the results exactly: end to end, or as integers.
    """
    job = current_job()
    if job.cluster and job.spreads and len(bounds) > 1:
        return job.cluster.run(function, bounds)
    return iter([function(bounds)])


def items_in_shares(function: Callable[[Array, Bounds], R], items: Array, bounds: Bounds) -> Iterator[R]:
    """As `in_shares`, for a function of a share's own items and of its bounds among those."""
    return in_shares(lambda share: function(items[share[0] : share[-1]], [at - share[0] for at in share]), bounds)


def spread_ranges(function: Callable[..., R], bounds: Bounds, *, scratch: Scratch = tuple) -> Iterator[R]:
    """Yield `function(start, stop, *scratch())` for each range in order, as `map_ranges` does."""
    return _streamed(lambda share: map_ranges(function, share, scratch=scratch), bounds)


def fold_ranges(
    function: Callable[..., R], bounds: Bounds, merge: Callable[[R, R], R], start: R, *, scratch: Scratch = tuple
) -> R:
    """Merge the results of `function(start, stop, *scratch())` into `start`. `merge` may change its first argument.

    Ranges are merged in groups first, so a worker sends back one result for many. The groups depend on the bounds
    alone, which keeps sums of floats the same to the last bit wherever they run.
    """

    def merged_groups(groups: Bounds) -> Iterator[R]:
        results = map_ranges(function, bounds[groups[0] : groups[-1] + 1], scratch=scratch)
        return (reduce(merge, islice(results, last - first)) for first, last in pairwise(groups))

    count = len(bounds) - 1
    groups = split_evenly(count, min(count // _FEWEST_GROUPS, _MOST_RANGES_PER_GROUP))
    return reduce(merge, _streamed(merged_groups, groups), start)


def _streamed(results_of: Callable[[Bounds], Iterator[R]], bounds: Bounds) -> Iterator[R]:
    if not current_job().spreads:
        return results_of(bounds)
    return chain.from_iterable(in_shares(lambda share: list(results_of(share)), bounds))
