"""The simple graph with each joined pair stored once, at its end of lower degree (Chiba and Nishizeki, 1985).

No node then stores more than √(2m) pairs, which bounds the search for triangles.
"""

from __future__ import annotations

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Struct

from uql_engine import arrays
from uql_engine.algorithms._counting import occurrences, ranked_by
from uql_engine.arrays import MISSING, Indices, Ints, Mask
from uql_engine.catalog import GraphView, Param
from uql_engine.graph.topology import Topology
from uql_engine.runtime import inline_kernel, kernel, run_ranges, signed, split_by_load, split_evenly

ParallelEdges = Annotated[bool, Param("Count each parallel edge, and not one edge for each joined pair.")]


class Pairs(Struct, frozen=True, eq=False, dict=True):
    """Nodes are renumbered by ascending degree: node v has rank `ranks[v]`, and rank r is node `nodes[r]`.

    Rank r stores the pairs `offsets[r]:offsets[r + 1]`. Pair p stands for `multiplicities[p]` edges to the higher
    rank `heads[p]`, and the heads of one rank ascend.
    """

    nodes: Indices
    ranks: Indices
    offsets: Indices
    heads: Indices
    multiplicities: Indices

    @cached_property
    def tails(self) -> Indices:
        """The rank that stores each pair."""
        return np.repeat(arrays.indices(0, len(self.nodes)), np.diff(self.offsets))

    @cached_property
    def has_parallel_edges(self) -> bool:
        return bool(self.multiplicities.max(initial=0) > 1)

    @cached_property
    def neighbor_counts(self) -> Ints:
        """By node."""
        return (np.diff(self.offsets) + occurrences(len(self.nodes), self.heads))[self.ranks].astype(np.int64)

    @cached_property
    def running_steps(self) -> Ints:
        """The running total, by rank, of the steps that the search for triangles takes."""
        steps = np.zeros(len(self.offsets), np.int64)
        run_ranges(_count_steps, split_by_load(self.offsets), self.offsets, self.heads, steps[1:])
        return np.cumsum(steps, out=steps)

    def where(self, keep: Mask) -> Pairs:
        kept = arrays.indices_of(keep)
        offsets = kept.searchsorted(self.offsets).astype(np.uint32)
        return Pairs(self.nodes, self.ranks, offsets, self.heads.take(kept), self.multiplicities.take(kept))

    def of_edges(self, graph: GraphView) -> Indices:
        """Return the pair of each edge, or MISSING for a loop or a pair that has been left out."""
        found = np.empty(graph.edge_count, np.uint32)
        bounds = split_evenly(graph.edge_count, 250_000)
        run_ranges(_find_pairs, bounds, graph.sources, graph.targets, self.ranks, self.offsets, self.heads, found)
        return found


def pairs_of(graph: GraphView) -> Pairs:
    def build() -> Pairs:
        nodes, ranks = ranked_by(occurrences(graph.node_count, graph.sources, graph.targets))
        lower, higher = np.empty(graph.edge_count, np.uint32), np.empty(graph.edge_count, np.uint32)
        run_ranges(_orient, split_evenly(graph.edge_count, 250_000), graph.sources, graph.targets, ranks, lower, higher)
        return Pairs(nodes, ranks, *Topology(graph.node_count, lower, higher).simple("out"))

    return graph.derived("pairs", build)


@inline_kernel
def first_at_least(ascending: Indices, start: int, stop: int, wanted: int) -> int:
    """Return the first place from `start` whose value is `wanted` or more, or `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        below = ascending[middle] < wanted
        start, stop = middle + 1 if below else start, stop if below else middle
    return start


@kernel
def _orient(
    start: int, stop: int, sources: Indices, targets: Indices, ranks: Indices, lower: Indices, higher: Indices
) -> None:
    for edge in range(start, stop):
        one, other = ranks[sources[edge]], ranks[targets[edge]]
        lower[edge], higher[edge] = min(one, other), max(one, other)


@kernel
def _count_steps(start: int, stop: int, offsets: Indices, heads: Indices, steps: Ints) -> None:
    for tail in range(start, stop):
        total = 1
        for head in heads[offsets[tail] : offsets[tail + 1]]:
            total += 1 + signed(offsets[head + 1]) - signed(offsets[head])
        steps[tail] = total


@kernel
def _find_pairs(
    start: int,
    stop: int,
    sources: Indices,
    targets: Indices,
    ranks: Indices,
    offsets: Indices,
    heads: Indices,
    found: Indices,
) -> None:
    for edge in range(start, stop):
        one, other = ranks[sources[edge]], ranks[targets[edge]]
        tail, head = min(one, other), max(one, other)
        end = signed(offsets[tail + 1])
        pair = first_at_least(heads, signed(offsets[tail]), end, head)
        found[edge] = pair if pair < end and heads[pair] == head else MISSING
