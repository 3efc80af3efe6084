"""Plans `find` and path templates."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from uql.planner.chains import Chain, Link, chain_of
from uql.planner.expressions import Binder
from uql.planner.filters import selector_of
from uql.planner.holdings import EDGE, ELEMENT, NODE, PATH
from uql.planner.scope import Scope
from uql.planner.stages import NO_LIMIT, Leg, Scan, Selector, Stage, Stop, Walk
from uql.values.terms import Holds, Slot, Term
from uql_engine.graph.schema import Kind
from uql_engine.graph.topology import Direction
from uql_grammar import ast

_DIRECTIONS: dict[str, Direction] = {"e": "both", "re": "out", "le": "in"}


class Written(NamedTuple):
    """The argument of `n`, `e`, `src` or `dest`."""

    filter: ast.Node | None
    alias: ast.Word | None


class Hop(NamedTuple):
    """An edge step of a template, with its `nf`, its length, and the node after it."""

    edge: ast.Call
    inner: ast.Call | None
    length: ast.Node | None
    node: ast.Call


class SearchClause(Struct):
    """Gathers the stages of one clause. `pending` are the parts of the next `where`; a search takes what it can."""

    scope: Scope
    alias: ast.Word | None
    pending: list[ast.Node] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)

    @property
    def binder(self) -> Binder:
        return Binder(self.scope.planning, self.scope.aliases)

    def define(self, alias: ast.Word | None, span: ast.Span, holds: Holds) -> Slot:
        slot = self.scope.define(alias, span, holds)
        self.defines.append(slot.name)
        return slot

    def slot_for(self, alias: ast.Word | None, span: ast.Span, holds: Holds) -> str | None:
        """What has no alias needs no slot."""
        return None if alias is None else self.define(alias, span, holds).name

    def selector(self, kind: Kind, written: Written, *, has_previous: bool = False) -> Selector:
        binder = replace(self.binder, has_previous=has_previous)
        return selector_of(binder, kind, written.filter, self._pushed(kind, written.alias))

    def scan(self, call: ast.Call, written: Written, only_one: str | None = None) -> Slot:
        """Add a stage that binds a node."""
        selector = self.selector("node", written)
        slot = self.define(written.alias, call.span, NODE)
        self.stages.append(Scan(call.span, selector, slot.name, only_one))
        return slot

    def _pushed(self, kind: Kind, alias: ast.Word | None) -> list[Term]:
        """Take the parts of the next `where` that can join this element's filter."""
        if alias is None or alias.text in self.scope.aliases:
            return []
        outer = {name for name, slot in self.scope.aliases.items() if slot.name not in self.defines}
        pushed = []
        for part in list(self.pending):
            nodes = list(part.walk())
            names = {node.text for node in nodes if isinstance(node, ast.Name)}
            if names - outer == {alias.text} and not any(isinstance(node, ast.Schema) for node in nodes):
                term = replace(self.binder, this=kind, this_alias=alias.text).bind(part)
                if not term.can_fail:
                    pushed.append(term)
                    self.pending.remove(part)
        return pushed


def written(chain: Chain, call: ast.Call | None, *, may_alias: bool = True) -> Written:
    argument = chain.argument(call)
    if not isinstance(argument, ast.Aliased):
        return Written(argument, None)
    if not may_alias and call is not None:
        raise chain.planning.error(
            argument.alias, f'{call.name}() cannot define the alias "{argument.alias.text}" here.'
        )
    return Written(argument.value, argument.alias)


def kind_and_call(chain: Chain) -> tuple[Kind, ast.Call]:
    call = chain.need("nodes", "edges")
    return "node" if call.name == "nodes" else "edge", call


def plan_find(clause: SearchClause, chain: Chain) -> None:
    kind, call = kind_and_call(chain)
    alias, limit = clause.alias or ast.Word(call.span, call.name), chain.limit(clause.binder)
    if limit != NO_LIMIT:
        clause.pending = []
    selector = clause.selector(kind, Written(written(chain, call, may_alias=False).filter, alias))
    slot = clause.define(alias, call.span, ELEMENT[kind])
    clause.stages.append(Scan(chain.node.span, selector, slot.name, limit=limit))


def plan_template(clause: SearchClause, chain: Chain) -> None:
    limit = chain.limit(clause.binder)
    if limit != NO_LIMIT:
        clause.pending = []

    def stop(call: ast.Call) -> Stop:
        given = written(chain, call)
        selector = clause.selector("node", given, has_previous=True)
        return Stop(selector, clause.slot_for(given.alias, call.span, NODE))

    hops = hops_of(chain, chain.links)
    stops, legs = [stop(chain.head)], []
    for hop in hops:
        leg = leg_of(clause, chain, hop, has_previous=True)
        if leg.shortest and hop is not hops[-1]:
            raise chain.planning.error(hop.edge, "[*:N] works only on the last edge step.")
        if leg.least == leg.most == 2:  # as two single steps, the paths can be counted at their middle node
            leg = replace(leg, least=1, most=1)
            legs.append(leg)
            stops.append(Stop(leg.inner))
        legs.append(leg)
        stops.append(stop(hop.node))
    path = clause.slot_for(clause.alias, chain.node.span, PATH)
    walk = Walk(chain.node.span, tuple(stops), tuple(legs), path, limit=limit)
    if chain.flag("no_circle"):
        walk.circles = "dropped" if legs and legs[-1].shortest else "none"
    clause.stages.append(walk)


def plan_subgraph(clause: SearchClause, chain: Chain) -> None:
    if clause.alias:
        raise chain.planning.error(clause.alias, "subgraph() has no alias of its own: name its nodes and edges.")
    templates = chain.required(chain.head)
    for node in templates.members if isinstance(templates, ast.List) and templates.members else (templates,):
        template = chain_of(chain.planning, node)
        if template.head.name != "n":
            raise chain.planning.error(node, "subgraph() takes a list of path templates.")
        plan_template(clause, template)


def hops_of(chain: Chain, links: tuple[Link, ...]) -> list[Hop]:
    """Read the steps after a template's first node."""
    steps = [link for link in links[1:] if link.call.name not in ("limit", "no_circle")][::-1]
    hops = []
    while steps:
        edge = steps.pop()
        inner = steps.pop() if steps and steps[-1].call.name == "nf" else None
        if edge.call.name not in _DIRECTIONS:
            raise chain.planning.error(edge.call, f"After n() comes e(), re() or le(), not {edge.call.name}().")
        if not steps or steps[-1].call.name != "n":
            raise chain.planning.error(edge.call, f"{edge.call.name}() must be followed by n().")
        if inner and (inner.length is None) == (edge.length is None):
            raise chain.planning.error(inner.call, "nf() needs one length, as in e().nf(F)[:3].")
        hops.append(Hop(edge.call, inner and inner.call, edge.length or (inner and inner.length), steps.pop().call))
    return hops


def leg_of(clause: SearchClause, chain: Chain, hop: Hop, *, has_previous: bool) -> Leg:
    given = written(chain, hop.edge, may_alias=has_previous and hop.length is None)
    selector = clause.selector("edge", given, has_previous=has_previous)
    inner = clause.selector("node", written(chain, hop.inner, may_alias=False), has_previous=has_previous)
    least, most = (1, 1) if hop.length is None else lengths(clause.binder, hop.length, "A step's length")
    shortest = isinstance(hop.length, ast.Range) and hop.length.shortest
    slot = clause.slot_for(given.alias, hop.edge.span, EDGE)
    return Leg(selector, inner, _DIRECTIONS[hop.edge.name], least, most, slot, shortest)


def lengths(binder: Binder, node: ast.Node, what: str) -> tuple[int, int]:
    """Read `N`, `:N` or `M:N`."""
    if not isinstance(node, ast.Range):
        return (exact := binder.count(node, what)), exact
    if node.high is None:
        raise binder.planning.error(node, f"{what} needs an upper end, as in 1:5.")
    least = 1 if node.low is None else binder.count(node.low, what)
    return least, binder.count(node.high, what, least)
