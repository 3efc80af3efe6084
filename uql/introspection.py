"""What an unfinished statement has defined so far, for completion."""

from __future__ import annotations

import re
from contextlib import suppress

import uql_grammar
from uql.planner.query import plan_clauses
from uql.planner.scope import Planning, Scope
from uql.planner.steps import Block
from uql.values.source import Source
from uql.values.terms import Holds
from uql_engine.catalog.registry import Registry
from uql_engine.errors import Error
from uql_engine.graph.schema import SYSTEM_PROPERTIES
from uql_engine.graph.snapshot import Graph

_MOST_TRIES = 40


def aliases_in(text: str, graph: Graph, registry: Registry) -> dict[str, list[str]]:
    """Plan the longest start of the text that parses, and list each alias with the names that can follow its dot."""
    ends = [match.end() for match in re.finditer(r"[\w`)\]}]+", text)]
    for end in reversed(ends[-_MOST_TRIES:]):
        try:
            statement = uql_grammar.parse(text[:end])
        except uql_grammar.GrammarError:
            continue
        scope = Scope(Planning(graph, Source(text), registry, {}), Block())
        with suppress(Error, RecursionError):
            plan_clauses(scope, statement.query.sides[-1].clauses)
        return {name: _members(slot.holds, graph) for name, slot in scope.aliases.items()}
    return {}


def _members(holds: Holds, graph: Graph) -> list[str]:
    for elements in (graph.nodes, graph.edges):
        if holds.kind == elements.kind:
            custom = (name for schema in elements.schemas.values() for name in schema.properties)
            return list(dict.fromkeys([*SYSTEM_PROPERTIES[elements.kind], *custom]))
    return list(holds.columns or ())
