"""Plans one statement: a query, an algorithm's task, or a command."""

from __future__ import annotations

from typing import Any

from uql.planner.algorithms import plan_task
from uql.planner.chains import COMMANDS, Chain, chain_of
from uql.planner.expressions import Binder
from uql.planner.query import plan_query
from uql.planner.scope import Planning
from uql.planner.steps import Block, Command, Invocation, Plan, SchemaName, Task
from uql_grammar import ast


def plan_statement(planning: Planning, statement: ast.Statement) -> Plan:
    prefixes = {word.text for word in statement.prefixes}
    chain = _lone_chain(planning, statement.query)
    verb = chain.head.name if chain else None
    if "try" in prefixes and verb not in ("create", "drop"):
        raise planning.error(statement.prefixes[0], "try works only before create() and drop().")
    binder = Binder(planning, {})
    body: Block | Command | Task
    if chain and verb in COMMANDS:
        calls = [link.call for link in chain.links[1:]] or [chain.need(*COMMANDS[chain.head.name])]
        methods = (Invocation(c.name, tuple(_argument(binder, node) for node in c.arguments), c.span) for c in calls)
        body = Command(chain.node.span, chain.head.name, tuple(methods), "try" in prefixes)
    elif chain and verb == "algo" and chain.all("write"):
        body = plan_task(binder, chain, background="exec" in prefixes)
    else:
        body = plan_query(planning, statement.query)[0]
    if "explain" in prefixes:
        return Plan(body, "explain", planning.parameters, planning.fixed, False)
    return Plan(
        body, "profile" if prefixes & {"profile", "debug"} else "run", planning.parameters, planning.fixed, body.writes
    )


def _lone_chain(planning: Planning, query: ast.Query) -> Chain | None:
    clause = query.sides[0].clauses[0]
    is_alone = len(query.sides) == 1 and len(query.sides[0].clauses) == 1
    if is_alone and isinstance(clause, ast.ChainClause) and not clause.aliases and not clause.optional:
        return chain_of(planning, clause.chain)
    return None


def _argument(binder: Binder, node: ast.Node) -> Any:
    """A command takes schemas, properties and bare words (such as a type) as well as values."""
    if isinstance(node, ast.Schema):
        return SchemaName(node.name)
    if isinstance(node, ast.Member) and isinstance(node.target, ast.Schema) and node.name:
        return SchemaName(node.target.name, node.name.text)
    return node.text if isinstance(node, ast.Name) else binder.constant(node)
