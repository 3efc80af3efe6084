"""Turns a filter into a selector, with the parts that an index or a hash join can answer picked out."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from uql.planner.expressions import Binder, all_of
from uql.planner.stages import PREVIOUS, Anchor, Selector
from uql.values import operators
from uql.values.terms import THIS, Apply, Logical, Slot, Term
from uql_engine.graph.schema import SYSTEM_PROPERTIES, Kind
from uql_grammar import ast

ITSELF = "this"  # the key of an anchor that names elements, or their `_uuid`s


def selector_of(binder: Binder, kind: Kind, node: ast.Node | None, also: Sequence[Term] = ()) -> Selector:
    """`also` are further conditions, already bound, that the element must pass."""
    anchor, conjuncts = None, list(also)
    if isinstance(node, ast.Condition):
        conjuncts[:0] = replace(binder, this=kind).conjuncts(node.test)
    elif isinstance(node, ast.Object) and node.entries:
        raise binder.planning.error(node, f"A filter is a condition, such as {{{node.entries[0].key.text} == ...}}.")
    elif isinstance(node, ast.Schema):
        conjuncts.insert(0, replace(binder, this=kind).bind(node))
    elif node is not None and not isinstance(node, ast.Object):
        anchor = Anchor(ITSELF, binder.bind(node), "either", node.span)
    own: list[Term] = []
    rest: list[Term] = []
    for term in conjuncts:
        if anchor is None and (anchor := _anchor(term, kind, guarded=bool(own or rest))):
            continue
        (own if term.slots <= {THIS} and not (rest and term.can_fail) else rest).append(term)
    join = None if anchor else next(filter(None, map(_join, rest)), None)
    return Selector(kind, anchor, all_of(own) if own else None, all_of(rest) if rest else None, join)


def bound_to(slot: Slot) -> Selector:
    """Select just the node in a slot."""
    return Selector("node", Anchor(ITSELF, slot, "either", slot.span))


def _sides(term: Term, symbol: str) -> list[tuple[Term, Term]]:
    """List the ways to read a comparison as something of the element against something that does not read it."""
    if not isinstance(term, Apply) or term.operation is not operators.BINARY[symbol]:
        return []
    left, right = term.arguments
    ways = [(left, right), (right, left)] if symbol == "==" else [(left, right)]
    return [(ours, other) for ours, other in ways if ours.slots == {THIS} and not other.slots & {THIS, *PREVIOUS}]


def _anchor(term: Term, kind: Kind, *, guarded: bool) -> Anchor | None:
    if isinstance(term, Logical) and term.decisive:  # `_id == a || _id == b` is `_id in [a, b]`
        options = [_anchor(operand, kind, guarded=True) for operand in term.operands]
        found = [option for option in options if option and option.form == "one"]
        if len(found) < len(options) or len({option.key for option in found}) > 1:
            return None
        values = Apply(term.span, operators.MAKE_LIST, tuple(option.value for option in found))
        return Anchor(found[0].key, values, "list", term.span)
    for symbol in ("==", "in"):
        for ours, other in _sides(term, symbol):
            is_property = isinstance(ours, Apply) and len(ours.arguments) == 1 and isinstance(ours.arguments[0], Slot)
            key = ours.operation.name[1:] if isinstance(ours, Apply) and is_property else None
            holds = other.holds if symbol == "==" else other.holds.member
            if isinstance(ours, Slot) and holds == ours.holds:
                key = ITSELF
            if key in (ITSELF, *SYSTEM_PROPERTIES[kind]) and key and not (guarded and other.can_fail):
                return Anchor(key, other, "one" if symbol == "==" else "list", term.span)
    return None


def _join(term: Term) -> tuple[Term, Term] | None:
    return next((pair for pair in _sides(term, "==") if pair[1].slots), None)
