"""Matches a path pattern: picks where to start, and how to take each leg."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from uql.executor.chunks import Found, Quota
from uql.executor.context import Context
from uql.executor.paths.cheapest import by_trying_each_length, least_cost
from uql.executor.paths.counting import count_around, count_last_edges, is_countable
from uql.executor.paths.expedition import Expedition, Guide
from uql.executor.paths.frontier import Frontier, Move
from uql.executor.paths.shortest import fewest_edges
from uql.executor.paths.wave import ANY_EDGE, ANY_NODE, Beacon, Gate
from uql.executor.reads.selection import Pairs, Tester, all_matches, distinct_pairs, elements_column, matches
from uql.planner.stages import NO_LIMIT, PREVIOUS, Selector, Walk
from uql.planner.steps import TIMES
from uql.values.batch import ONE_ROW, Batch
from uql_engine import arrays
from uql_engine.graph.topology import REVERSE

_INDEXED, _JOINED = -2, -1  # costs below any count of nodes


def find_paths(walk: Walk, batch: Batch, context: Context, quota: Quota, wanted: frozenset[str]) -> Iterator[Found]:
    reads = walk.reads()
    if walk.stops[0].selector.slots & PREVIOUS:
        batch = batch.plus(dict.fromkeys(PREVIOUS, arrays.nulls(batch.size)))
    first, starts = _starts(walk, batch, context, quota)
    moves, start_slot = _moves(walk, first), walk.stops[first].slot
    for owners, nodes in starts:
        rows = batch.take(owners, reads - PREVIOUS)
        if start_slot in reads:
            rows = rows.plus({start_slot: elements_column("node", nodes)})
        frontier = Frontier(arrays.indices(0, len(nodes)), (nodes,)).binding(start_slot, nodes)
        for found in _explore(Expedition(walk, context, rows, owners, quota), frontier, moves):
            yield owners[found.groups], _columns(walk, found, wanted)


def _moves(walk: Walk, first: int) -> list[Move]:
    rightward = [Move(walk.legs[index], walk.stops[index + 1]) for index in range(first, len(walk.legs))]
    return rightward + [Move(walk.legs[index], walk.stops[index], leftward=True) for index in reversed(range(first))]


def _counts_at_middle(walk: Walk) -> bool:
    is_two_edges = len(walk.legs) == 2 and all(leg.least == leg.most == 1 for leg in walk.legs)
    return is_two_edges and all(is_countable(walk, move) for move in _moves(walk, 1))


def _starts(walk: Walk, batch: Batch, context: Context, quota: Quota) -> tuple[int, Iterator[Pairs]]:
    """Choose the stop that the fewest nodes can stand at, and list them."""
    stops, node_count = walk.stops, context.graph.nodes.size
    candidates = [0] if walk.is_one_way else range(len(stops))
    costs = {
        i: _INDEXED if stops[i].selector.anchor else _JOINED if stops[i].selector.join else node_count
        for i in candidates
    }
    if min(costs.values()) == node_count and any(stop.selector.own for stop in stops[1:]):
        masks = {index: Tester.of(stops[index].selector, context).mask() for index in candidates}
        costs |= {index: int(np.count_nonzero(mask)) for index, mask in masks.items() if mask is not None}
    first = min(costs, key=costs.__getitem__)
    is_broad = costs[first] > node_count // 4 and (first > 0 or stops[0].selector.own is None)
    if is_broad and not walk.is_one_way and _counts_at_middle(walk):
        return 1, matches(stops[1].selector, batch, context)
    last = len(stops) - 1
    if is_broad and last and last in candidates and is_countable(walk, _moves(walk, last)[-1]):
        first = first if is_countable(walk, _moves(walk, first)[-1]) else last
    for index in candidates[: len(walk.legs)] if costs[first] >= 0 else ():
        may_scan = is_broad and quota.limit == NO_LIMIT
        if (starts := _ends_of_edges(walk, index, batch, context, may_scan=may_scan)) is not None:
            return index, iter([starts])
    return first, matches(stops[first].selector, batch, context, Quota(0) if walk.legs else quota)


def _ends_of_edges(walk: Walk, index: int, batch: Batch, context: Context, *, may_scan: bool) -> Pairs | None:
    """List the nodes from which an edge passes a leg's filter, if an index or a scan shows those edges to be few."""
    selector = walk.legs[index].selector
    if not walk.legs[index].least or selector.slots & (PREVIOUS | walk.own_slots):
        return None
    if selector.anchor is None:
        mask = Tester.of(selector, context).mask() if may_scan and batch.size == 1 else None
        if mask is None or np.count_nonzero(mask) > context.graph.nodes.size // 4:
            return None
    rows, edges = all_matches(selector, batch, context)
    rows, nodes = distinct_pairs(np.tile(rows, 2), np.concatenate(context.graph.ends(edges)))
    kept = Tester.of(walk.stops[index].selector, context).passing(batch, rows, nodes)
    return (rows, nodes) if kept is None else (rows[kept], nodes[kept])


def _explore(expedition: Expedition, frontier: Frontier, moves: Sequence[Move]) -> Iterator[Frontier]:
    walk, context = expedition.walk, expedition.context
    if _counts_at_middle(walk) and moves[0].leftward != moves[1].leftward:
        yield count_around(context, frontier, moves)
    elif not moves or not moves[-1].leg.shortest:
        finisher = partial(count_last_edges, context) if moves and is_countable(walk, moves[-1]) else None
        yield from expedition.run(frontier, moves, _guide(expedition, moves), finisher)
    else:
        move, leg = moves[-1], moves[-1].leg
        for before in expedition.run(frontier, moves[:-1]):
            if (leg.selector.slots | leg.inner.slots | move.stop.selector.slots) & PREVIOUS:
                found = by_trying_each_length(expedition, before, move, _guide(expedition, [move]))
            else:
                found = (fewest_edges if leg.cost is None else least_cost)(expedition, before, move)
            yield from map(expedition.without_circles, found) if walk.circles == "dropped" else found


def _guide(expedition: Expedition, moves: Sequence[Move]) -> Guide | None:
    """Where few nodes can end the walk, keep it near enough to them."""
    length = sum(move.leg.most for move in moves)
    if length < 2 or len({move.leftward for move in moves}) > 1:
        return None
    context, batch, end = expedition.context, expedition.batch, moves[-1].stop.selector
    if end.anchor and end.anchor.value.slots and end.anchor.value.slots <= batch.columns.keys():
        rows, targets = batch, all_matches(Selector("node", end.anchor), batch, context)
    elif end.anchor and not end.anchor.value.slots:
        rows, targets = ONE_ROW, all_matches(Selector("node", end.anchor), ONE_ROW, context)
    elif length > 3 and (mask := Tester.of(end, context).mask()) is not None:
        rows, targets = ONE_ROW, (np.zeros(np.count_nonzero(mask), np.uint32), arrays.indices_of(mask))
    else:
        return None

    def usable(selector: Selector) -> Selector:
        fails = any(term and term.can_fail for term in (selector.own, selector.rest))
        if len(moves) == 1 and not fails and selector.slots <= rows.columns.keys():
            return selector
        return ANY_NODE if selector.kind == "node" else ANY_EDGE

    directions = {move.direction for move in moves}
    direction = REVERSE[directions.pop()] if len(directions) == 1 else "both"
    gate = Gate(context, rows, direction, usable(moves[0].leg.selector), usable(moves[0].leg.inner))
    beacon = Beacon(gate, *targets, rows.size)
    return lambda frontier, arcs, remaining: beacon.within(frontier.groups[arcs.origins], arcs.nodes, remaining)


def _columns(walk: Walk, found: Frontier, wanted: frozenset[str]) -> dict[str, pl.Series]:
    columns, edge_slots = {}, {leg.slot for leg in walk.legs}
    for slot in wanted & {*walk.own_slots, walk.path_slot}:
        if walk.counted is not None and slot in walk.counted:
            columns[slot] = pl.Series([True]).new_from_index(0, len(found))
        elif slot == walk.path_slot:
            columns[slot] = found.as_paths()
        else:
            columns[slot] = elements_column("edge" if slot in edge_slots else "node", found.bound[slot])
    if walk.counted is not None:
        columns[TIMES] = pl.Series(found.bound[TIMES] if TIMES in found.bound else np.ones(len(found), np.int64))
    return columns
