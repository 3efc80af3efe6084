"""The size of the ball around every node, estimated with HyperLogLog counters (HyperANF: Boldi et al., 2011).

A round merges into each counter those of its neighbours that changed in the round before: O(m 2^bits) at most. The
estimator is Ertl's (2017), which corrects for small sets without a switch between two formulas.
"""

from __future__ import annotations

import math

import numpy as np

from uql_engine.arrays import Array, Floats, Indices, Mask
from uql_engine.graph.topology import Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges, split_by_load, trailing_zeros
from uql_engine.runtime.memory import require_memory
from uql_engine.runtime.random import random_bits, seed_key

_TOP_RANK = 32  # enough for 2^32 nodes, and the sum of 2^30 terms up to 2^32 fits in an integer
_BYTES_PER_RANGE = 100_000_000


class Balls:
    """`sizes` estimates how many nodes, itself included, lie within the current radius of each node."""

    def __init__(self, graph: GraphView, direction: Direction, bits: int, seed: int, parameter: str) -> None:
        count, width = graph.node_count, 1 << bits
        require_memory(2 * count * width, f"2^{bits} registers for each of {count:,} nodes", f'Lower "{parameter}".')
        self._adjacency = adjacency = graph.adjacency(direction)
        load = adjacency.offsets + np.arange(count + 1)
        self._bounds, self._work = split_by_load(load, _BYTES_PER_RANGE // (width + 200)), int(load[-1]) * width
        self._counters, self._spare = np.zeros((count, width), np.uint8), np.zeros((count, width), np.uint8)
        self._changed, self.sizes = np.ones(count, np.bool_), np.empty(count)
        run_ranges(_add_selves, self._bounds, seed_key(seed), bits, self._counters, self.sizes, work=self._work)

    def grow(self) -> bool:
        """Add 1 to the radius, and tell whether any counter changed."""
        changes = np.zeros(len(self.sizes), np.bool_)
        arguments = (self._counters, self._changed, self._spare, changes, self.sizes)
        run_ranges(_merge, self._bounds, self._adjacency.offsets, self._adjacency.targets, *arguments, work=self._work)
        self._counters, self._spare, self._changed = self._spare, self._counters, changes
        return bool(changes.any())


@kernel
def _add_selves(start: int, stop: int, key: np.uint64, bits: int, counters: Array, sizes: Floats) -> None:
    width = counters.shape[1]
    for node in range(start, stop):
        draw = random_bits(key, node)
        rank = 1 + trailing_zeros(draw | np.uint64(1 << (_TOP_RANK - 1)))
        counters[node, draw >> np.uint64(64 - bits)] = rank
        sizes[node] = _estimate(width, width - 1, 0.5**rank)


@kernel
def _merge(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    counters: Array,
    changed: Mask,
    merged: Array,
    changes: Mask,
    sizes: Floats,
) -> None:
    """`merged` holds the counters of two rounds ago, so those that have not changed since need no copying."""
    width = counters.shape[1]
    for node in range(start, stop):
        if changed[node]:
            _raise_to(merged, node, counters, node)
        heard = False
        for arc in range(offsets[node], offsets[node + 1]):
            if arc + 4 < len(targets):
                prefetch(counters, np.int64(targets[arc + 4]) * width)
            if changed[targets[arc]]:
                _raise_to(merged, node, counters, np.int64(targets[arc]))
                heard = True
        if heard and _differ(merged, counters, node):
            changes[node], sizes[node] = True, _size(merged, node)


@inline_kernel
def _raise_to(merged: Array, node: int, counters: Array, other: int | np.int64) -> None:
    for register in range(counters.shape[1]):
        merged[node, register] = max(merged[node, register], counters[other, register])


@inline_kernel
def _differ(merged: Array, counters: Array, node: int) -> bool:
    difference = np.uint8(0)
    for register in range(counters.shape[1]):
        difference = np.uint8(difference | (merged[node, register] ^ counters[node, register]))
    return bool(difference)


@inline_kernel
def _size(counters: Array, node: int) -> float:
    scaled = 0  # an integer sum is exact in any order, and so can use vector instructions
    for register in range(counters.shape[1]):
        scaled += (1 << _TOP_RANK) >> int(counters[node, register])
    zeros = np.int32(0)
    for register in range(counters.shape[1]):
        zeros = np.int32(zeros + (counters[node, register] == 0))
    return _estimate(counters.shape[1], int(zeros), (scaled - (int(zeros) << _TOP_RANK)) / (1 << _TOP_RANK))


@inline_kernel
def _estimate(width: int, zeros: int, power_sum: float) -> float:
    """`power_sum` adds 2^-rank over the registers that are not 0. Those that are count by Ertl's series."""
    power = series = zeros / width
    weight = 1.0
    while power * weight > 1e-17:
        power *= power
        series += power * weight
        weight *= 2
    bias = 1 + (1 - zeros / width) * 1.079 / width  # of few registers, once they are in use
    return width * width / (2 * math.log(2) * bias * (width * series + power_sum))
