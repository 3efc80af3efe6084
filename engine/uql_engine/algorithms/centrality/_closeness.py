"""What closeness, harmonic and graph centrality share: a tally of each node's distances to the others."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import hops_from, hops_to
from uql_engine.algorithms._dijkstra import Network, Search, begin, network_of, new_search, settle
from uql_engine.algorithms._reach import split_sources
from uql_engine.algorithms._tallies import merge_tallies, new_tallies, record
from uql_engine.algorithms.centrality._sampling import EXACT, draw_sample
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import ROW, GraphView, Output, Shape
from uql_engine.errors import DataError
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import fold_ranges, items_in_shares, kernel, run_ranges
from uql_engine.runtime.random import generator
from uql_engine.runtime.ranges import Bounds

CENTRALITY = Shape({"centrality": float})


class Distances(NamedTuple):
    """Each row's distances to the `reached` nodes among its `candidates`: the other nodes, or those of a sample."""

    nodes: Indices
    candidates: Floats
    reached: Floats
    total: Floats
    reciprocals: Floats
    farthest: Floats

    def scored(self, numerators: Floats | float, denominators: Floats | float) -> Output:
        """Score the rows by a quotient, and those that reach nothing 0."""
        with np.errstate(over="ignore"):
            scores = np.divide(numerators, denominators, out=np.zeros(len(self.nodes)), where=self.reached > 0)
        if not np.isfinite(scores).all():
            raise DataError("The weights are so small that the scores overflow.")
        return Output({ROW: self.nodes, "centrality": scores})


def measure(graph: GraphView, direction: Direction, ids: Indices | None, sample_size: int, seed: int) -> Distances:
    nodes = arrays.indices(0, graph.node_count) if ids is None else arrays.plain(ids)
    if ids is not None or sample_size == EXACT:
        tallies = (hops_from if graph.weights is None else _lengths_from)(graph, direction, nodes)
        return Distances(nodes, np.full(len(nodes), graph.node_count - 1.0), *tallies.T)
    sample = draw_sample(graph.node_count, sample_size, generator(seed))
    candidates = np.full(graph.node_count, float(len(sample)))
    candidates[sample] -= 1
    tallies = (hops_to if graph.weights is None else _lengths_to)(graph, direction, sample)
    return Distances(nodes, candidates, *tallies.T)


def _lengths_from(graph: GraphView, direction: Direction, sources: Indices) -> Floats:
    network = network_of(graph, direction)
    work = 4 * len(sources) * network.size

    def tally_share(some: Indices, bounds: Bounds) -> Floats:
        tallies = new_tallies(len(some))
        arguments = (some, network, True, tallies)
        run_ranges(_tally_lengths, bounds, *arguments, scratch=lambda: (new_search(network),), work=work)
        return tallies

    return np.concatenate([*items_in_shares(tally_share, sources, split_sources(graph, direction, sources))])


def _lengths_to(graph: GraphView, direction: Direction, goals: Indices) -> Floats:
    network, count = network_of(graph, REVERSE[direction]), graph.node_count

    def tally_range(start: int, stop: int, search: Search) -> Floats:
        tallies = new_tallies(count)
        _tally_lengths.sized(4 * len(goals) * network.size)(start, stop, goals, network, False, tallies, search)
        return tallies

    bounds = split_sources(graph, REVERSE[direction], goals)
    return fold_ranges(tally_range, bounds, merge_tallies, new_tallies(count), scratch=lambda: (new_search(network),))


@kernel
def _tally_lengths(
    start: int, stop: int, sources: Indices, network: Network, by_source: bool, tallies: Floats, search: Search
) -> None:
    distances, order = search.distances, search.order
    for row in range(start, stop):
        begin(search, sources[row])
        for index in range(1, settle(network, search, np.inf, len(distances))):
            node = order[index]
            record(tallies, row if by_source else np.int64(node), distances[node], 1)
