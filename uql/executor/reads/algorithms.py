"""Runs an algorithm for a statement."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from uql.executor.chunks import Found, spans
from uql.executor.context import Context
from uql.executor.reads.selection import mask_of
from uql.planner.algorithms import slots_of
from uql.planner.stages import AlgorithmRows, AlgorithmSite
from uql.values.batch import Batch
from uql.values.convert import EdgeRef, NodeRef, PathRef, from_python, from_user, to_python
from uql.values.kinds import objects_of
from uql_engine import arrays
from uql_engine.catalog.declaration import Call
from uql_engine.catalog.graph_parameters import Nodes, Weight
from uql_engine.catalog.run import Run
from uql_engine.errors import ArgumentError, DataError, UnknownNameError
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView


def start_run(site: AlgorithmSite, row: Batch, context: Context) -> Run:
    """Run an algorithm whose parameters read no alias, on the working snapshot."""
    assert site.call is not None
    with context.source.blame(site.span):
        return _run(site, site.call, row, context)


def reads_files(site: AlgorithmSite, context: Context) -> bool:
    projection = context.projections.get(site.call.values["projection"]) if site.call else None
    return bool(projection and projection.files)


def algorithm_rows(stage: AlgorithmRows, batch: Batch, context: Context) -> Iterator[Found]:
    site = stage.site
    with context.source.blame(site.span):
        if slots_of(site):
            for row, run in _runs_by_row(site, batch, context):
                for records in _records(run, stage):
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


def _runs_by_row(site: AlgorithmSite, batch: Batch, context: Context) -> Iterator[tuple[int, Run]]:
    """Where the rows only pick which scores to see, one run serves them all."""
    only_picks = site.per_row <= {"ids", "uuids"} and "ids" not in site.algorithm.own_parameters
    is_shared = only_picks and not (site.node_filter.slots or site.edge_filter.slots)
    run: Run | None = None
    for row in range(batch.size):
        one_row = batch.slice(row, row + 1)
        if (call := _call_for(site, one_row, context)) is None:
            continue
        if run is not None and is_shared:
            with context.source.blame(site.value_spans[call.given["ids"].given_as]):
                run = run.picking(call)
        else:
            run = _run(site, call, one_row, context)
        yield row, run


def _records(run: Run, stage: AlgorithmRows) -> Iterable[pl.Series]:
    if stage.part == "statistics" or (stage.part == "second" and not run.shape.second):
        if not run.shape.stats:
            raise ArgumentError(f"{run.call.algorithm.name} has no statistics.")
        return [from_python([from_user(run.stats)])]
    return map(objects_of, run.batches(None if stage.part == "results" else run.shape.second))


def _call_for(site: AlgorithmSite, row: Batch, context: Context) -> Call | None:
    """Work out the parameters that a row gives. A row that has null for a node gives no call."""
    if site.parameters is None:
        return site.call
    arguments = []
    for name, value in to_python(site.parameters.column(row, context))[0].items():
        about = site.algorithm.argument(name, None).parameter.about
        if isinstance(about, Nodes) and value is None and name in site.per_row:
            return None
        with context.source.blame(site.value_spans[name]):
            by_uuid = isinstance(about, Nodes) and name == about.uuid_name
            arguments.append(site.algorithm.argument(name, _plain(value, context.graph, by_uuid=by_uuid)))
    return site.algorithm.call(arguments)


def _plain(value: Any, graph: Graph, *, by_uuid: bool) -> Any:
    """A node that is given as a parameter stands for its `_id`, or its `_uuid`."""
    if isinstance(value, list):
        return [_plain(member, graph, by_uuid=by_uuid) for member in value]
    if isinstance(value, EdgeRef | PathRef):
        raise ArgumentError("An algorithm's parameter cannot be an edge or a path.")
    if not isinstance(value, NodeRef):
        return value
    position = np.array([value.position], np.uint32)
    return (graph.nodes.uuids(position) if by_uuid else graph.ids.text(position))[0]


def _view(site: AlgorithmSite, call: Call, row: Batch, context: Context) -> GraphView:
    masks = [mask_of(selector, row, context) for selector in (site.node_filter, site.edge_filter)]
    if (name := call.values["projection"]) is None:
        return GraphView.of(context.graph, *masks)
    from uql.executor.file_projections import partitioned
    from uql.executor.projections import projected, projection_named

    with context.source.blame(site.value_spans["projection"]):
        if (projection := projection_named(context.projections, name)).files:
            if any(mask is not None for mask in masks):
                raise ArgumentError("A projection of files cannot be narrowed by node_filter() or edge_filter().")
            return partitioned(projection, call)
        return projected(context.graph, context.projections, name).narrowed(*masks)


def _run(site: AlgorithmSite, call: Call, row: Batch, context: Context) -> Run:
    view = _view(site, call, row, context)
    try:
        return Run(call, view)
    except (ArgumentError, DataError, UnknownNameError):
        for parameter, given_as, value in call.given.values():  # if one parameter is the cause, point at it
            with context.source.blame(site.value_spans[given_as]):
                check = parameter.about.apply if isinstance(parameter.about, Weight) else parameter.about.bind
                check(value, given_as, view)
        raise
