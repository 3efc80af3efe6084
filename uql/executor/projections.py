"""Projections: named, stored filters. They are planned again on each snapshot, so they follow its schemas."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

import uql_grammar
from uql.executor.commands.arguments import arguments, kind_of_method
from uql.executor.commits.database import Graphset, Projection
from uql.executor.context import Context
from uql.executor.file_projections import file_facts, projection_of_files
from uql.executor.reads.selection import mask_of
from uql.planner.chains import links_of
from uql.planner.expressions import Binder
from uql.planner.filters import selector_of
from uql.planner.scope import Planning
from uql.planner.stages import terms_in
from uql.planner.steps import Invocation, WrittenFilter
from uql.values.batch import ONE_ROW
from uql.values.source import Source
from uql.values.terms import NOW, Parameter
from uql_engine.arrays import Mask
from uql_engine.catalog.registry import Registry
from uql_engine.errors import ArgumentError, CancelledError, DataError, Error, unknown_name
from uql_engine.graph.schema import Kind, check_name
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job
from uql_grammar import ast

_TIME = "\0time"  # marks a time in JSON; no user's object has such a key


def with_projection(graphset: Graphset, method: Invocation, source: Source) -> Graphset:
    """Its filters are tried at once, so that a mistake shows where it was typed."""
    (name,) = arguments(method, '"name"')
    check_name(name, "projection")
    if name in graphset.projections:
        raise DataError(f'The projection "{name}" already exists.')
    if any(modifier.name == "from" for modifier in method.modifiers):
        if len(method.modifiers) > 1:
            raise ArgumentError("A projection has either filters or files, not both.")
        return replace(graphset, projections={**graphset.projections, name: projection_of_files(method.modifiers[0])})
    texts: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    for modifier in method.modifiers:
        if modifier.arguments:
            written: WrittenFilter = modifier.arguments[0]
            _mask(kind_of_method(modifier), written.node, source, graphset.graph, written.parameters)
            texts[modifier.name] = source.text(written.node.span)
            parameters |= written.parameters
    frozen = json.dumps(parameters, default=lambda time: {_TIME: time.isoformat()})
    return replace(graphset, projections={**graphset.projections, name: Projection(**texts, parameters=frozen)})


def without_projection(graphset: Graphset, method: Invocation) -> Graphset:
    (name,) = arguments(method, '"name"')
    projection_named(graphset.projections, name)
    return replace(graphset, projections={key: kept for key, kept in graphset.projections.items() if key != name})


def projection_named(projections: Mapping[str, Projection], name: str) -> Projection:
    if name not in projections:
        raise unknown_name("projection", name, projections)
    return projections[name]


def projected(graph: Graph, projections: Mapping[str, Projection], name: str) -> GraphView:
    projection = projection_named(projections, name)

    def stored_mask(kind: Kind, text: str) -> Mask | None:
        if not text:
            return None
        script = f"filter({text})"
        mask, reads_clock = _mask(kind, _argument_in(script), Source(script), graph, _parameters(projection))
        projection.keeper.reads_clock |= reads_clock
        return mask

    def build() -> GraphView:
        try:
            masks = stored_mask("node", projection.node_filter), stored_mask("edge", projection.edge_filter)
        except CancelledError:
            raise
        except Error as error:
            advice = "Drop it and create it again."
            raise type(error)(f'The projection "{name}" no longer fits the graph. {error.message} {advice}') from None
        return GraphView.of(graph, *masks)

    return projection.keeper.view(graph, build)


def projection_rows(graphset: Graphset, method: Invocation) -> list[dict[str, Any]]:
    (name,) = arguments(method, '"name"?')
    return [_row(graphset, each) for each in (graphset.projections if name is None else [name])]


def _row(graphset: Graphset, name: str) -> dict[str, Any]:
    projection = projection_named(graphset.projections, name)
    row = {
        "name": name,
        "node_filter": projection.node_filter or None,
        "edge_filter": projection.edge_filter or None,
        "parameters": _parameters(projection) or None,
        "files": None,
    }
    if projection.files:
        return row | file_facts(projection)
    try:
        view = projected(graphset.graph, graphset.projections, name)
    except CancelledError:
        raise
    except Error as error:
        current_job().warn(error.message)
        return row | {"totalNodes": None, "totalEdges": None}
    return row | {"totalNodes": view.node_count, "totalEdges": view.edge_count}


def _mask(
    kind: Kind, node: ast.Node, source: Source, graph: Graph, parameters: Mapping[str, Any]
) -> tuple[Mask | None, bool]:
    """Mark what passes a filter, and tell whether it reads `now()`."""
    values = {**parameters, NOW: datetime.now(UTC).replace(tzinfo=None)}
    planning = Planning(graph, source, Registry(), values)
    selector = selector_of(Binder(planning, {}), kind, node)
    read = {part.name for term in terms_in(selector) for part in term.walk() if isinstance(part, Parameter)}
    return mask_of(selector, ONE_ROW, Context(graph, source, values, current_job())), NOW in {*read, *planning.fixed}


def _argument_in(call: str) -> ast.Node:
    clause = uql_grammar.parse(call).query.sides[0].clauses[0]
    assert isinstance(clause, ast.ChainClause)
    return links_of(clause.chain)[0].call.arguments[0]


def _parameters(projection: Projection) -> dict[str, Any]:
    return json.loads(
        projection.parameters, object_hook=lambda each: datetime.fromisoformat(each[_TIME]) if _TIME in each else each
    )
