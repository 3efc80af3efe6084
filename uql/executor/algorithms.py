"""Runs an algorithm for a statement."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from uql.executor.chunks import spans
from uql.executor.context import Context
from uql.executor.paths.hops import Found
from uql.executor.selection import all_matches
from uql.planner.algorithms import slots_of
from uql.planner.stages import AlgorithmRows, AlgorithmSite, Selector
from uql.values.batch import Batch
from uql.values.convert import NodeRef, from_python, from_user, to_python
from uql.values.kinds import from_stored, struct_of
from uql_engine import arrays
from uql_engine.arrays import Mask
from uql_engine.catalog.run import Run
from uql_engine.graph.view import GraphView


def start_run(site: AlgorithmSite, row: Batch, context: Context) -> Run:
    """Run on the working snapshot. Filters and parameters may read the one row given."""
    with context.source.blame(site.span):
        call = site.call
        if call is None:
            assert site.parameters is not None
            given = to_python(site.parameters.column(row, context))[0].items()
            call = site.algorithm.call([site.algorithm.argument(name, _plain(value, context)) for name, value in given])
        masks = (_mask(selector, row, context) for selector in (site.node_filter, site.edge_filter))
        return Run(call, GraphView.of(context.graph, *masks))


def algorithm_rows(stage: AlgorithmRows, batch: Batch, context: Context) -> Iterator[Found]:
    site = stage.site
    with context.source.blame(site.span):
        if slots_of(site):
            for row in range(batch.size):
                for records in _records(start_run(site, batch.slice(row, row + 1), context), stage):
                    yield np.full(len(records), row, np.uint32), {stage.slot: records}
            return
        if site not in context.runs:
            context.runs[site] = start_run(site, batch.slice(0, 1), context)
        for records in _records(context.runs[site], stage):
            if batch.size == 1:
                yield np.zeros(len(records), np.uint32), {stage.slot: records}
                continue
            for rows, members in spans(np.zeros(batch.size, np.int64), np.full(batch.size, len(records))):
                yield rows, {stage.slot: arrays.take(records, members)}


def _records(run: Run, stage: AlgorithmRows) -> Iterable[pl.Series]:
    if stage.part == "statistics" or (stage.part == "second" and not run.shape.second):
        return [from_python([from_user(run.stats)])]
    frames = run.batches(None if stage.part == "results" else run.shape.second)
    return (
        struct_of({c.name: c if isinstance(c.dtype, pl.Struct) else from_stored(c) for c in f.get_columns()})
        for f in frames
    )


def _mask(selector: Selector, row: Batch, context: Context) -> Mask | None:
    if selector.is_open:
        return None
    mask = np.zeros(context.graph.elements(selector.kind).size, np.bool_)
    mask[all_matches(selector, row, context)[1]] = True
    return mask


def _plain(value: Any, context: Context) -> Any:
    """A node that is given as a parameter stands for its `_id`."""
    if isinstance(value, list):
        return [_plain(member, context) for member in value]
    return context.graph.ids.text(np.array([value.position], np.uint32))[0] if isinstance(value, NodeRef) else value
