"""Breadth-first search for many groups at once, a level at a time."""

from __future__ import annotations

import copy

import numpy as np
from msgspec import Struct

from uql.executor.chunks import BATCH_ROWS, TooWide
from uql.executor.context import Context
from uql.executor.reads.selection import Tester
from uql.planner.stages import Selector
from uql.values.batch import Batch
from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices, Ints, Mask
from uql_engine.graph.neighbors import Arcs
from uql_engine.graph.pairs import PairSet
from uql_engine.graph.topology import Direction

ANY_NODE, ANY_EDGE = Selector("node"), Selector("edge")
UNREACHED = 2**62
_WIDEST_LEVEL = 2 * BATCH_ROWS  # arcs, for several groups together
_MOST_PAIRS = 8 * BATCH_ROWS


class Gate(Struct, frozen=True):
    """The arcs that a search may take. Group g reads row g of `batch`, and may not use the edges `used[...][g]`."""

    context: Context
    batch: Batch
    direction: Direction
    edges: Selector = ANY_EDGE
    nodes: Selector = ANY_NODE
    used: tuple[Indices, ...] = ()

    def load(self, nodes: Indices) -> int:
        return int(self.context.graph.neighbors.degrees(nodes, self.direction).sum())

    def arcs(self, groups: Indices, nodes: Indices) -> Arcs:
        self.context.job.check()
        arcs = self.context.graph.neighbors.arcs(nodes, self.direction)
        for edges in self.used:
            arcs = arcs.where(arcs.edges != edges[groups][arcs.origins])
        for selector in (self.edges, self.nodes):
            if not selector.is_open:
                rows = groups[arcs.origins] if selector.slots else arcs.origins
                kept = self.passing(selector, rows, arcs.edges if selector.kind == "edge" else arcs.nodes)
                arcs = arcs if kept is None else arcs.where(kept)
        return arcs

    def passing(self, selector: Selector, groups: Indices, positions: Indices) -> Indices | None:
        return Tester.of(selector, self.context).passing(self.batch, groups, positions)

    def marks(self, selector: Selector, groups: Indices, positions: Indices) -> Mask:
        kept = self.passing(selector, groups, positions)
        marks = np.full(len(positions), kept is None)
        if kept is not None:
            marks[kept] = True
        return marks


class Wave:
    """`front` lists the pairs of `reached` that the next level grows from. If `bounded`, it may raise TooWide."""

    def __init__(
        self, context: Context, groups: Indices, nodes: Indices, group_count: int, *, bounded: bool = True
    ) -> None:
        self.reached = PairSet(group_count, context.graph.nodes.size)
        self.front = self.reached.add(groups, nodes)
        self.level_ends = [self.reached.count]
        self._bounded = bounded and group_count > 1

    @property
    def depth(self) -> int:
        return len(self.level_ends) - 1

    @property
    def groups(self) -> Indices:
        return self.reached.groups[self.front]

    @property
    def nodes(self) -> Indices:
        return self.reached.nodes[self.front]

    def keep(self, chosen: Mask | Indices | None) -> None:
        if chosen is not None:
            self.front = self.front[chosen]

    def advance(self, gate: Gate) -> tuple[Arcs, Indices]:
        """Move the front to the unseen nodes one arc away. Return the arcs tried, and the pair that each reached."""
        groups, nodes, before = self.groups, self.nodes, self.reached.count
        if self._bounded and (before > _MOST_PAIRS or gate.load(nodes) > _WIDEST_LEVEL):
            raise TooWide
        arcs = gate.arcs(groups, nodes)
        pairs = self.reached.add(groups[arcs.origins], arcs.nodes)
        self.front = arrays.indices(before, self.reached.count)
        self.level_ends.append(self.reached.count)
        return arcs, pairs

    def depths(self, groups: Indices, nodes: Indices) -> Ints:
        pairs = self.reached.find(groups, nodes)
        return np.where(pairs == MISSING, UNREACHED, np.searchsorted(self.level_ends, pairs, "right"))

    def branch(self) -> Wave:
        twin = copy.copy(self)
        twin.reached, twin.level_ends = self.reached.copy(), list(self.level_ends)
        return twin


class Beacon:
    """Tells a search which nodes are too far from where it must end.

    It searches back from there only as fast as the search goes forward, so it at most doubles the work.
    """

    def __init__(self, gate: Gate, groups: Indices, targets: Indices, group_count: int) -> None:
        self._gate, self._is_shared = gate, group_count == 1
        self._wave = Wave(gate.context, groups, targets, group_count, bounded=False)
        self._credit, self._next_cost = 0, gate.load(targets)

    def within(self, groups: Indices, nodes: Indices, hops: int) -> Mask | None:
        """Mark the nodes that may be within `hops` of the end; None stands for all."""
        wave = self._wave
        self._credit += len(nodes)
        while (
            wave.depth < hops
            and len(wave.front)
            and self._next_cost <= min(self._credit, 2 * _MOST_PAIRS - wave.reached.count)
        ):
            self._credit -= self._next_cost
            wave.advance(self._gate)
            self._next_cost = self._gate.load(wave.nodes)
        if wave.depth < hops and len(wave.front):
            return None
        return wave.depths(np.zeros_like(groups) if self._is_shared else groups, nodes) <= min(hops, UNREACHED - 1)
