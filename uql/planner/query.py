"""Plans a query clause by clause, with its unions and its `call` bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from uql.planner import patterns, projections, searches, writes
from uql.planner.algorithms import plan_algorithm
from uql.planner.chains import COMMANDS, Chain, chain_of, links_of
from uql.planner.expressions import Binder, all_of
from uql.planner.passes import finish
from uql.planner.patterns import SearchClause
from uql.planner.returns import plan_return
from uql.planner.scope import Planning, Scope
from uql.planner.steps import Block, Compute, Distinct, Filter, Imports, Item, Product, Search, Step, Subquery, Union
from uql.planner.syntax import unprojected
from uql.values import operators
from uql.values.terms import UNKNOWN, Apply, Holds, Slot, Term
from uql_grammar import ast

_SEARCHES: dict[str, Callable[[SearchClause, Chain], None]] = {
    "find": patterns.plan_find,
    "n": patterns.plan_template,
    "subgraph": patterns.plan_subgraph,
    "ab": searches.plan_paths,
    "autonet": searches.plan_paths,
    "khop": searches.plan_khop,
    "spread": searches.plan_spread,
}
_WRITES: dict[str, Callable[[Scope, Chain, ast.Word | None], None]] = {
    "insert": writes.plan_insert,
    "upsert": writes.plan_insert,
    "update": writes.plan_update,
    "delete": writes.plan_delete,
}
Returned = list[tuple[Item, Holds]]


def plan_query(planning: Planning, query: ast.Query, outer: Mapping[str, Slot] | None = None) -> tuple[Block, Returned]:
    """Plan a statement's query or, given the `outer` aliases, the body of a `call`."""
    block = Block()
    returned: Returned = []
    for side in query.sides:
        scope = Scope(planning, block)
        if outer is not None:
            _import(scope, side, outer)
        items = plan_clauses(scope, side.clauses, one_table=outer is not None or len(query.sides) > 1)
        if len(query.sides) > 1 and not items:
            raise planning.error(side, "Each side of a union needs a return.")
        returned = items if side is query.sides[0] else _unite(scope, side, returned, items)
    block.items += [item for item, _ in returned]
    finish(block)
    return block, returned


def plan_clauses(scope: Scope, clauses: tuple[ast.Node, ...], *, one_table: bool = False) -> Returned:
    pending: list[ast.Node] | None = None  # the parts of a `where` that the search before it left
    for index, clause in enumerate(clauses):
        if isinstance(clause, ast.Return):
            return plan_return(scope, clause, clauses[index + 1 :], one_table=one_table)
        if not isinstance(clause, ast.With) and not (isinstance(clause, ast.Cut) and clause.keyword == "batch"):
            projections.finish_grouping(scope)
        if isinstance(clause, ast.ChainClause):
            pending = _parts_of_where(clauses[index + 1]) if index + 1 < len(clauses) else []
            _plan_chain(scope, clause, pending, stands_alone=len(clauses) == 1 and not one_table)
            continue
        if isinstance(clause, ast.Where):
            _plan_where(scope, clause, _parts_of_where(clause) if pending is None else pending)
        else:
            _OTHER_CLAUSES[type(clause)](scope, clause)
        pending = None
    projections.finish_grouping(scope)
    return []


def _plan_chain(scope: Scope, clause: ast.ChainClause, pending: list[ast.Node], *, stands_alone: bool) -> None:
    planning = scope.planning
    chain = chain_of(planning, clause.chain)
    verb = chain.head.name
    if verb in COMMANDS:
        raise planning.error(clause, f'{verb}() is a statement of its own, with no alias. Put ";" between statements.')
    if verb == "algo":
        plan_algorithm(scope, chain, clause, stands_alone=stands_alone)
        return
    if len(clause.aliases) > 1:
        raise planning.error(clause.aliases[1], f'{verb}() takes one alias, so "{clause.aliases[1].text}" is too many.')
    alias = next(iter(clause.aliases), None)
    if verb in _WRITES:
        if clause.optional:
            raise planning.error(clause, f"optional works on searches, not on {verb}().")
        _WRITES[verb](scope, chain, alias)
        return
    search = SearchClause(scope, alias, [] if clause.optional else pending)
    _SEARCHES[verb](search, chain)
    _add_search(scope, Search(clause.span, tuple(search.stages), tuple(search.defines), clause.optional))


def _add_search(scope: Scope, step: Search, also: Iterable[Step] = ()) -> None:
    step.ordered = scope.extend(step, step.defines, also) in scope.planning.ordered


def _is_template(node: ast.Node) -> bool:
    return any(link.call.name == "n" for link in links_of(node)[:1])


def _parts_of_where(clause: ast.Node) -> list[ast.Node]:
    if not isinstance(clause, ast.Where) or _is_template(clause.test):
        return []
    test = clause.test
    return list(test.operands) if isinstance(test, ast.Logical) and test.operator == "&&" else [test]


def _plan_where(scope: Scope, clause: ast.Where, parts: list[ast.Node]) -> None:
    if _is_template(clause.test):
        search = SearchClause(replace(scope, aliases=dict(scope.aliases)), None)
        patterns.plan_template(search, chain_of(scope.planning, clause.test))
        search.stages[0].limit = 0 if search.stages[0].limit == 0 else 1
        step: Search | Filter = Search(clause.span, tuple(search.stages), (), ordered=True)
    elif parts:
        binder = Binder(scope.planning, scope.aliases)
        tests = [binder.bind(part) for part in parts]
        for test in tests:
            _join_on(scope, test)
        step = Filter(clause.span, all_of(tests))
    else:
        return
    # A condition that reads no alias is about the rows at hand.
    scope.extend(step, also=[scope.current] if scope.current and not scope.streams(step.reads()) else [])


def _join_on(scope: Scope, test: Term) -> None:
    """Where a test equates values of two streams, merge them by those values."""
    if isinstance(test, Apply) and test.operation is operators.BINARY["=="]:
        streams = scope.streams(test.slots)
        keys = {scope.streams(key.slots): key for key in test.arguments}
        if len(streams) == 2 and keys.keys() == {streams[:1], streams[1:]}:
            scope.extend(Product(test.span, (keys[streams[:1]], keys[streams[1:]]), inputs=streams))


def _import(scope: Scope, side: ast.Side, outer: Mapping[str, Slot]) -> None:
    opening = side.clauses[0]
    names = (
        {node.text for node in opening.walk() if isinstance(node, ast.Name)} if isinstance(opening, ast.With) else outer
    )
    scope.aliases = {name: slot for name, slot in outer.items() if name in names}
    step = scope.append(Imports(side.span, tuple(slot.name for slot in scope.aliases.values())))
    scope.carriers = {slot.name: step for slot in scope.aliases.values()}


def _plan_call(scope: Scope, clause: ast.Subquery) -> None:
    planning = scope.planning
    body, returned = plan_query(planning, clause.body, scope.aliases)
    outer = {slot.name for slot in scope.aliases.values()}
    imports = frozenset(slot for step in body.steps for slot in step.reads() if slot in outer)
    last = next((each for each in clause.body.sides[0].clauses if isinstance(each, ast.Return)), None)
    defines = []
    for node, (item, holds) in zip(last.items if last else (), returned, strict=True):
        if node.alias is None and not isinstance(unprojected(node.value), ast.Name):
            raise planning.error(node, f'An item that call returns needs a name: write "{item.name} as ...".')
        if node.alias is None and item.name in scope.aliases and scope.aliases[item.name].name in imports:
            continue
        scope.name(node.alias or ast.Word(node.span, item.name), Slot(node.span, item.slot, holds=holds))
        defines.append(item.slot)
    step = Search(clause.span, (Subquery(clause.span, body, imports),), tuple(defines), clause.optional)
    imports_all = not all(isinstance(side.clauses[0], ast.With) for side in clause.body.sides)
    _add_search(scope, step, scope.streams(outer if imports_all else ()))
    if body.items and body.items[0].step in planning.ordered and scope.current:
        planning.ordered.add(scope.current)


def _unite(scope: Scope, side: ast.Side, left: Returned, right: Returned) -> Returned:
    theirs = {item.name: (item, holds) for item, holds in right}
    if odd := sorted(theirs.keys() ^ {item.name for item, _ in left}):
        raise scope.planning.error(side, f'Both sides of a union must return the same names; one lacks "{odd[0]}".')
    columns = tuple((item.slot, Slot(side.span, theirs[item.name][0].slot)) for item, _ in left)
    renamed = scope.append(Compute(side.span, columns), right[0][0].step)
    step: Union | Distinct = scope.append(Union(side.span, inputs=(left[0][0].step, renamed)))
    if not side.keeps_duplicates:
        step = scope.append(Distinct(side.span, tuple(Slot(side.span, item.slot) for item, _ in left)), step)
    united = []
    for item, holds in left:
        other, other_holds = theirs[item.name]
        item = item._replace(step=step, carried=item.carried | other.carried, site=None)
        united.append((item, holds if holds == other_holds else UNKNOWN))
    return united


_OTHER_CLAUSES: dict[type, Callable[[Scope, Any], None]] = {
    ast.With: projections.plan_with,
    ast.GroupBy: projections.plan_group_by,
    ast.Uncollect: projections.plan_uncollect,
    ast.OrderBy: projections.plan_order_by,
    ast.Cut: projections.plan_cut,
    ast.Subquery: _plan_call,
}
