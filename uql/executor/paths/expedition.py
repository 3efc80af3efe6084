"""Extends partial paths depth first, a chunk at a time, so that memory is bounded and a limit stops the work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from uql.executor.chunks import FIRST_ROWS, Quota
from uql.executor.context import Context
from uql.executor.paths.frontier import Frontier, Move
from uql.executor.reads.selection import Tester, elements_column
from uql.planner.stages import PREVIOUS, Selector, Walk
from uql.values.batch import Batch
from uql.values.terms import PREVIOUS_EDGE, PREVIOUS_NODE
from uql_engine import arrays
from uql_engine.arrays import Indices, Mask
from uql_engine.graph.neighbors import Arcs

# Given the arcs from a frontier, and the most edges that may follow them, marks those that are worth taking.
Guide = Callable[[Frontier, Arcs, int], Mask | None]
Finisher = Callable[[Frontier, Move], Frontier]
_State = tuple[Frontier, int, int]  # with the index of its next move, and the edges that it has taken of that
_WIDEST_CHUNK = 1 << 18  # arcs


class Expedition(Struct):
    """The search from one chunk of starts. Start g reads row g of `batch`, and counts for row `owners[g]`."""

    walk: Walk
    context: Context
    batch: Batch
    owners: Indices
    quota: Quota
    _work: int = 0

    def run(
        self, frontier: Frontier, moves: Sequence[Move], guide: Guide | None = None, finisher: Finisher | None = None
    ) -> Iterator[Frontier]:
        """Yield the paths that complete the moves. A `finisher` stands in for the last edge that a path can take."""
        stack: list[Iterator[_State]] = [iter([(frontier, 0, 0)])]
        while stack:
            state = next(stack[-1], None)
            if state is None:
                stack.pop()
            elif len(frontier := self.wanted(state[0])):
                if state[1] == len(moves):
                    yield frontier
                else:
                    stack.append(self._continued(frontier, moves, state[1], state[2], guide, finisher))

    def wanted(self, frontier: Frontier) -> Frontier:
        """Drop the paths whose row has reached its limit."""
        self.context.job.check()
        return frontier if self.quota.limit < 0 else frontier.where(self.quota.wanting(self.owners[frontier.groups]))

    def _continued(
        self,
        frontier: Frontier,
        moves: Sequence[Move],
        index: int,
        hops: int,
        guide: Guide | None,
        finisher: Finisher | None,
    ) -> Iterator[_State]:
        move = moves[index]
        leg = move.leg
        if hops >= leg.least:
            yield self.arrived(frontier, move), index + 1, 0
        if hops >= leg.most:
            return
        if hops:
            frontier = self._where_tips_pass(frontier, leg.inner, move)
            if self.walk.circles == "closed":
                frontier = frontier.where(frontier.nodes[0] != frontier.nodes[-1])
        is_last = hops + 1 == leg.most
        if is_last and finisher and index + 1 == len(moves):
            yield finisher(frontier, move), index + 1, 0
            return
        remaining = sum(later.leg.most for later in moves[index:]) - hops - 1
        tests_early = is_last and not move.stop.selector.slots & {*PREVIOUS, leg.slot}
        for part in self._chunks(frontier, move):
            arcs = self.context.graph.neighbors.arcs(part.tips(move.leftward), move.direction)
            self._work += len(arcs.edges)
            if guide and remaining and (keep := guide(part, arcs, remaining)) is not None:
                arcs = arcs.where(keep)
            arcs = self._where_arcs_pass(part, arcs, leg.selector)
            arcs = self._where_arcs_pass(part, arcs, move.stop.selector) if tests_early else arcs
            longer = self._without_repeats(part.extended(arcs, move.leftward).binding(leg.slot, arcs.edges), move)
            if tests_early:
                yield longer.binding(move.stop.slot, longer.tips(move.leftward)), index + 1, 0
            else:
                yield longer, index, hops + 1

    def _chunks(self, frontier: Frontier, move: Move) -> Iterator[Frontier]:
        ends = np.cumsum(self.context.graph.neighbors.degrees(frontier.tips(move.leftward), move.direction))
        start = 0
        while start < len(frontier) and not self.quota.is_full:
            width = min(max(FIRST_ROWS, self._work), _WIDEST_CHUNK)
            stop = max(int(ends.searchsorted((ends[start - 1] if start else 0) + width, "right")), start + 1)
            yield self.wanted(frontier if stop - start == len(frontier) else frontier.where(slice(start, stop)))
            start = stop

    def arrived(self, frontier: Frontier, move: Move) -> Frontier:
        frontier = self._where_tips_pass(frontier, move.stop.selector, move)
        return frontier.binding(move.stop.slot, frontier.tips(move.leftward))

    def _without_repeats(self, frontier: Frontier, move: Move) -> Frontier:
        edges, nodes = (side[::-1] if move.leftward else side for side in (frontier.edges, frontier.nodes))
        pairs = [(edges[-1], earlier) for earlier in edges[:-1]]
        if self.walk.circles in ("none", "closed"):
            pairs += [(nodes[-1], earlier) for earlier in nodes[self.walk.circles == "closed" : -1]]
        return frontier.where(_all_differ(pairs))

    def without_circles(self, frontier: Frontier) -> Frontier:
        return frontier.where(_all_differ(list(combinations(frontier.nodes, 2))))

    def _where_arcs_pass(self, frontier: Frontier, arcs: Arcs, selector: Selector) -> Arcs:
        if selector.is_open:
            return arcs
        positions = arcs.edges if selector.kind == "edge" else arcs.nodes
        kept = Tester.of(selector, self.context).passing(
            self.rows_of(frontier, selector.slots), arcs.origins, positions
        )
        return arcs if kept is None else arcs.where(kept)

    def _where_tips_pass(self, frontier: Frontier, selector: Selector, move: Move) -> Frontier:
        if selector.is_open:
            return frontier
        rows = self.rows_of(frontier, selector.slots, at_tips=True)
        tester = Tester.of(selector, self.context)
        return frontier.where(tester.passing(rows, arrays.indices(0, len(frontier)), frontier.tips(move.leftward)))

    def rows_of(self, frontier: Frontier, slots: frozenset[str], *, at_tips: bool = False) -> Batch:
        """Return what a filter can read for each path, as it tests the path's last node or what follows it."""
        columns = dict(self.batch.take(frontier.groups, slots).columns)
        edge_slots = {leg.slot for leg in self.walk.legs}
        for slot in slots & frontier.bound.keys():
            columns[slot] = elements_column("edge" if slot in edge_slots else "node", frontier.bound[slot])
        if slots & PREVIOUS:
            nodes, absent = frontier.nodes[:-1] if at_tips else frontier.nodes, arrays.nulls(len(frontier))
            columns[PREVIOUS_NODE] = elements_column("node", nodes[-1]) if nodes else absent
            columns[PREVIOUS_EDGE] = elements_column("edge", frontier.edges[-1]) if frontier.edges else absent
        return Batch(len(frontier), columns)


def _all_differ(pairs: list[tuple[Indices, Indices]]) -> Mask | None:
    keep = None
    for left, right in pairs:
        keep = left != right if keep is None else np.logical_and(keep, left != right, out=keep)
    return keep
