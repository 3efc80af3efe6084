"""Groups rows and reduces each group."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from uql.executor.chunks import BATCH_ROWS, held
from uql.executor.context import Context
from uql.planner.steps import RUN, TIMES, Aggregate, Measure
from uql.values.aggregates import AGGREGATES
from uql.values.batch import Batch, joined
from uql.values.comparison import ordered_form
from uql.values.convert import grouping_key
from uql.values.kinds import broadcast
from uql_engine import arrays
from uql_engine.errors import Error
from uql_engine.runtime.memory import HASHED_COPIES, RowTally

_FIRST = "\0first"


def aggregated(step: Aggregate, batches: Iterable[Batch], context: Context, runs: int | None) -> Iterator[Batch]:
    key_slots = [slot for key in step.keys for slot in key.slots]
    keys = key_slots if runs is None else [RUN, *key_slots]
    kept = (step.needed - {TIMES}) | set(keys)
    measures, has_times = list(step.measures), False

    def inputs() -> Iterator[Batch]:
        nonlocal has_times
        for batch in batches:
            values = {measure.slot: measure.value.column(batch, context) for measure in measures}
            if TIMES in batch.columns:
                has_times = True
                values = {slot: arrays.null_like(batch.columns[TIMES], column) for slot, column in values.items()}
            if batch.size:
                yield batch.only(kept).plus(values)

    def first_pass(pieces: list[Batch]) -> Batch:
        return _reduced(
            joined(pieces), keys, [m._replace(function="sum") for m in measures] if has_times else measures, context
        )

    if all(AGGREGATES[measure.function].partial and not measure.distinct for measure in measures):
        combining = [measure._replace(function=AGGREGATES[measure.function].partial or "") for measure in measures]
        results: list[Batch] = []
        pieces: list[Batch] = []
        for piece in inputs():
            pieces.append(piece)
            if sum(each.size for each in pieces) > (8 if keys else 0.25) * BATCH_ROWS + sum(r.size for r in results):
                results, pieces = [*results, first_pass(pieces)], []
                results = [_reduced(joined(results), keys, combining, context)] if len(results) > 1 else results
                RowTally(HASHED_COPIES).add(results[0].size, results[0].columns.values())
        results += [first_pass(pieces)] if pieces else []
        result = _reduced(joined(results), keys, combining, context) if len(results) > 1 else joined(results)
    else:
        pieces = held(inputs())
        result = first_pass(pieces) if pieces else Batch(0, {})
    if not key_slots and result.size < (runs or 1):
        result = _with_empty_groups(result, step, context, runs)
    if result.size:
        finished = {}
        for measure in measures:
            with _blamed(measure, context):
                finished[measure.slot] = AGGREGATES[measure.function].finish(result.columns[measure.slot])
        yield result.plus(finished)


def _reduced(batch: Batch, keys: Sequence[str], measures: Sequence[Measure], context: Context) -> Batch:
    """Give a row per group, in order of appearance: its first row, with the measures in their slots."""
    columns = {key: grouping_key(batch.columns[key]) for key in keys}
    if not keys and all(measure.function == "count" and not measure.distinct for measure in measures):
        counts = {m.slot: pl.Series([batch.size - batch.columns[m.slot].null_count()]) for m in measures}
        return batch.take(np.zeros(1, np.uint32)).plus(counts)
    formulas = []
    for measure in measures:
        aggregate, slot = AGGREGATES[measure.function], measure.slot
        values, order = pl.col(slot), pl.col(f"{slot} order")
        with _blamed(measure, context):
            columns[slot] = aggregate.prepare(batch.columns[slot])
            if aggregate.ranks:
                columns[f"{slot} order"] = ordered_form(context.graph, columns[slot], [columns[key] for key in keys])
        if measure.distinct and not aggregate.ranks:
            columns[f"{slot} key"] = grouping_key(batch.columns[slot])
            key = pl.col(f"{slot} key")
            if measure.function == "count":
                formulas.append(key.drop_nulls().n_unique().cast(pl.Int64).alias(slot))
                continue
            values = values.filter(key.is_first_distinct())
        formulas.append(aggregate.reduce(values, order).alias(slot))
    frame = pl.DataFrame(columns)
    if not keys:
        result, first = frame.select(formulas), np.zeros(1, np.uint32)
    else:
        result = frame.with_row_index(_FIRST).group_by(keys).agg(pl.col(_FIRST).min(), *formulas).sort(_FIRST)
        first = result[_FIRST].to_numpy()
    others = batch.columns.keys() - {measure.slot for measure in measures}
    return batch.take(first, others).plus({measure.slot: result[measure.slot] for measure in measures})


def _with_empty_groups(result: Batch, step: Aggregate, context: Context, runs: int | None) -> Batch:
    """Without `group by` there is a row even where there were none."""
    nothing = Batch(
        0, {slot: arrays.nulls(0) for slot in (*(step.needed - {RUN, TIMES}), *(m.slot for m in step.measures))}
    )
    blank = _reduced(nothing, (), step.measures, context)
    if runs is None:
        return blank
    missing = np.setdiff1d(arrays.indices(0, runs), result.indices(RUN) if result.size else arrays.NO_INDICES)
    blanks = Batch(len(missing), {slot: broadcast(column, len(missing)) for slot, column in blank.columns.items()})
    blanks = blanks.plus({RUN: pl.Series(missing)})
    return joined([result, blanks]) if result.size else blanks


@contextmanager
def _blamed(measure: Measure, context: Context) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise context.source.within(measure.span, error) from None
