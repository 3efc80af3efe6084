"""Pairs the rows of two streams: all of them, or through a hash those whose keys are equal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from uql.executor.chunks import held, spans
from uql.executor.context import Context
from uql.planner.steps import RUN, Product
from uql.values.batch import Batch, joined
from uql.values.comparison import in_common_type
from uql.values.kinds import simplified
from uql.values.terms import Term
from uql_engine import arrays
from uql_engine.arrays import Indices, Ints
from uql_engine.errors import Error

Partners = tuple[Indices, Ints, Ints]  # rows of the other side, and for each row where its own start and how many


def product(step: Product, left: Iterable[Batch], right: Iterable[Batch], context: Context) -> Iterator[Batch]:
    """Within `call`, only rows of one run are paired."""
    others = joined(held(batch.only(step.needed | step.reads()) for batch in right))
    if not others.size:
        return
    for batch in left:
        found = step.keys and equal_rows(step.keys, batch, others, context)
        members, starts, counts = found or _partners([], batch, others)
        for rows, places in spans(starts, counts):
            yield batch.take(rows, step.needed).plus(others.take(members[places], step.needed).columns)


def equal_rows(keys: tuple[Term, Term], batch: Batch, others: Batch, context: Context) -> Partners | None:
    """Find each row's partners by a key of either side. None if no hash can, so that the full test has to decide."""
    with suppress(Error):  # a part of the condition may guard the keys
        ours, theirs = simplified(keys[0].column(batch, context)), simplified(keys[1].column(others, context))
        if not theirs.dtype.is_nested() and theirs.dtype != pl.Null and (pair := in_common_type(ours, theirs)):
            return _partners([pair], batch, others)
    return None


def _partners(pairs: Sequence[tuple[pl.Series, pl.Series]], batch: Batch, others: Batch) -> Partners:
    if RUN in others.columns:
        pairs = [*pairs, (batch.columns[RUN], others.columns[RUN])]
    if not pairs:
        return arrays.indices(0, others.size), np.zeros(batch.size, np.int64), np.full(batch.size, others.size)
    ours, theirs = (pl.DataFrame({str(at): pair[side] for at, pair in enumerate(pairs)}) for side in (0, 1))
    if theirs.n_unique() == others.size:  # the usual case, which needs no lists of rows
        found = ours.join(theirs.with_row_index(), on=ours.columns, how="left", maintain_order="left")["index"]
        counts = found.is_not_null().cast(pl.Int64).to_numpy()
        return found.fill_null(0).to_numpy(), np.arange(batch.size), counts
    groups = theirs.with_row_index().group_by(theirs.columns).agg("index")
    members, lengths = arrays.flatten(groups["index"])
    ranges = groups.drop("index").with_columns(start=arrays.starts_of(lengths), count=lengths)
    ranges = ours.join(ranges, on=ours.columns, how="left", maintain_order="left")
    return members.to_numpy(), ranges["start"].fill_null(0).to_numpy(), ranges["count"].fill_null(0).to_numpy()
