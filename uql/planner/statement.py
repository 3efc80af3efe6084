"""Plans one statement: a query, an algorithm's task, or a command."""

from __future__ import annotations

from uql.planner.algorithms import plan_task
from uql.planner.chains import COMMANDS, Chain, chain_of
from uql.planner.commands import plan_command
from uql.planner.expressions import Binder
from uql.planner.query import plan_query
from uql.planner.scope import Planning
from uql.planner.steps import Block, Command, Plan, Task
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
        body = plan_command(binder, chain, tries="try" in prefixes)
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
