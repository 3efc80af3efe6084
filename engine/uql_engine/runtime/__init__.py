"""The kernel runtime: loops that Numba compiles on demand, run range by range on one thread pool."""

from uql_engine.runtime.intrinsics import count_ones, prefetch, signed, trailing_zeros
from uql_engine.runtime.job import Job, Progress, current_job
from uql_engine.runtime.kernel import inline_kernel, kernel
from uql_engine.runtime.ranges import map_ranges, run_ranges, split_by_load, split_evenly

__all__ = [
    "Job",
    "Progress",
    "count_ones",
    "current_job",
    "inline_kernel",
    "kernel",
    "map_ranges",
    "prefetch",
    "run_ranges",
    "signed",
    "split_by_load",
    "split_evenly",
    "trailing_zeros",
]
