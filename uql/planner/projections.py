"""Plans the clauses that shape a stream: `with`, `uncollect`, `group by`, `order by`, `skip` and `limit`."""

from __future__ import annotations

from uql.planner.expressions import Binder
from uql.planner.scope import Scope
from uql.planner.stages import NO_LIMIT, slots_in
from uql.planner.steps import Aggregate, Compute, Cut, Distinct, Measure, Sort, Uncollect
from uql.planner.syntax import without_dedup
from uql.values.terms import UNKNOWN, Slot, Term
from uql_grammar import ast


def plan_with(scope: Scope, clause: ast.With) -> None:
    measures: list[Measure] = []
    binder = Binder(scope.planning, scope.aliases, measures=measures)
    values = [without_dedup(item.value) for item in clause.items]
    terms = [binder.bind(node) for node, _ in values]
    if measures or scope.grouping:
        step = Aggregate(clause.span, scope.grouping, tuple(measures))
        scope.extend(step, [measure.slot for measure in measures], scope.streams(slots_in(terms)))
        scope.grouping = ()
    slots = _compute(scope, clause, clause.items, terms)
    keys = tuple(slot for slot, (_, dedup) in zip(slots, values, strict=True) if dedup or clause.distinct)
    if keys:
        scope.extend(Distinct(clause.span, keys))


def plan_group_by(scope: Scope, clause: ast.GroupBy) -> None:
    binder = Binder(scope.planning, scope.aliases)
    scope.grouping = tuple(_compute(scope, clause, clause.items, [binder.bind(item.value) for item in clause.items]))


def finish_grouping(scope: Scope) -> None:
    """A `group by` that no `with` or `return` follows just keeps a row per key."""
    if scope.grouping:
        scope.extend(Aggregate(scope.grouping[0].span, scope.grouping, ()))
        scope.grouping = ()


def _compute(scope: Scope, clause: ast.Node, items: tuple[ast.Item, ...], terms: list[Term]) -> list[Slot]:
    slots = [scope.define(item.alias, item.value.span, term.holds) for item, term in zip(items, terms, strict=True)]
    columns = tuple((slot.name, term) for slot, term in zip(slots, terms, strict=True))
    scope.extend(Compute(clause.span, columns), [slot.name for slot in slots])
    return slots


def plan_uncollect(scope: Scope, clause: ast.Uncollect) -> None:
    binder = Binder(scope.planning, scope.aliases)
    terms = [binder.bind(item.value) for item in clause.items]
    lists = []
    for item, term in zip(clause.items, terms, strict=True):
        if item.alias is None:
            raise scope.planning.error(item, 'uncollect needs "as" and a name for the members.')
        lists.append((scope.define(item.alias, item.span, term.holds.member or UNKNOWN).name, term))
    scope.extend(Uncollect(clause.span, tuple(lists)), [slot for slot, _ in lists])


def plan_order_by(scope: Scope, clause: ast.OrderBy) -> None:
    binder = Binder(scope.planning, scope.aliases)
    keys = tuple(binder.bind(key.value) for key in clause.keys)
    if slots_in(keys):
        scope.extend(Sort(clause.span, keys, tuple(key.descending for key in clause.keys)))


def plan_cut(scope: Scope, clause: ast.Cut) -> None:
    if scope.current is None:
        raise scope.planning.error(clause, f"{clause.keyword} needs a clause before it.")
    if step := cut_of(scope, clause):
        scope.extend(step, also=[scope.current])


def cut_of(scope: Scope, clause: ast.Cut) -> Cut | None:
    """Return the step for `skip` or `limit`, or None where it changes nothing."""
    least = {"skip": 0, "limit": NO_LIMIT, "batch": 1}[clause.keyword]
    count = Binder(scope.planning, scope.aliases).count(clause.count, clause.keyword, least)
    if clause.keyword == "batch" or count == least:
        return None
    return Cut(clause.span, skip=count) if clause.keyword == "skip" else Cut(clause.span, limit=count)
