"""Runs a search step: its stages in turn, with what they share of limits, `optional` and row order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from uql.executor.chunks import BATCH_ROWS, Found, Quota, TooWide, in_chunks
from uql.executor.context import Context
from uql.executor.reads.algorithms import algorithm_rows
from uql.executor.reads.selection import all_matches, elements_column, matches
from uql.planner.stages import AlgorithmRows, Check, Hops, Scan, Spread, Stage, Walk
from uql.planner.steps import RUN, Block, Search, Subquery
from uql.values.batch import Batch, joined
from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.errors import ArgumentError
from uql_engine.graph.paths import EDGE, NODE, PATH

RunBody = Callable[[Block, Context, Batch], Iterable[Batch]]
Extension = tuple[Indices, Batch]  # rows of the input, and the columns that extend each


class Searcher:
    """`run_body` runs the body of a `call` on a batch of outer rows."""

    def __init__(self, step: Search, context: Context, run_body: RunBody) -> None:
        self._step, self._context, self._run_body = step, context, run_body

    def extend(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        step, last, found_any = self._step, None, False
        keeps_order = not step.optional and not any(isinstance(stage, Walk | Subquery) for stage in step.stages)
        for batch in batches:
            last = batch
            unordered = not step.ordered or keeps_order or batch.size < 2
            for rows, extension in self._extensions(batch) if unordered else self._in_order(batch):
                found_any = True
                yield batch.take(rows, step.needed).plus(extension.columns)
        if last is not None and not found_any:  # so that an empty result still has its columns' types
            yield last.slice(0, 0).plus(self._absent(0).columns)

    def _extensions(self, batch: Batch) -> Iterator[Extension]:
        matched = np.zeros(batch.size if self._step.optional else 0, np.bool_)
        for rows, columns in self._through(self._step.stages, batch) if batch.size else ():
            if self._step.optional:
                matched[rows] = True
            yield rows, Batch(len(rows), columns)
        if self._step.optional and not matched.all():
            rows = arrays.indices_of(~matched)
            yield rows, self._absent(len(rows))

    def _in_order(self, batch: Batch) -> Iterator[Extension]:
        """Sort the results of some rows at a time. Those of a single row need no sorting, so they are not held."""
        writes = any(isinstance(stage, Subquery) and stage.body.writes for stage in self._step.stages)

        def attempt(start: int, stop: int) -> Iterable[Extension]:
            found = ((rows + np.uint32(start), more) for rows, more in self._extensions(batch.slice(start, stop)))
            if stop - start == 1:
                return found
            pieces, total = [], 0
            for piece in found:
                pieces.append(piece)
                if (total := total + len(piece[0])) > BATCH_ROWS and not writes:
                    raise TooWide
            if not pieces:
                return ()
            rows = np.concatenate([rows for rows, _ in pieces])
            order = np.argsort(rows, kind="stable")
            return [(rows[order], joined([more for _, more in pieces]).take(order.astype(np.uint32)))]

        return (piece for pieces in in_chunks(batch.size, attempt) for piece in pieces)

    def _through(self, stages: Sequence[Stage], batch: Batch) -> Iterator[Found]:
        stage, later = stages[0], stages[1:]
        needed = self._step.needed
        read_later = frozenset().union(*(each.reads() for each in later))
        quota = Quota(batch.size, stage.limit)
        for rows, columns in self._find(stage, batch, quota, needed | read_later) if stage.limit else ():
            if (keep := quota.admit(rows)) is not None:
                rows, columns = rows[keep], {slot: column.filter(pl.Series(keep)) for slot, column in columns.items()}
            if not later:
                yield rows, columns
            elif len(rows):
                found = Batch(len(rows), columns)
                for more_rows, more in self._through(later, batch.take(rows, read_later).plus(columns)):
                    yield rows[more_rows], {**found.take(more_rows, needed).columns, **more}
            if quota.is_full:
                return

    def _find(self, stage: Stage, batch: Batch, quota: Quota, wanted: frozenset[str]) -> Iterable[Found]:
        context = self._context
        match stage:
            case Scan():
                return self._scan(stage, batch, quota)
            case Walk():
                from uql.executor.paths.walk import find_paths

                return find_paths(stage, batch, context, quota, wanted)
            case Hops() | Spread():
                from uql.executor.paths.hops import find_hops, find_spread

                return (
                    find_hops(stage, batch, context) if isinstance(stage, Hops) else find_spread(stage, batch, context)
                )
            case Check():
                return [(arrays.indices_of(stage.test.mask(batch, context)), {})]
            case AlgorithmRows():
                return algorithm_rows(stage, batch, context)
        assert isinstance(stage, Subquery)
        return self._call(stage, batch)

    def _scan(self, stage: Scan, batch: Batch, quota: Quota) -> Iterable[Found]:
        selector = stage.selector
        if stage.only_one is None:
            found: Iterable[tuple[Indices, Indices]] = matches(selector, batch, self._context, quota)
        else:
            found = [pairs := all_matches(selector, batch, self._context, limit=2)]
            if not arrays.is_ascending(pairs[0]):
                advice = "Bind them with find() first and pass the alias."
                error = ArgumentError(f"{stage.only_one}() must select one node, and selects several. {advice}")
                raise self._context.source.at(stage.span, error)
        return ((rows, {stage.slot: elements_column(selector.kind, positions)}) for rows, positions in found)

    def _call(self, stage: Subquery, batch: Batch) -> Iterator[Found]:
        """A body that writes runs row by row, so that each run sees those before it."""
        width = 1 if stage.body.writes else batch.size
        for start in range(0, batch.size, width):
            outer = batch.slice(start, start + width).only(stage.imports)
            for result in self._run_body(stage.body, self._context, outer):
                yield result.indices(RUN) + np.uint32(start), dict(result.only(self._step.defines).columns)
            if not stage.body.items:
                yield arrays.indices(start, start + width), {}

    def _absent(self, size: int) -> Batch:
        dtypes: dict[str | None, pl.DataType] = {}
        for stage in self._step.stages:
            if isinstance(stage, Walk):
                dtypes |= {stop.slot: NODE for stop in stage.stops} | {leg.slot: EDGE for leg in stage.legs}
                dtypes[stage.path_slot] = PATH
            elif isinstance(stage, Scan):
                dtypes[stage.slot] = NODE if stage.selector.kind == "node" else EDGE
            elif isinstance(stage, Hops | Spread):
                dtypes[stage.slot] = NODE if isinstance(stage, Hops) else PATH
        return Batch(size, {slot: arrays.nulls(size, dtypes.get(slot, pl.Null)) for slot in self._step.defines})
