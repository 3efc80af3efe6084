"""The statement that a `db.algo` call stands for, where it has filters or a projection."""

from __future__ import annotations

from uql.statements import parsed
from uql.values.source import Source
from uql_engine.errors import ArgumentError
from uql_grammar import ast, quote_name


def statement_for(name: str, node_filter: str | None, edge_filter: str | None) -> str:
    """It reads the algorithm's parameters from `$_params`."""
    filters = _filter("node_filter", node_filter) + _filter("edge_filter", edge_filter)
    return f"algo({quote_name(name)}).params($_params){filters}"


def _filter(method: str, condition: str | None) -> str:
    if condition is None:
        return ""
    if not isinstance(condition, str):
        raise ArgumentError(f'{method} takes a condition as text, such as "age > 30".')
    text = condition if condition.lstrip().startswith("{") else "{" + condition + "\n}"  # it may end in a comment
    written = f"{method}({text}\n)"
    statement = parsed(written, Source(written))  # alone, so that the text cannot add clauses to the statement
    clause = statement.query.sides[0].clauses[0]
    call = clause.chain if isinstance(clause, ast.ChainClause) else None
    if not isinstance(call, ast.Call) or call.span.end < len(written):
        raise ArgumentError(f'{method} takes one condition, such as "age > 30".')
    return f".{written}"
