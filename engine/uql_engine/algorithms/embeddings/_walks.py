"""Random walks, plain or with node2vec's bias. A walk's draws depend only on the seed, its start and its number.

A biased step is a plain one that is kept or drawn again (Yang et al., 2019), so nothing is stored per pair of edges.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Self

import numpy as np
from msgspec import Struct

from uql_engine import arrays
from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.embeddings._alias import Choices, choose, column_or_alias, draw_entry
from uql_engine.arrays import MISSING, NO_INDICES, Array, Floats, Indices, Ints
from uql_engine.catalog import ROW, Columns, File, GraphView, Nodes, Param, Ref, Shape
from uql_engine.errors import LimitError
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, kernel, prefetch, split_evenly, spread_ranges
from uql_engine.runtime.random import random_bits, random_share, seed_key
from uql_engine.runtime.ranges import Bounds

Starts = Annotated[Indices | None, Nodes("Start the walks at these nodes. Unset, at all.", uuid_name="uuids")]
WalkLength = Annotated[int, Param("The most nodes in a walk, its start included.", ge=1)]
WalkNum = Annotated[int, Param("The number of walks from each start.", ge=1)]
ReturnBias = Annotated[float, Param("Divides the weight of a step straight back.", gt=0)]
OutwardBias = Annotated[float, Param("Divides the weight of a step away from the previous node's neighbours.", gt=0)]

WALK_SHAPE = Shape({"walk": Ref.NODE_LIST}, files={"filename": File(("ids",))}, writes={})

_LONGEST_WALK = 10_000_000
_MOST_STEPS = 10**10
_BATCH_STEPS = 400_000
_SIDE_BY_SIDE = 64  # walks that advance in turn, so that their cache misses overlap
_FEWEST_TRIES = 16


class Walker(Struct, frozen=True):
    """Walk w leaves `starts[w // walk_num]`. `biases` are for a step back, to a neighbour, and away; the most is 1."""

    weights: Floats
    choices: Choices
    neighbors: tuple[Indices, Indices]
    biases: tuple[float, float, float]
    starts: Indices
    walk_num: int
    length: int
    key: np.uint64

    @classmethod
    def of(
        cls,
        graph: GraphView,
        direction: Direction,
        starts: Indices | None,
        walk_num: int,
        length: int,
        seed: int,
        p: float = 1.0,
        q: float = 1.0,
    ) -> Self:
        starts = arrays.indices(0, graph.node_count) if starts is None else starts
        if length > _LONGEST_WALK:
            raise LimitError(f'"walk_length" is at most {_LONGEST_WALK:,}.')
        if len(starts) * walk_num * length > _MOST_STEPS:
            raise LimitError(f'The walks may hold {_MOST_STEPS:,} nodes in all. Lower "walk_num" or "walk_length".')
        neighbors = (NO_INDICES, NO_INDICES) if q == 1 else graph.simple(direction)[:2]
        walkable = graph if graph.weights is None else graph.where_edges(graph.weights > 0)
        arcs = Matrix.of(walkable, direction)
        choices = walkable.arc_weight_memo(("choices", direction), lambda: Choices.of(arcs))
        back, near, away = (max(min(p, q, 1.0) / divisor, 1e-150) for divisor in (p, 1.0, q))
        return cls(
            arcs.moderated().weights, choices, neighbors, (back, near, away), starts, walk_num, length, seed_key(seed)
        )

    @property
    def count(self) -> int:
        return len(self.starts) * self.walk_num

    @property
    def bounds(self) -> Bounds:
        """Batches of walks, smaller where steps are often drawn again."""
        return split_evenly(self.count, int(_BATCH_STEPS * max(min(self.biases), 0.05)) // self.length)

    def walk(self, numbers: Ints) -> tuple[Indices, Ints]:
        """Return the walks as rows, padded with MISSING, and their lengths."""
        places, repeats = np.divmod(numbers, self.walk_num)
        walks, lengths = np.full((len(numbers), self.length), MISSING, np.uint32), np.ones(len(numbers), np.int64)
        walks[:, 0] = self.starts[places]
        (keys, step_keys), entries = np.empty((2, _SIDE_BY_SIDE), np.uint64), np.empty(_SIDE_BY_SIDE, np.int64)
        loop = _walk.sized(20 * self.count * (self.length - 1))  # a draw is slow in Python
        arcs = (*self.choices, self.weights, *self.neighbors)
        loop(walks, lengths, repeats, self.key, keys, step_keys, entries, *arcs, self.biases)
        return walks, lengths

    def rows(self) -> Iterator[Columns]:
        def batch(start: int, stop: int) -> Columns:
            walks, lengths = self.walk(np.arange(start, stop))
            nodes = walks.ravel() if lengths.min() == self.length else walks[walks != MISSING]
            return {ROW: walks[:, 0].copy(), "walk": arrays.lists(nodes, lengths)}

        return spread_ranges(batch, self.bounds)


@inline_kernel
def _bias(previous: int, node: int, offsets: Indices, neighbors: Indices, biases: tuple[float, float, float]) -> float:
    if node == previous:
        return biases[0]
    if not len(neighbors):
        return biases[2]
    first, count = np.int64(offsets[previous]), np.int64(offsets[previous + 1]) - np.int64(offsets[previous])
    while count > 1:
        half = count // 2
        first += half * int(neighbors[first + half] <= node)
        count -= half
    return biases[1] if count and neighbors[first] == node else biases[2]


@inline_kernel
def _step_by_scan(
    previous: int,
    node: int,
    key: np.uint64,
    offsets: Indices,
    targets: Indices,
    weights: Floats,
    neighbor_offsets: Indices,
    neighbors: Indices,
    biases: tuple[float, float, float],
) -> int:
    """Weigh every arc, for when draws keep being refused. Each takes over with its share of the weight so far."""
    chosen, total = targets[offsets[node]], 0.0
    for arc in range(offsets[node], offsets[node + 1]):
        weight = _bias(previous, targets[arc], neighbor_offsets, neighbors, biases)
        weight *= weight_at(weights, arc)
        total += weight
        if random_share(key, arc) * total < weight:
            chosen = targets[arc]
    return chosen


@kernel
def _walk(
    walks: Indices,
    lengths: Ints,
    repeats: Ints,
    key: np.uint64,
    keys: Array,
    step_keys: Array,
    entries: Ints,
    offsets: Indices,
    targets: Indices,
    chances: Floats,
    aliases: Indices,
    weights: Floats,
    neighbor_offsets: Indices,
    neighbors: Indices,
    biases: tuple[float, float, float],
) -> None:
    least_bias, most_onward_bias = min(biases[0], biases[1], biases[2]), max(biases[1], biases[2])
    for first in range(0, len(walks), _SIDE_BY_SIDE):
        last = min(first + _SIDE_BY_SIDE, len(walks))
        for walk in range(first, last):
            keys[walk - first] = random_bits(random_bits(key, walks[walk, 0]), repeats[walk])
        for step in range(1, walks.shape[1]):
            for lane in range(last - first):
                node, entries[lane] = walks[first + lane, step - 1], -1
                if node != MISSING and offsets[node] < offsets[node + 1]:
                    step_keys[lane] = random_bits(keys[lane], step)
                    entries[lane] = draw_entry(node, step_keys[lane], offsets)
                    prefetch(targets, entries[lane])
            for lane in range(last - first):
                if entries[lane] >= 0:
                    following = column_or_alias(entries[lane], step_keys[lane], targets, chances, aliases)
                    walks[first + lane, step], lengths[first + lane] = following, step + 1
                    prefetch(offsets, following)
            if step == 1 or least_bias == 1:
                continue
            for walk in range(first, last):
                previous, node, following = walks[walk, step - 2], walks[walk, step - 1], walks[walk, step]
                if following == MISSING:
                    continue
                draws = step_keys[walk - first]
                for _ in range(_FEWEST_TRIES + np.int64(offsets[node + 1] - offsets[node])):
                    share = random_share(draws, 2)
                    possible = (following == previous) | (share < most_onward_bias)  # or else the search is spared
                    if share < least_bias or (
                        possible and share < _bias(previous, following, neighbor_offsets, neighbors, biases)
                    ):
                        break
                    draws = random_bits(draws, 3)
                    following = choose(node, draws, offsets, targets, chances, aliases)
                else:
                    following = _step_by_scan(
                        previous, node, draws, offsets, targets, weights, neighbor_offsets, neighbors, biases
                    )
                prefetch(offsets, following)
                walks[walk, step] = following
