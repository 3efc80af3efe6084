"""Paths with the fewest edges: by breadth-first search, from both ends where the far one is known."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from uql.executor.chunks import in_chunks, spans
from uql.executor.paths.expedition import Expedition
from uql.executor.paths.frontier import Frontier, Move
from uql.executor.paths.wave import Gate, Wave
from uql.executor.reads.selection import Pairs, all_matches
from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.graph.neighbors import Arcs
from uql_engine.graph.topology import REVERSE

_NEAR, _FAR = "\0near", "\0far"  # a path's pair in the search from its start, and from its end


class _Tree:
    """A wave that remembers every arc by which it first reached each node, so that all tied paths can be listed."""

    def __init__(self, gate: Gate, groups: Indices, nodes: Indices) -> None:
        self.gate, self.wave = gate, Wave(gate.context, groups, nodes, gate.batch.size)
        self._levels: list[tuple[Indices, Indices, Indices]] = []  # each arc's pair reached, edge, and pair left
        self._sorted: set[int] = set()

    def advance(self) -> None:
        front = self.wave.front
        arcs, pairs = self.wave.advance(self.gate)
        fresh = pairs >= self.wave.level_ends[-2]
        self._levels.append((pairs[fresh], arcs.edges[fresh], front[arcs.origins[fresh]]))

    def back_one(self, frontier: Frontier, slot: str, depth: int) -> Iterator[Frontier]:
        """Extend paths from their pairs at `depth` towards the root: leftward for the near tree."""
        if depth not in self._sorted:
            order = np.argsort(self._levels[depth - 1][0], kind="stable")
            children, edges, parents = (column[order] for column in self._levels[depth - 1])
            self._levels[depth - 1] = children, edges, parents
            self._sorted.add(depth)
        children, edges, parents = self._levels[depth - 1]
        first, after = (children.searchsorted(frontier.bound[slot], side) for side in ("left", "right"))
        for rows, chosen in spans(first, after - first):
            arcs = Arcs(rows, edges[chosen], self.wave.reached.nodes[parents[chosen]])
            yield frontier.extended(arcs, slot == _NEAR).binding(slot, parents[chosen])


Meeting = tuple[Frontier, list[tuple[_Tree, str, int]]]  # single nodes, and the steps that make them whole paths


def fewest_edges(expedition: Expedition, frontier: Frontier, move: Move) -> Iterator[Frontier]:
    leg = move.leg
    slots = leg.selector.slots | leg.inner.slots | move.stop.selector.slots

    def attempt(start: int, stop: int) -> tuple[Frontier, list[Meeting]]:
        part = frontier.where(slice(start, stop))
        gate = Gate(expedition.context, expedition.rows_of(part, slots), move.direction, leg.selector, used=part.edges)
        starts, targets = part.tips(move.leftward), single_targets(gate, move)
        return part, list(_one_way(gate, starts, move) if targets is None else _two_ways(gate, starts, targets, move))

    for part, meetings in in_chunks(len(frontier), attempt):
        for meeting in meetings:
            for piece in _listed(expedition, part, *meeting):
                whole = part.where(piece.groups).joined(piece.nodes[1:], piece.edges, move.leftward)
                yield whole.binding(move.stop.slot, whole.tips(move.leftward))


def single_targets(gate: Gate, move: Move) -> Pairs | None:
    """Return the node at which each group must end, if an index names at most one for each."""
    if move.stop.selector.anchor is None:
        return None
    groups, targets = all_matches(move.stop.selector, gate.batch, gate.context, limit=2)
    return (groups, targets) if arrays.is_ascending(groups) else None


def _one_way(gate: Gate, starts: Indices, move: Move) -> Iterator[Meeting]:
    tree = _Tree(gate, arrays.indices(0, len(starts)), starts)
    wave = tree.wave
    while wave.depth < move.leg.most and len(wave.front):
        tree.advance()
        groups, nodes = wave.groups, wave.nodes
        ends = Frontier(groups, (nodes,), bound={_NEAR: wave.front}).where(
            gate.passing(move.stop.selector, groups, nodes)
        )
        yield ends, [(tree, _NEAR, depth) for depth in range(wave.depth, 0, -1)]
        wave.keep(gate.passing(move.leg.inner, groups, nodes))


def _two_ways(gate: Gate, starts: Indices, targets: Pairs, move: Move) -> Iterator[Meeting]:
    groups, goals = (column[targets[1] != starts[targets[0]]] for column in targets)
    near, far = (
        _Tree(gate, groups, starts[groups]),
        _Tree(replace(gate, direction=REVERSE[gate.direction]), groups, goals),
    )
    while near.wave.depth + far.wave.depth < move.leg.most and len(near.wave.front) and len(far.wave.front):
        growing, other = sorted((near, far), key=lambda tree: tree.gate.load(tree.wave.nodes))
        growing.advance()
        wave = growing.wave
        met = other.wave.reached.find(wave.groups, wave.nodes)
        passes = gate.marks(move.leg.inner, wave.groups, wave.nodes) | (met < other.wave.level_ends[0])
        pairs = (wave.front, met) if growing is near else (met, wave.front)
        middles = Frontier(wave.groups, (wave.nodes,), bound={_NEAR: pairs[0], _FAR: pairs[1]}).where(
            passes & (met != MISSING)
        )
        wave.keep(passes)
        if len(middles):
            sides = ((near, _NEAR), (far, _FAR))
            yield middles, [(tree, slot, depth) for tree, slot in sides for depth in range(tree.wave.depth, 0, -1)]
        # A group is done once its searches have met, or once either has nowhere left to go.
        searching = np.zeros((2, len(starts)), np.bool_)
        searching[0, near.wave.groups] = searching[1, far.wave.groups] = True
        searching[:, middles.groups] = False
        unfinished = searching[0] & searching[1]
        for tree in (near, far):
            tree.wave.keep(unfinished[tree.wave.groups])


def _listed(
    expedition: Expedition, part: Frontier, ends: Frontier, steps: list[tuple[_Tree, str, int]]
) -> Iterator[Frontier]:
    stack = [iter([ends])]
    while stack and not expedition.quota.is_full:
        piece = next(stack[-1], None)
        if piece is None:
            stack.pop()
        elif len(piece := piece.where(expedition.quota.wanting(expedition.owners[part.groups[piece.groups]]))):
            expedition.context.job.check()
            if len(stack) > len(steps):
                yield piece
            else:
                tree, slot, depth = steps[len(stack) - 1]
                stack.append(tree.back_one(piece, slot, depth))
