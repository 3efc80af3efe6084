"""Shortest paths that breadth-first search cannot find: by weight, or under filters that read the edge before."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql.executor.chunks import BATCH_ROWS, TooWide, in_chunks
from uql.executor.context import Context
from uql.executor.paths.expedition import Expedition, Guide
from uql.executor.paths.frontier import Frontier, Move
from uql.executor.paths.shortest import single_targets
from uql.executor.paths.wave import Beacon, Gate
from uql.executor.reads.selection import Tester, elements_column
from uql.planner.stages import Leg
from uql.values.batch import Batch
from uql.values.kinds import NUMBERS, kind_of, simplified
from uql.values.terms import THIS
from uql_engine import arrays
from uql_engine.arrays import MISSING, Floats, Indices, Mask
from uql_engine.errors import DataError, MismatchError
from uql_engine.graph.neighbors import Arcs
from uql_engine.graph.pairs import PairSet
from uql_engine.graph.topology import REVERSE

_TIE = 1 + 1e-10  # sums within this factor are equal, as in the path algorithms
_ORIGIN = "\0origin"


def least_cost(expedition: Expedition, frontier: Frontier, move: Move) -> Iterator[Frontier]:
    """For a pattern of one leg between two known nodes. The costs to the end guide a walk along the best paths only."""
    context, leg = expedition.context, move.leg
    costs = edge_costs(context, leg)
    slots = leg.selector.slots | leg.inner.slots | move.stop.selector.slots

    def attempt(start: int, stop: int) -> tuple[Frontier, _CostsToEnd]:
        part = frontier.where(slice(start, stop)).binding(_ORIGIN, arrays.indices(0, stop - start))
        gate = Gate(context, expedition.rows_of(part, slots), REVERSE[move.direction], leg.selector)
        table = _CostsToEnd(gate, part.nodes[0], move, costs)
        return part.where(np.isfinite(table.best)), table

    plain = replace(move, leg=replace(leg, shortest=False))
    for part, table in in_chunks(len(frontier), attempt):
        for found in expedition.run(part, [plain], table.guide):
            yield found.where(_total(found, costs) <= table.best[found.bound[_ORIGIN]] * _TIE)


class _CostsToEnd:
    """Rounds of Bellman-Ford back from each group's end: round r knows the least costs within r edges."""

    def __init__(self, gate: Gate, starts: Indices, move: Move, costs: Floats) -> None:
        self._costs, self._pairs = costs, PairSet(len(starts), gate.context.graph.nodes.size)
        self.best = np.full(len(starts), np.inf)
        targets = single_targets(gate, move)
        assert targets is not None
        near_start = Beacon(
            Gate(gate.context, gate.batch, move.direction), arrays.indices(0, len(starts)), starts, len(starts)
        )
        changed = self._pairs.add(*(column[targets[1] != starts[targets[0]]] for column in targets))
        least = np.zeros(len(changed))
        history = [(changed.astype(np.int64) << 32, least.copy())]
        for hops in range(1, move.leg.most + 1):
            if not len(changed):
                break
            groups, nodes = self._pairs.groups[changed], self._pairs.nodes[changed]
            if len(starts) > 1 and gate.load(nodes) > 2 * BATCH_ROWS:
                raise TooWide
            arcs = gate.arcs(groups, nodes)
            groups, totals = groups[arcs.origins], least[changed][arcs.origins] + costs[arcs.edges]
            at_start = arcs.nodes == starts[groups]
            np.minimum.at(self.best, groups[at_start], totals[at_start])
            keep = (totals <= self.best[groups] * _TIE) & ~at_start
            groups, nodes, totals = groups[keep], arcs.nodes[keep], totals[keep]
            keep = gate.marks(move.leg.inner, groups, nodes)
            if (near := near_start.within(groups, nodes, move.leg.most - hops)) is not None:
                keep &= near
            pairs = self._pairs.add(groups[keep], nodes[keep])
            before = np.concatenate((least, np.full(self._pairs.count - len(least), np.inf)))
            least = before.copy()
            np.minimum.at(least, pairs, totals[keep])
            changed = arrays.indices_of(least < before)
            history.append((changed.astype(np.int64) << 32 | hops, least[changed]))
        keys, values = (np.concatenate(column) for column in zip(*history, strict=True))
        order = np.argsort(keys)
        self._keys, self._least = keys[order], values[order]

    def guide(self, frontier: Frontier, arcs: Arcs, remaining: int) -> Mask:
        groups = frontier.bound[_ORIGIN][arcs.origins]
        pairs = self._pairs.find(groups, arcs.nodes).astype(np.int64)
        latest = self._keys.searchsorted(pairs << 32 | min(remaining, MISSING), "right") - 1
        known = (latest >= 0) & (self._keys[latest] >> 32 == pairs)
        spent = _total(frontier, self._costs)[arcs.origins] + self._costs[arcs.edges]
        return known & (spent + self._least[latest] <= self.best[groups] * _TIE)


def by_trying_each_length(
    expedition: Expedition, frontier: Frontier, move: Move, guide: Guide | None
) -> Iterator[Frontier]:
    """List the paths of each length in turn, and keep the best for each start and end."""
    context, leg = expedition.context, move.leg
    costs = None if leg.cost is None else edge_costs(context, leg)
    starts = frontier.tips(move.leftward)
    frontier = frontier.binding(_ORIGIN, arrays.indices(0, len(frontier)))
    gate = Gate(context, expedition.rows_of(frontier, move.stop.selector.slots), move.direction)
    has_one_end = costs is None and expedition.walk.circles == "none" and single_targets(gate, move) is not None
    ends, candidates = PairSet(len(frontier), context.graph.nodes.size), []
    for length in range(1, min(leg.most, context.graph.edges.count) + 1):
        settled = ends.count
        exact = replace(move, leg=replace(leg, shortest=False, least=length, most=length))
        for found in expedition.run(frontier, [exact], guide):
            found = found.where(found.tips(move.leftward) != starts[found.bound[_ORIGIN]])
            pairs = ends.add(found.bound[_ORIGIN], found.tips(move.leftward))
            if costs is None:
                yield found.where(pairs >= settled)
            else:
                candidates.append((found, pairs, _total(found, costs)))
        if has_one_end and not len(frontier := frontier.where(~np.isin(frontier.bound[_ORIGIN], ends.groups))):
            return
    best = np.full(ends.count, np.inf)
    for _, pairs, totals in candidates:
        np.minimum.at(best, pairs, totals)
    for found, pairs, totals in candidates:
        yield found.where(totals <= best[pairs] * _TIE)


def edge_costs(context: Context, leg: Leg) -> Floats:
    """Return the cost of the edge at every position; infinity where there is none."""

    def build() -> Floats:
        assert leg.cost is not None
        edges = context.graph.edges
        values = simplified(
            leg.cost.column(Batch(edges.size, {THIS: elements_column("edge", arrays.indices(0, edges.size))}), context)
        )
        if kind_of(values) not in NUMBERS and values.null_count() < len(values):
            raise context.source.within(leg.cost.span, MismatchError("shortest() needs a numeric property"))
        costs = values.cast(pl.Float64).fill_null(np.inf).to_numpy()
        negative = (costs < 0) & ~edges.dead
        if negative.any() and (usable := Tester.of(leg.selector, context).mask()) is not None:
            negative &= usable
        for edge in arrays.indices_of(negative)[:1]:
            uuid = edges.uuids(np.array([edge], np.uint32))[0]
            raise context.source.within(leg.cost.span, DataError(f"edge {uuid} has a negative weight, {costs[edge]:g}"))
        return costs

    return context.remembered((leg.cost, "costs"), build)


def _total(frontier: Frontier, costs: Floats) -> Floats:
    return sum((costs[edges] for edges in frontier.edges), np.zeros(len(frontier)))
