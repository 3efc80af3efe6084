"""Takes one statement's text to its result: parse, plan, execute. Plans are kept for statements that come again."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import uql_grammar
from uql.executor.context import Context
from uql.executor.plans import execute
from uql.executor.session import Session
from uql.executor.shortcuts.lookups import Lookup, lookup_for
from uql.executor.shortcuts.small_inserts import insert_directly
from uql.planner.scope import Planning
from uql.planner.statement import plan_statement
from uql.planner.steps import Plan
from uql.result import Result
from uql.values.source import Source
from uql.values.terms import NOW
from uql_engine.errors import LimitError, ParseError, past_limit
from uql_engine.graph.snapshot import Graph
from uql_engine.runtime import Job
from uql_grammar import ast

LONGEST_STATEMENT = 16 * 2**20  # characters
_LONGEST_KEPT = 10_000
_MOST_PLANS = 256
_NO_GRAPH = Graph()

_parse_short = lru_cache(_MOST_PLANS)(uql_grammar.parse)


class _Kept(NamedTuple):
    plan: Plan
    lookup: Lookup | None
    catalog: tuple[object, ...]  # what the plan's names were checked against


class Runner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._plans: dict[str, _Kept] = {}

    @staticmethod
    def statements_in(script: str, file: str | None) -> Iterator[tuple[str, Source]]:
        for text, start in uql_grammar.split(script):
            yield text, Source(script, start, file)

    def run(self, text: str, source: Source, parameters: Mapping[str, Any], job: Job) -> Result:
        session = self.session
        if (kept := self._plans.get(text)) and kept.plan.writes and _suits(kept.plan, parameters):
            with job:  # before the graph is read, which would apply the inserts that wait
                if insert_directly(kept.plan, _with_time(parameters), session):
                    return Result([], _NO_GRAPH)
        graph = session.graphset.graph
        kept = self._kept(text, parameters, graph)
        if kept and kept.lookup:
            with job:
                items = kept.lookup.answer(graph, parameters)
            if items is not None:
                return Result(items, graph)
        parameters = _with_time(parameters)
        try:
            with job:
                graphset = session.graphset
                plan = self._plan(text, source, parameters, graphset.graph)
                if not kept and insert_directly(plan, parameters, session):
                    return Result([], _NO_GRAPH)
                with session.write_lock if plan.writes else nullcontext():
                    if plan.writes and session.graphset is not graphset:  # another thread wrote meanwhile
                        graphset = session.graphset
                        plan = self._plan(text, source, parameters, graphset.graph)
                    context = Context(graphset.graph, source, parameters, job, graphset.projections)
                    items = execute(session, plan, graphset, context)
        except (RecursionError, MemoryError) as error:
            raise source.at(ast.Span(0, 1), past_limit(error)) from None
        return Result(items, context.graph, job.warnings, job.messages)

    def _kept(self, text: str, parameters: Mapping[str, Any], graph: Graph) -> _Kept | None:
        """Return the statement's earlier plan, if it still holds."""
        kept = self._plans.get(text)
        if kept is None or not all(map(operator.is_, kept.catalog, self._catalog(graph))):
            return None
        return kept if _suits(kept.plan, parameters) else None

    def _catalog(self, graph: Graph) -> tuple[object, ...]:
        return graph.nodes.schemas, graph.edges.schemas, self.session.registry.installed

    def _plan(self, text: str, source: Source, parameters: Mapping[str, Any], graph: Graph) -> Plan:
        if kept := self._kept(text, parameters, graph):
            return kept.plan
        catalog = self._catalog(graph)
        plan = plan_statement(Planning(graph, source, self.session.registry, parameters), parsed(text, source))
        if len(text) <= _LONGEST_KEPT:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            self._plans[text] = _Kept(plan, lookup_for(plan), catalog)
        return plan


def _suits(plan: Plan, parameters: Mapping[str, Any]) -> bool:
    return plan.parameters.keys() <= parameters.keys() and all(
        repr(value) == repr(parameters.get(name)) for name, value in plan.fixed.items()
    )


def _with_time(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {**parameters, NOW: datetime.now(UTC).replace(tzinfo=None)}


def parsed(text: str, source: Source) -> ast.Statement:
    if len(text) > LONGEST_STATEMENT:
        advice = "Pass data as a parameter, or load it from a file."
        raise source.at(
            ast.Span(0, 1), LimitError(f"A statement has at most {LONGEST_STATEMENT:,} characters. {advice}")
        )
    try:
        return _parse_short(text) if len(text) <= _LONGEST_KEPT else uql_grammar.parse(text)
    except uql_grammar.GrammarError as error:
        kind = LimitError if isinstance(error, uql_grammar.NestingError) else ParseError
        refusal = source.at(error.span, kind(error.message))
    raise refusal  # out here it has no context, which would hold Lark's parser and could not be pickled
