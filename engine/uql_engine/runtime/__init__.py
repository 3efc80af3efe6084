"""The kernel runtime: loops that Numba compiles on demand, run range by range on one thread pool."""

from uql_engine.runtime.intrinsics import count_ones, prefetch, signed, trailing_zeros
from uql_engine.runtime.job import Job, Progress, current_job
from uql_engine.runtime.kernel import inline_kernel, kernel
from uql_engine.runtime.ranges import map_ranges, run_ranges, side_by_side, split_by_load, split_evenly
from uql_engine.runtime.spreading import fold_ranges, in_shares, items_in_shares, spread_ranges

__all__ = [
    "Job",
    "Progress",
    "count_ones",
    "current_job",
    "fold_ranges",
    "in_shares",
    "inline_kernel",
    "items_in_shares",
    "kernel",
    "map_ranges",
    "prefetch",
    "run_ranges",
    "side_by_side",
    "signed",
    "split_by_load",
    "split_evenly",
    "spread_ranges",
    "trailing_zeros",
]
