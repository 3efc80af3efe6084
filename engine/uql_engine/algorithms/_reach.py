"""Counts and lists what each of many sources reaches, in ranges of sources that are bounded in time and in memory."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import UNBOUNDED, Hops, most_steps, reach_counts
from uql_engine.algorithms._bit_search import LANES
from uql_engine.algorithms.connectivity._components import strong_leaders, weak_components
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.graph.topology import Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, kernel, split_by_load, split_evenly, trailing_zeros
from uql_engine.runtime.ranges import Bounds

_MOST_ROWS = 250_000
_MOST_STEPS = 20_000_000
_FEW_RANGES = 1000


def neighborhood_sizes(graph: GraphView, direction: Direction, sources: Indices, hops: Hops) -> Ints:
    """Count the nodes within a range of hops of each source."""
    if hops.first > 1 or hops.last < graph.node_count or len(sources) <= LANES:
        return reach_counts(graph, direction, sources, hops)
    # Without a bound, the members of a strong component all reach the same nodes.
    if direction == "both" or graph.topology.symmetric:
        components = weak_components(graph.topology)
        return np.bincount(components)[components[sources]] - 1
    leaders = strong_leaders(graph.topology)[sources]
    distinct = arrays.distinct(leaders)
    return reach_counts(graph, direction, distinct)[distinct.searchsorted(leaders)]


def split_sources(graph: GraphView, direction: Direction, sources: Indices, last_hop: int = UNBOUNDED) -> Bounds:
    """Return ranges of sources that each reach at most `range_capacity` nodes in all, whatever the thread count."""
    adjacency = graph.adjacency(direction)
    steps = max(1, most_steps(adjacency, last_hop))
    size = max(1, min(_MOST_ROWS // max(1, min(graph.node_count, steps)), _MOST_STEPS // steps))
    if len(sources) <= size * _FEW_RANGES:
        return split_evenly(len(sources), size)
    # The searches may be far smaller than the graph, and counting costs a fraction of whatever follows.
    counts = neighborhood_sizes(graph, direction, sources, Hops(1, last_hop)) + 1
    arc_counts = np.minimum(counts * np.minimum(counts, adjacency.widest), steps)
    loads = np.maximum(counts, arc_counts * _MOST_ROWS // _MOST_STEPS)
    return split_by_load(arrays.offsets_of(loads), _MOST_ROWS)


def range_capacity(node_count: int, source_count: int) -> int:
    return min(source_count * node_count, _MOST_ROWS + node_count)


def in_stages(sources: Indices) -> Iterator[Indices]:
    """Yield ever longer runs of sources, so that a reader who stops early has not paid to plan them all."""
    start, size = 0, len(sources) if current_job().spreads else _FEW_RANGES  # each stage would send the graph
    while start < len(sources):
        yield sources[start : start + size]
        start, size = start + size, size * 8


def sort_scratch(node_count: int) -> tuple[Array, Array]:
    return np.zeros(node_count // 64 + 1, np.uint64), np.zeros(node_count // 4096 + 1, np.uint64)


@kernel
def sort_nodes(nodes: Indices, node_bits: Array, word_bits: Array) -> None:
    """Sort distinct nodes in linear time, through a bit for each node and a bit for each word of those."""
    for node in nodes:
        node_bits[node >> 6] |= np.uint64(1) << np.uint64(node & 63)
        word_bits[node >> 12] |= np.uint64(1) << np.uint64((node >> 6) & 63)
    filled = 0
    for block in range(len(word_bits)):
        words, word_bits[block] = word_bits[block], 0
        while words:
            word = block * 64 + trailing_zeros(words)
            words &= words - np.uint64(1)
            bits, node_bits[word] = node_bits[word], 0
            while bits:
                nodes[filled] = word * 64 + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
                filled += 1
