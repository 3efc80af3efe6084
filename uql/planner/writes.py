"""Plans `insert`, `upsert`, `update` and `delete`."""

from __future__ import annotations

from msgspec.structs import replace

from uql.planner.chains import Chain
from uql.planner.expressions import Binder
from uql.planner.filters import selector_of
from uql.planner.holdings import ELEMENT
from uql.planner.patterns import kind_and_call, written
from uql.planner.scope import Scope
from uql.planner.steps import Delete, Insert, Uncollect, Update
from uql.values.convert import from_python
from uql.values.operators import BINARY
from uql.values.terms import Apply, Case, Constant, Term
from uql_engine.graph.schema import SYSTEM_PROPERTIES
from uql_grammar import ast


def plan_insert(scope: Scope, chain: Chain, alias: ast.Word | None) -> None:
    binder = Binder(scope.planning, scope.aliases)
    kind, call = kind_and_call(chain)
    into = chain.required(chain.need("into"))
    if isinstance(into, ast.Schema):
        schema = into.name
    else:
        schema = None if isinstance(into, ast.Name) else binder.constant(into)
    if not isinstance(schema, str):
        raise scope.planning.error(into, "into() takes one schema, as in into(@user).")
    with scope.planning.source.blame(into.span):
        properties = scope.planning.graph.elements(kind).schema(schema).properties
    records = chain.required(call)
    keys = {
        entry.key.text: entry.key
        for record in (records.members if isinstance(records, ast.List) else (records,))
        if isinstance(record, ast.Object)
        for entry in record.entries
    }
    for name, key in keys.items():
        binder.check_property(kind, name, key, schema)
    term = binder.bind(records)
    replaces = chain.flag("overwrite") or chain.head.name == "upsert"
    if replaces and isinstance(records, ast.List) and term.slots:
        names_read = {node.name.text for node in records.walk() if isinstance(node, ast.Member) and node.name}
        term = _record_per_row(scope, term) if names_read & properties.keys() else term
    slot = scope.define(alias, call.span, ELEMENT[kind]).name
    step = Insert(chain.node.span, kind, schema, term, "upsert" if chain.head.name == "upsert" else "insert", slot)
    if chain.flag("overwrite"):
        step.mode = "overwrite"
    scope.planning.ordered.add(scope.extend(step, [slot]))


def _record_per_row(scope: Scope, records: Term) -> Term:
    """Give each record of a list a row of its own, so that it reads what the records before it wrote."""
    span, members = records.span, records.parts()
    number = scope.planning.slot(span)
    numbers = Constant(span, from_python([list(range(len(members)))]))
    scope.extend(Uncollect(span, ((number.name, numbers),)), [number.name], scope.streams(records.slots))
    tests = (Apply(span, BINARY["=="], (number, Constant(span, from_python([n])))) for n in range(len(members)))
    return Case(span, tuple(zip(tests, members, strict=True)), None)


def plan_update(scope: Scope, chain: Chain, alias: ast.Word | None) -> None:
    binder = Binder(scope.planning, scope.aliases)
    kind, call = kind_and_call(chain)
    selector = selector_of(binder, kind, written(chain, call, may_alias=False).filter)
    settings = []
    for entry in _entries(binder, chain.required(chain.need("set"))):
        if entry.key.text in SYSTEM_PROPERTIES[kind]:
            raise scope.planning.error(entry.key, f'"{entry.key.text}" is a system property, so it cannot be set.')
        binder.check_property(kind, entry.key.text, entry.key)
        settings.append((entry.key.text, replace(binder, this=kind).bind(entry.value)))
    limit = chain.limit(binder)
    slot = scope.define(alias, call.span, ELEMENT[kind]).name
    scope.extend(Update(chain.node.span, selector, limit, tuple(settings), slot), [slot])


def _entries(binder: Binder, node: ast.Node) -> tuple[ast.Entry, ...]:
    if isinstance(node, ast.Object):
        return node.entries
    if not isinstance(node, ast.Parameter) or not isinstance(given := binder.constant(node), dict):
        raise binder.planning.error(node, "set() takes an object, as in set({age: age + 1}).")
    keys = (ast.Word(node.span, key) for key in given)
    return tuple(ast.Entry(node.span, key, ast.Member(node.span, node, key)) for key in keys)


def plan_delete(scope: Scope, chain: Chain, alias: ast.Word | None) -> None:
    if alias is not None:
        raise scope.planning.error(alias, f'delete() leaves nothing for the alias "{alias.text}" to name.')
    binder = Binder(scope.planning, scope.aliases)
    kind, call = kind_and_call(chain)
    selector = selector_of(binder, kind, written(chain, call, may_alias=False).filter)
    scope.extend(Delete(chain.node.span, selector, chain.limit(binder)))
