"""Runs a block of steps. Each makes a lazy stream of batches, so work is done only as far as someone reads."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator

import polars as pl
from msgspec import Struct, field

from uql.executor.chunks import held
from uql.executor.context import Context
from uql.executor.reads import relational
from uql.executor.reads.aggregation import aggregated
from uql.executor.reads.joins import product
from uql.executor.reads.relational import Stream
from uql.executor.reads.search import Searcher
from uql.planner import steps
from uql.planner.stages import AlgorithmRows
from uql.planner.steps import RUN, Block, Step, changes_graph
from uql.values.batch import ONE_ROW, Batch, joined
from uql_engine import arrays


class Profile(Struct):
    """The rows that each step gave, and its seconds without those of the steps that it read."""

    rows: Counter[Step] = field(default_factory=Counter)
    seconds: dict[Step, float] = field(default_factory=dict)
    _accounted: float = 0.0

    def watched(self, step: Step, batches: Stream) -> Iterator[Batch]:
        stream = iter(batches)
        while True:
            started, before = time.perf_counter(), self._accounted
            batch = next(stream, None)
            elapsed = time.perf_counter() - started
            self.seconds[step] = self.seconds.get(step, 0.0) + elapsed - (self._accounted - before)
            self._accounted = before + elapsed
            if batch is None:
                return
            self.rows[step] += batch.size
            yield batch


def run_block(
    block: Block, context: Context, outer: Batch | None = None, profile: Profile | None = None
) -> dict[Step, Stream]:
    """Do the writes, and return the streams of the returned items. `outer` has a row per run of a `call` body."""
    runs = None if outer is None else outer.size
    start = ONE_ROW if runs is None else Batch(runs, {RUN: pl.Series(arrays.indices(0, runs))})
    open_streams: dict[Step, Stream] = {}
    unread = {step: step.readers for step in block.steps}

    def read(step: Step) -> Stream:
        unread[step] -= 1
        return open_streams[step] if unread[step] else open_streams.pop(step)

    for step in block.steps:
        writes = changes_graph(step)
        if writes:  # what earlier clauses read must not see this write
            open_streams = {earlier: held(stream) for earlier, stream in open_streams.items() if unread[earlier]}
        inputs = [read(source) for source in step.inputs] or [[start]]
        if isinstance(step, steps.Imports) and outer is not None:
            stream: Stream = [start.plus(outer.columns)]
        else:
            stream = _stream(step, inputs, context, runs)
        stream = stream if profile is None else profile.watched(step, stream)
        if step.readers:
            open_streams[step] = held(stream) if writes or step.readers > 1 else stream
        elif not (block.items and _lists_algorithm(step)):
            deque(stream, maxlen=0)  # nothing reads it, but it may write or fail
    return {item.step: open_streams[item.step] for item in block.items}


def _lists_algorithm(step: Step) -> bool:
    """An algorithm defines its rows and its statistics at once, and only the part that is read need be worked out."""
    return isinstance(step, steps.Search) and isinstance(step.stages[0], AlgorithmRows)


def _run_body(body: Block, context: Context, outer: Batch) -> Iterable[Batch]:
    return next(iter(run_block(body, context, outer).values()), ())


def _stream(step: Step, inputs: list[Stream], context: Context, runs: int | None) -> Stream:
    batches = inputs[0]
    match step:
        case steps.Search():
            return Searcher(step, context, _run_body).extend(batches)
        case steps.Filter():
            return relational.filtered(step, batches, context)
        case steps.Compute():
            return relational.computed(step, batches, context)
        case steps.Uncollect():
            return relational.uncollected(step, batches, context)
        case steps.Product():
            return product(step, batches, inputs[1], context)
        case steps.Union():
            return (batch.only(step.needed) for stream in inputs for batch in stream)
        case steps.Distinct():
            return relational.distinct(step, batches, context)
        case steps.Aggregate():
            return aggregated(step, batches, context, runs)
        case steps.Sort():
            return relational.sorted_rows(step, batches, context)
        case steps.Cut():
            return relational.cut(step, batches, runs)
    return _written(step, batches, context)


def _written(step: Step, batches: Stream, context: Context) -> Iterator[Batch]:
    from uql.executor.writes.inserts import insert
    from uql.executor.writes.updates import delete, update

    batch = joined(held(batches))
    if not batch.size:
        return
    if isinstance(step, steps.Insert):
        yield insert(step, batch, context)
    elif isinstance(step, steps.Update):
        yield update(step, batch, context)
    elif isinstance(step, steps.Delete):
        yield delete(step, batch, context)
