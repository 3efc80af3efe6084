"""Solves x = base + links · (gain × x) one strong component at a time, each after those that feed it.

A node on no cycle is final after one visit, and a small component is swept (Gauss-Seidel) while it is in the cache.
Citations and sparse directed graphs are mostly made of these, and are also where power iteration is slowest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._counting import ascending_by
from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._product import row_product
from uql_engine.algorithms.centrality._power import Outcome, Stopping
from uql_engine.algorithms.centrality._rounds import term_at
from uql_engine.algorithms.connectivity._components import strong_components
from uql_engine.algorithms.connectivity._cores import fetch_queued
from uql_engine.algorithms.connectivity._tarjan import Tarjan
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import GraphView
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import kernel, prefetch, run_ranges, split_by_load

_SPARSE_EDGES_PER_NODE = 3
_GIANT_SHARE, _SMALL = 64, 100  # denser graphs mostly have a giant component, so their search gives up early
_NODES_AHEAD = 16
_LARGEST_COMPONENT = 200_000  # one thread sweeps a component, and cannot be interrupted


class Schedule(NamedTuple):
    """Component c is `nodes[starts[c]:starts[c + 1]]`, and draws on no later one."""

    starts: Ints
    nodes: Indices
    has_loops: bool


def schedule(graph: GraphView, direction: Direction) -> Schedule | None:
    """Order the nodes for a flow in `direction`, or return None if large components make that useless."""
    topology = graph.topology
    if direction == "both" or topology.symmetric:
        return None

    def build() -> Schedule | None:
        if graph.edge_count <= _SPARSE_EDGES_PER_NODE * graph.node_count:
            labels = strong_components(topology)
            labels = labels if direction == "out" else labels.max() - labels
        else:
            search = Tarjan(graph.adjacency(REVERSE[direction]))
            if not search.label(arrays.indices(0, graph.node_count), graph.node_count // _GIANT_SHARE + _SMALL):
                return None
            labels = ~search.marks
        sizes = np.bincount(labels)
        if sizes.max() > min(graph.node_count // 2, _LARGEST_COMPONENT):
            return None
        return Schedule(arrays.offsets_of(sizes), ascending_by(labels), topology.has_loops)

    return graph.derived(("component schedule", direction), build)


def solve_in_order(
    order: Schedule, links: Matrix, gain: Floats, base: Floats | float, stopping: Stopping, start: Floats | None = None
) -> Outcome:
    """Sweeps count as rounds, those of the slowest component. One round is left for the caller to check the result."""
    scores = np.zeros(links.row_count) if start is None else start.copy()
    shares = np.zeros(links.row_count) if start is None else start * gain
    equation = (*links.arrays, gain, np.atleast_1d(base))
    limits = (stopping.tolerance, stopping.max_iterations - 1)
    bounds = split_by_load(order.starts, 50_000)
    sweeps = run_ranges(_sweep, bounds, *order, *equation, *limits, scores, shares, work=links.size * 10, serial=True)
    return Outcome(scores, max(sweeps))


@kernel
def _sweep(
    first: int,
    last: int,
    starts: Ints,
    nodes: Indices,
    has_loops: bool,
    offsets: Indices,
    columns: Indices,
    weights: Floats,
    gain: Floats,
    base: Floats,
    tolerance: float,
    max_sweeps: int,
    scores: Floats,
    shares: Floats,
) -> int:
    most_sweeps = 0
    for component in range(first, last):
        start, stop = starts[component], starts[component + 1]
        sweeps, settled = 0, False
        while not settled and sweeps < max_sweeps:
            change = total = 0.0
            for place in range(start, stop):
                node = nodes[place]
                if not sweeps:
                    fetch_queued(offsets, columns, nodes, place, len(nodes))
                    later = nodes[min(place + _NODES_AHEAD, len(nodes) - 1)]
                    prefetch(scores, later)
                    prefetch(shares, later)
                    prefetch(gain, later)
                entry, last_entry = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
                score = term_at(base, node) + row_product(entry, last_entry, columns, weights, shares)
                change += abs(score - scores[node])
                total += score
                scores[node], shares[node] = score, score * gain[node]
            sweeps += 1
            settled = (stop - start == 1 and not has_loops) or not change > tolerance * total
        most_sweeps = max(most_sweeps, sweeps)
    return most_sweeps
