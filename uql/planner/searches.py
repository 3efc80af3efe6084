"""Plans `ab`, `autonet`, `khop` and `spread`."""

from __future__ import annotations

from msgspec.structs import replace

from uql.planner.chains import Chain
from uql.planner.filters import bound_to, selector_of
from uql.planner.holdings import NODE, PATH
from uql.planner.patterns import SearchClause, hops_of, leg_of, lengths, written
from uql.planner.stages import NO_LIMIT, Check, Hops, Leg, Spread, Stop, Walk
from uql.values import operators
from uql.values.terms import Apply, Term
from uql_engine.graph.topology import Direction
from uql_grammar import ast

_DIRECTIONS: dict[str, Direction] = {"right": "out", "left": "in"}


def plan_paths(clause: SearchClause, chain: Chain) -> None:
    """`ab` and `autonet`"""
    span, is_single = chain.node.span, chain.head.name == "ab"
    source_call = chain.need("src")
    target_call = chain.need("dest") if is_single else chain.get("dest")
    limit, shortest = chain.limit(clause.binder), chain.get("shortest")
    clause.pending = []
    source = clause.scan(source_call, written(chain, source_call), "src" if is_single else None)
    target = written(chain, target_call) if target_call else written(chain, source_call)._replace(alias=None)
    by_pair = is_single or limit != NO_LIMIT or target_call is None or bool(shortest and shortest.arguments)
    if by_pair:
        found = clause.scan(target_call or source_call, target, "dest" if is_single else None)
        end = Stop(bound_to(found))
        if target_call is None:
            clause.stages.append(Check(span, Apply(span, operators.BINARY["<"], (source, found))))
    else:
        end = Stop(clause.selector("node", target), clause.slot_for(target.alias, span, NODE))
    leg = _leg(clause, chain)
    if shortest:
        depth = chain.required(chain.need("depth"))
        if isinstance(depth, ast.Range) and leg.least != 1:
            raise chain.planning.error(depth, "shortest() needs depth(N) or depth(:N).")
        leg = replace(leg, least=1, shortest=True)
    path = clause.slot_for(clause.alias, span, PATH)
    walk = Walk(span, (Stop(bound_to(source)), end), (leg,), path, limit=limit)
    walk.circles = "none" if shortest else "closed" if chain.flag("no_circle") else "any"
    clause.stages.append(walk)


def plan_khop(clause: SearchClause, chain: Chain) -> None:
    limit, clause.pending = chain.limit(clause.binder), []
    if len(chain.links) > 1 and chain.links[1].call.name == "n":
        first = chain.links[1].call
        start = clause.scan(first, written(chain, first))
        hops = hops_of(chain, chain.links[1:])
        legs = tuple(leg_of(clause, chain, hop, has_previous=False) for hop in hops)
        ends = tuple(clause.selector("node", written(chain, hop.node, may_alias=False)) for hop in hops)
        if not legs or any(leg.shortest for leg in legs):
            raise chain.planning.error(chain.node, "A khop() template needs an edge step, and cannot have [*:N].")
    else:
        for call in chain.all("n", "e", "re", "le", "nf")[:1]:
            raise chain.planning.error(call, f"khop() takes src() and depth(), or a template, not {call.name}() here.")
        start = clause.scan(chain.need("src"), written(chain, chain.need("src")), "src")
        legs = (_leg(clause, chain),)
        ends = (legs[0].inner,)
    slot = clause.define(clause.alias, chain.node.span, NODE)
    clause.stages.append(Hops(chain.node.span, start, legs, ends, slot.name, limit=limit))


def plan_spread(clause: SearchClause, chain: Chain) -> None:
    limit, clause.pending = chain.limit(clause.binder), []
    start = clause.scan(chain.need("src"), written(chain, chain.need("src")), "src")
    leg = _leg(clause, chain)
    slot = clause.define(clause.alias, chain.node.span, PATH)
    clause.stages.append(Spread(chain.node.span, start, leg, slot.name, limit=limit))


def _leg(clause: SearchClause, chain: Chain) -> Leg:
    binder, depth = clause.binder, chain.required(chain.need("depth"))
    if isinstance(depth, ast.Range) and depth.shortest:
        raise chain.planning.error(depth, "depth() takes N, :N or M:N. For the shortest paths, add .shortest().")
    least, most = lengths(binder, depth, "depth()")
    demands: list[Term] = []
    cost = None
    for call in chain.all("path_ascend", "path_descend", "shortest"):
        if call.name == "shortest" and not call.arguments:
            continue
        node, name = _edge_property(chain, call)
        edge_binder = replace(binder, this="edge", has_previous=True)
        demands += edge_binder.conjuncts(ast.Unary(call.span, "is not null", node))
        if call.name == "shortest":
            cost = edge_binder.bind(node)
        else:
            before = ast.Member(call.span, ast.Name(call.span, "prev_e"), name)
            demands += edge_binder.conjuncts(
                ast.Binary(call.span, ">" if call.name == "path_ascend" else "<", node, before)
            )
    edges = selector_of(binder, "edge", written(chain, chain.get("edge_filter"), may_alias=False).filter, demands)
    nodes = clause.selector("node", written(chain, chain.get("node_filter"), may_alias=False))
    return Leg(edges, nodes, _direction(clause, chain), least, most, cost=cost)


def _edge_property(chain: Chain, call: ast.Call) -> tuple[ast.Node, ast.Word]:
    node = chain.required(call)
    if isinstance(node, ast.Name):
        node = ast.Member(node.span, ast.Schema(node.span, None), ast.Word(node.span, node.text))
    if not (isinstance(node, ast.Member) and isinstance(node.target, ast.Schema) and node.name):
        raise chain.planning.error(node, f"{call.name}() takes an edge property, as in @road.km.")
    return node, node.name


def _direction(clause: SearchClause, chain: Chain) -> Direction:
    call = chain.get("direction")
    if call is None:
        return "both"
    node = chain.required(call)
    word = str(node.text if isinstance(node, ast.Name) else clause.binder.constant(node))
    if word.lower() not in _DIRECTIONS:
        raise chain.planning.error(node, f'direction() takes right or left, not "{word}".')
    return _DIRECTIONS[word.lower()]
