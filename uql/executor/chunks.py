"""Keeps work in pieces of bounded size, and counts rows against limits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
import polars as pl

from uql.planner.stages import NO_LIMIT
from uql.values.batch import Batch
from uql_engine import arrays
from uql_engine.arrays import Array, Indices, Ints, Mask
from uql_engine.runtime.memory import RowTally

T = TypeVar("T")
Found = tuple[Indices, dict[str, pl.Series]]  # rows of a stage's input, and the columns that extend each

BATCH_ROWS = 1 << 20
FIRST_ROWS = 1 << 12  # a first piece is small, in case a `limit` needs no more


class TooWide(Exception):
    """The rows of a chunk need too much memory together."""


def in_chunks(count: int, attempt: Callable[[int, int], T]) -> Iterator[T]:
    """Yield `attempt(start, stop)` for consecutive ranges, as wide as it allows. It must take any single row."""
    start, width, patience = 0, 256, 0
    while start < count:
        stop = min(start + width, count)
        try:
            done = attempt(start, stop)
        except TooWide:
            width, patience = max((stop - start) // 4, 1), 16
            continue
        yield done
        start, width, patience = stop, width if patience else 2 * width, max(patience - 1, 0)


def spans(starts: Ints, counts: Ints, size: int = FIRST_ROWS) -> Iterator[tuple[Indices, Ints]]:
    """Yield (i, starts[i] + k) for each k below counts[i], in order, in pieces that grow from `size`."""
    ends = np.cumsum(counts)
    done, total = 0, int(ends[-1]) if len(ends) else 0
    while done < total:
        stop = min(done + size, total)
        first, last = int(ends.searchsorted(done, "right")), int(ends.searchsorted(stop - 1, "right")) + 1
        begins = ends[first:last] - counts[first:last]
        widths = np.minimum(ends[first:last], stop) - np.maximum(begins, done)
        yield (
            np.repeat(arrays.indices(first, last), widths),
            np.arange(done, stop) + np.repeat(starts[first:last] - begins, widths),
        )
        done, size = stop, min(8 * size, BATCH_ROWS)


def earlier_equals(values: Array) -> Ints:
    """Return, for each value, how many equal ones come before it."""
    order = None if (values[1:] >= values[:-1]).all() else np.argsort(values, kind="stable")
    ascending = values if order is None else values[order]
    places = np.arange(len(values))
    is_first = np.concatenate(([True], ascending[1:] != ascending[:-1]))[: len(values)]
    counts = places - np.maximum.accumulate(places * is_first)
    if order is not None:
        counts[order] = counts.copy()
    return counts


class Quota:
    """Counts the results of each row against a limit."""

    def __init__(self, rows: int, limit: int = NO_LIMIT, skip: int = 0) -> None:
        self.limit, self._skip = limit, skip
        self._seen = np.zeros(rows if limit != NO_LIMIT or skip else 0, np.int64)

    def admit(self, rows: Indices) -> Mask | None:
        """Mark the results that are within the limit; None stands for all."""
        if not len(self._seen):
            return None
        places = self._seen[rows] + earlier_equals(rows) - self._skip
        np.add.at(self._seen, rows, 1)
        keep = (places >= 0) if self.limit == NO_LIMIT else (places >= 0) & (places < self.limit)
        return None if keep.all() else keep

    def wanting(self, rows: Indices) -> Mask | None:
        """Mark the rows that can take more results; None stands for all."""
        return None if self.limit == NO_LIMIT else self._seen[rows] < self.limit + self._skip

    @property
    def is_full(self) -> bool:
        return self.limit != NO_LIMIT and bool((self._seen >= self.limit + self._skip).all())


def held(batches: Iterable[Batch]) -> list[Batch]:
    """Read a stream to its end, but stop before it fills the memory."""
    kept, tally = [], RowTally()
    for batch in batches:
        tally.add(batch.size, batch.columns.values())
        kept.append(batch)
    return kept
