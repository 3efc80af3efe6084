"""The steps that reshape streams without looking at the graph's edges. Within `call`, each works run by run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from uql.executor.chunks import Quota, spans
from uql.executor.context import Context
from uql.planner.stages import NO_LIMIT
from uql.planner.steps import RUN, Compute, Cut, Distinct, Filter, Sort, Uncollect
from uql.values.batch import Batch, joined
from uql.values.comparison import ordered_form
from uql.values.convert import grouping_key
from uql.values.terms import as_lists
from uql_engine import arrays
from uql_engine.arrays import MISSING
from uql_engine.errors import MismatchError
from uql_engine.runtime.memory import HASHED_COPIES, RowTally

Stream = Iterable[Batch]


def filtered(step: Filter, batches: Stream, context: Context) -> Iterator[Batch]:
    for batch in batches:
        keep = step.test.mask(batch, context)
        yield batch if keep.all() else batch.take(arrays.indices_of(keep), step.needed)


def computed(step: Compute, batches: Stream, context: Context) -> Iterator[Batch]:
    for batch in batches:
        yield batch.plus({slot: term.column(batch, context) for slot, term in step.columns}).only(step.needed)


def uncollected(step: Uncollect, batches: Stream, context: Context) -> Iterator[Batch]:
    for batch in batches:
        lists = {slot: arrays.flatten(as_lists(term, batch, context)) for slot, term in step.lists}
        longest = np.max([lengths for _, lengths in lists.values()], axis=0)
        firsts = {slot: arrays.starts_of(lengths) for slot, (_, lengths) in lists.items()}
        for rows, places in spans(np.zeros(batch.size, np.int64), longest, 1 << 16):
            columns = {
                slot: arrays.take(members, np.where(places < lengths[rows], firsts[slot][rows] + places, MISSING))
                for slot, (members, lengths) in lists.items()
            }
            yield batch.take(rows, step.needed).plus(columns)


def distinct(step: Distinct, batches: Stream, context: Context) -> Iterator[Batch]:
    """Rows wait until they are as many as those already passed on, which keeps the cost linear and `limit` early."""
    seen, waiting = Batch(0, {}), list[Batch]()

    def flush() -> Batch:
        nonlocal seen
        batch = joined(waiting)
        waiting.clear()
        keys = {str(index): key.column(batch, context) for index, key in enumerate(step.keys)}
        both = Batch(batch.size, keys).plus(batch.only({RUN}).columns)
        both = joined([seen, both]) if seen.size else both
        RowTally(HASHED_COPIES).add(both.size, both.columns.values())
        frame = pl.DataFrame({slot: grouping_key(column) for slot, column in both.columns.items()})
        first = np.sort(frame.with_row_index().unique(list(both.columns), keep="first")["index"].to_numpy())
        fresh, seen = first[seen.size :] - np.uint32(seen.size), both.take(first)
        return batch.take(fresh, step.needed)

    for batch in batches:
        waiting.append(batch)
        if sum(each.size for each in waiting) >= seen.size:
            yield flush()
    if waiting:
        yield flush()


def sorted_rows(step: Sort, batches: Stream, context: Context) -> Iterator[Batch]:
    names = [f"\0key{index}" for index in range(len(step.keys))]
    keyed = (
        b.only(step.needed).plus({n: k.column(b, context) for n, k in zip(names, step.keys, strict=True)})
        for b in batches
    )

    def in_order(batch: Batch) -> Batch:
        keys, runs = {}, list(batch.only({RUN}).columns.values())
        for name, key in zip(names, step.keys, strict=True):
            try:
                keys[name] = ordered_form(context.graph, batch.columns[name], runs)
            except MismatchError as error:
                raise context.source.within(key.span, error) from None
        if runs:
            return batch.take(arrays.best_rows([*runs, *keys.values()], [False, *step.descending]))
        return batch.take(arrays.best_rows(list(keys.values()), step.descending, step.top))

    kept: list[Batch] = []
    tally, is_cut = RowTally(), step.top != NO_LIMIT
    for batch in keyed:  # only the best rows so far are kept
        kept.append(batch)
        if is_cut and RUN not in batch.columns and sum(each.size for each in kept) > 2 * step.top:
            kept, tally = [in_order(joined(kept))], RowTally()
        tally.add(kept[-1].size, kept[-1].columns.values())
    if kept:
        yield in_order(joined(kept)).only(step.needed)


def cut(step: Cut, batches: Stream, runs: int | None) -> Iterator[Batch]:
    if runs is not None:
        quota = Quota(runs, step.limit, step.skip)
        for batch in batches:
            keep = quota.admit(batch.indices(RUN))
            yield batch if keep is None else batch.take(arrays.indices_of(keep))
            if quota.is_full:
                return
        return
    passed = 0
    for batch in batches:
        stop = batch.size if step.limit == NO_LIMIT else step.skip + step.limit - passed
        yield batch.slice(min(max(step.skip - passed, 0), batch.size), stop)
        passed += batch.size
        if step.limit != NO_LIMIT and passed >= step.skip + step.limit:
            return
