"""Plans `return`, and the `order by`, `skip` and `limit` after it.

Items that read the same streams form one table. Tables are made side by side, so independent items keep their lengths.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from uql.planner.expressions import Binder
from uql.planner.projections import cut_of
from uql.planner.scope import Scope
from uql.planner.stages import slots_in
from uql.planner.steps import Aggregate, Compute, Distinct, Item, Measure, Sort, Step
from uql.planner.syntax import unprojected, without_dedup
from uql.values.presenting import Carried, Names
from uql.values.terms import Holds, Slot, Term
from uql_engine.errors import unknown_name
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind, check_name
from uql_grammar import ast


class _Column(Struct):
    """An item or a sort key, with the aggregates in it and the streams that it reads."""

    term: Term
    measures: list[Measure]
    streams: frozenset[Step]
    slot: Slot
    dedup: bool = False


class _Table(Struct):
    streams: frozenset[Step]
    columns: list[_Column] = field(default_factory=list)


def plan_return(
    scope: Scope, clause: ast.Return, after: Sequence[ast.Node], *, one_table: bool
) -> list[tuple[Item, Holds]]:
    """With `one_table`, as in a union or a `call`, all items range over the product of their streams."""
    planning = scope.planning
    item_streams: dict[str, frozenset[Step]] = {}

    def column(binder: Binder, node: ast.Node, *, dedup: bool = False) -> _Column:
        measures: list[Measure] = []
        term = replace(binder, measures=measures).bind(node)
        slots = slots_in([term, measures])
        streams = frozenset(scope.streams(slots)).union(*(item_streams.get(slot, ()) for slot in slots))
        if measures and not streams:
            streams = frozenset(scope.streams(slots_in(scope.grouping)))
        return _Column(term, measures, streams, planning.slot(node.span, term.holds), dedup)

    binder = Binder(planning, scope.aliases)
    values = [without_dedup(unprojected(item.value)) for item in clause.items]
    columns = [column(binder, unprojected(node), dedup=dedup) for node, dedup in values]
    tables: dict[object, _Table] = {}
    for each in columns:
        table = tables.setdefault(None if one_table else each.slot if each.dedup else each.streams, _Table(frozenset()))
        table.streams |= each.streams
        table.columns.append(each)
        item_streams[each.slot.name] = each.streams

    named = {item.alias.text: each.slot for item, each in zip(clause.items, columns, strict=True) if item.alias}
    repeated = {unprojected(item.value): each.slot for item, each in zip(clause.items, columns, strict=True)}
    repeated = {node: slot for node, slot in repeated.items() if not isinstance(node, ast.Name | ast.Literal)}
    key_binder = Binder(planning, {**scope.aliases, **named}, repeated=repeated)
    keys = {
        key: column(key_binder, key.value) for later in after if isinstance(later, ast.OrderBy) for key in later.keys
    }
    for key, each in keys.items():
        if each.measures and not scope.grouping:
            raise planning.error(key, "Without group by, an aggregate in order by must be one of the returned items.")
        if not any(_can_sort(table, each, item_streams) for table in tables.values()):
            raise planning.error(key, f"No returned item lines up with {planning.source.quote(key.value.span)}.")

    steps: dict[str, Step] = {}
    for table in tables.values():
        usable = {key: each for key, each in keys.items() if _can_sort(table, each, item_streams)}
        step = _plan_table(scope, clause, table, after, usable)
        steps |= {each.slot.name: step for each in table.columns}
    items: dict[str, tuple[Item, Holds]] = {}
    for item, each in zip(clause.items, columns, strict=True):
        name = _name_of(scope, item)
        if name in items:
            raise planning.error(item, f'Two items are named "{name}". Give one another name with "as".')
        site = planning.sites.get(each.term.name) if isinstance(each.term, Slot) else None
        carried = _carried(scope, item.value, each.term.holds)
        items[name] = Item(name, each.slot.name, steps[each.slot.name], carried, site), each.term.holds
    return list(items.values())


def _can_sort(table: _Table, key: _Column, item_streams: dict[str, frozenset[Step]]) -> bool:
    items_read = key.term.slots & item_streams.keys()
    return key.streams <= table.streams and items_read <= {column.slot.name for column in table.columns}


def _plan_table(
    scope: Scope, clause: ast.Return, table: _Table, after: Sequence[ast.Node], keys: dict[ast.SortKey, _Column]
) -> Step:
    inputs = tuple(sorted(table.streams, key=scope.block.steps.index))
    measures = tuple(measure for each in (*table.columns, *keys.values()) for measure in each.measures)
    grouping = scope.grouping if set(scope.streams(slots_in(scope.grouping))) <= table.streams else ()
    if measures or grouping:
        inputs = (scope.append(Aggregate(clause.span, grouping, measures), *inputs),)
    step: Step = scope.append(Compute(clause.span, tuple((c.slot.name, c.term) for c in table.columns)), *inputs)
    if distinct := tuple(each.slot for each in table.columns if each.dedup or clause.distinct):
        step = scope.append(Distinct(clause.span, distinct), step)
    for later in after:
        if isinstance(later, ast.OrderBy):
            if used := [key for key in later.keys if key in keys]:
                sort = Sort(later.span, tuple(keys[key].term for key in used), tuple(key.descending for key in used))
                step = scope.append(sort, step)
        elif not isinstance(later, ast.Cut):
            raise scope.planning.error(later, 'Only order by, skip and limit can follow return. Is a ";" missing?')
        elif cut := cut_of(scope, later):
            step = scope.append(cut, step)
    return step


def _name_of(scope: Scope, item: ast.Item) -> str:
    bare = unprojected(item.value)
    if item.alias is not None:
        with scope.planning.source.blame(item.alias.span):
            check_name(item.alias.text, "alias")
        return item.alias.text
    text = scope.planning.source.text(bare.span)
    return bare.text if isinstance(bare, ast.Name) and text.startswith("`") else text


def _carried(scope: Scope, node: ast.Node, holds: Holds) -> Carried:
    if isinstance(node, ast.Call) and node.name == "table":
        text = scope.planning.source.text
        return Carried(by_key={text(unprojected(a).span): _carried(scope, a, Holds()) for a in node.arguments})
    if isinstance(node, ast.Call) and node.name in ("collect", "dedup"):
        return _carried(scope, node.arguments[0], holds)
    if not isinstance(node, ast.Projection):
        return Carried()
    kind = (holds.member or holds).kind
    if not isinstance(node.target, ast.Projection):
        names = _names(scope, node, ("node",) if kind == "node" else ("edge",) if kind == "edge" else ("node", "edge"))
        return Carried(names, names)
    if isinstance(node.target.target, ast.Projection):
        raise scope.planning.error(node, "An item takes at most two projections: for nodes, then for edges.")
    return Carried(_names(scope, node.target, ("node",)), _names(scope, node, ("edge",)))


def _names(scope: Scope, node: ast.Projection, kinds: tuple[Kind, ...]) -> Names:
    if node.names is None:
        return None
    schemas = (schema for kind in kinds for schema in scope.planning.graph.elements(kind).schemas.values())
    known = [*(name for kind in kinds for name in SYSTEM_PROPERTIES[kind]), *(p for s in schemas for p in s.properties)]
    for word in node.names:
        if word.text not in known:
            raise scope.planning.error(word, unknown_name(f"{' or '.join(kinds)} property", word.text, known))
    return tuple(word.text for word in node.names)
