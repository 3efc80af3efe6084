"""Jaccard and overlap similarity. Selection visits only the nodes that are within two steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.similarity._pairs import (
    Matches,
    all_pairs,
    best_matches,
    clear_heap,
    outranks,
    replace_worst,
    sort_heap,
)
from uql_engine.algorithms.similarity._shared_neighbors import Comparison, two_step_walks
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import Columns, GraphView
from uql_engine.errors import DataError
from uql_engine.runtime import inline_kernel, kernel, prefetch, run_ranges


class Neighborhoods(Struct, frozen=True):
    """`sizes` is each node's total weight of neighbours. That includes its entry in `loops`, unless it is empty."""

    neighbors: Matrix
    sizes: Floats
    loops: Floats
    exclude_pair: bool
    overlap: bool

    @classmethod
    def of(cls, graph: GraphView, *, overlap: bool, exclude_pair: bool, self_loops: bool) -> Self:
        simple = graph.simple()
        neighbors, sizes = Matrix(simple.offsets, simple.targets), simple.degrees.astype(np.float64)
        if graph.weights is not None:
            neighbors, sizes = _with_summed_weights(graph, neighbors)
        loops = _loop_weights(graph) if self_loops and not exclude_pair else np.empty(0)
        sizes = sizes + loops if len(loops) else sizes
        if not sizes.max(initial=0.0) < 1e307:
            raise DataError("The weights are too large: their sums overflow.")
        return cls(neighbors, sizes, loops, exclude_pair, overlap)

    @property
    def _rule(self) -> tuple[Floats, Floats, bool, bool]:
        return self.sizes, self.loops, self.exclude_pair, self.overlap

    def pairs(self, firsts: Indices, seconds: Indices) -> Iterator[Columns]:
        comparison = Comparison.to(self.neighbors, seconds)
        steps = comparison.steps(firsts)
        work = steps.sum() + len(firsts) * len(seconds)

        def measure(some: Indices) -> Floats:
            values, joined = comparison.between(some, work)
            _shares_to_values.sized(work)(some, seconds, values, joined, *self._rule)
            return values

        return all_pairs("similarity", firsts, seconds, steps, measure)

    def best(self, firsts: Indices, most: int) -> Iterator[Columns]:
        neighbors, count = self.neighbors, self.neighbors.row_count
        steps = two_step_walks(firsts, neighbors, neighbors)
        work = 3 * steps.sum()

        def select(some: Indices, matches: Matches, *scratch: Any) -> None:
            loop: Callable[..., None] = _select.sized(work)
            loop(some, *neighbors.arrays, *self._rule, *matches, *scratch)

        def scratch() -> tuple[Floats, Floats, Indices]:
            return np.zeros(count), np.zeros(count), np.empty(count + 1, np.uint32)

        return best_matches(firsts, np.minimum(steps, most).astype(np.int64), steps, select, scratch)


def _with_summed_weights(graph: GraphView, neighbors: Matrix) -> tuple[Matrix, Floats]:
    """Also return the sum of each row."""
    arcs, sums, sizes = Matrix.of(graph, "both"), np.empty(len(neighbors.columns)), np.zeros(graph.node_count)
    run_ranges(
        _sum_parallel_arcs,
        arcs.bounds,
        *arcs.arrays,
        neighbors.offsets,
        neighbors.columns,
        sums,
        sizes,
        scratch=lambda: (np.empty(graph.node_count),),
    )
    for arc in np.flatnonzero(sums < 0)[:1]:
        node = int(neighbors.offsets.searchsorted(arc, side="right")) - 1
        raise _negative_sum(graph, node, int(neighbors.columns[arc]), sums[arc])
    return replace(neighbors, weights=sums), sizes


def _loop_weights(graph: GraphView) -> Floats:
    loops, totals = np.flatnonzero(graph.sources == graph.targets), np.zeros(graph.node_count)
    if graph.weights is None:
        totals[graph.sources[loops]] = 1.0
        return totals
    np.add.at(totals, graph.sources[loops], graph.weights[loops])
    for node in np.flatnonzero(totals < 0)[:1].tolist():
        raise _negative_sum(graph, node, node, totals[node])
    return totals


def _negative_sum(graph: GraphView, first: int, second: int, total: float) -> DataError:
    pair = f"{graph.describe('node', first)} and {graph.describe('node', second)}"
    return DataError(f"The weights between {pair} have a negative sum ({total:g}); it must be at least 0.")


@kernel
def _sum_parallel_arcs(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    weights: Floats,
    neighbor_offsets: Indices,
    neighbors: Indices,
    sums: Floats,
    sizes: Floats,
    totals: Floats,
) -> None:
    for node in range(start, stop):
        for arc in range(offsets[node], offsets[node + 1]):
            totals[targets[arc]] = 0.0
        for arc in range(offsets[node], offsets[node + 1]):
            totals[targets[arc]] += weights[arc]
        for arc in range(neighbor_offsets[node], neighbor_offsets[node + 1]):
            sums[arc] = totals[neighbors[arc]]
            sizes[node] += sums[arc]


@inline_kernel
def _value(
    first: int,
    second: int,
    shared: float,
    joined: float,
    sizes: Floats,
    loops: Floats,
    exclude_pair: bool,
    overlap: bool,
) -> float:
    """`shared` covers third nodes only. `joined` is the weight between the two."""
    dropped = joined if exclude_pair else 0.0
    first_size, second_size = sizes[first] - dropped, sizes[second] - dropped
    if len(loops):
        shared += min(loops[first], joined) + min(loops[second], joined)
    whole = min(first_size, second_size) if overlap else first_size + second_size - shared
    return shared / max(whole, shared) if shared > 0 else 0.0


@kernel
def _shares_to_values(
    firsts: Indices,
    seconds: Indices,
    values: Floats,
    joined: Floats,
    sizes: Floats,
    loops: Floats,
    exclude_pair: bool,
    overlap: bool,
) -> None:
    for row in range(len(firsts)):
        for place in range(len(seconds)):
            shared, between = values[row, place], joined[row, place]
            values[row, place] = _value(
                firsts[row], seconds[place], shared, between, sizes, loops, exclude_pair, overlap
            )


@inline_kernel
def _walk_two_steps(
    node: int, offsets: Indices, neighbors: Indices, weights: Floats, shared: Floats, joined: Floats, reached: Indices
) -> int:
    """Fill in `shared` and `joined`. List in `reached` the nodes for which either is above 0, and count them."""
    count = 0
    for arc in range(offsets[node], offsets[node + 1]):
        prefetch(neighbors, offsets[neighbors[arc]])
    for arc in range(offsets[node], offsets[node + 1]):
        middle = neighbors[arc]
        joined[middle] = weight_at(weights, arc)
        for onward in range(offsets[middle], offsets[middle + 1]):
            other = neighbors[onward]
            lesser = min(weights[arc], weights[onward]) if len(weights) else 1.0
            reached[count] = other
            count += (shared[other] == 0) & (lesser > 0)  # a branch here would be mispredicted half the time
            shared[other] += lesser
    for arc in range(offsets[node], offsets[node + 1]):
        reached[count] = neighbors[arc]
        count += shared[neighbors[arc]] == 0
    return count


@kernel
def _select(
    firsts: Indices,
    offsets: Indices,
    neighbors: Indices,
    weights: Floats,
    sizes: Floats,
    loops: Floats,
    exclude_pair: bool,
    overlap: bool,
    counts: Ints,
    found_nodes: Indices,
    found_values: Floats,
    shared: Floats,
    joined: Floats,
    reached: Indices,
) -> None:
    filled = 0
    for row in range(len(firsts)):
        if not counts[row]:
            continue
        node = firsts[row]
        reached_count = _walk_two_steps(node, offsets, neighbors, weights, shared, joined, reached)
        end = filled + min(counts[row], reached_count)
        values, nodes = found_values[filled:end], found_nodes[filled:end]
        clear_heap(values, nodes, 0.0)
        for other in reached[:reached_count]:
            value = _value(node, other, shared[other], joined[other], sizes, loops, exclude_pair, overlap)
            shared[other] = joined[other] = 0.0
            if outranks(value, other, values[0], nodes[0]) and other != node:
                replace_worst(values, nodes, len(values), value, other)
        counts[row] = sort_heap(values, nodes, 0.0)
        filled += counts[row]
