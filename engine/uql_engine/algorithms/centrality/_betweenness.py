"""What the betweenness of nodes and of edges share: the parameters, the choice of sources, and the sums."""

from __future__ import annotations

from functools import partial
from operator import iadd
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.algorithms._bfs import UNBOUNDED
from uql_engine.algorithms._dijkstra import TIE, Network, network_of
from uql_engine.algorithms._reach import split_sources
from uql_engine.algorithms.centrality._brandes import add_dependencies, new_workspace
from uql_engine.algorithms.centrality._brandes_in_lanes import Lanes, add_dependencies_in_lanes, new_lanes, suits_lanes
from uql_engine.algorithms.centrality._sampling import EXACT, draw_sample
from uql_engine.arrays import MISSING, Floats, Indices
from uql_engine.catalog import GraphView, Node, Output, Param
from uql_engine.errors import ArgumentError
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import current_job, fold_ranges, split_evenly, spread_ranges
from uql_engine.runtime.random import generator
from uql_engine.runtime.vectors import ROW_WIDTH

Normalized = Annotated[bool, Param("Divide by the number of pairs.")]
Simple = Annotated[bool, Param("Count the lightest edges between two nodes as one, and leave out the rest.")]
MaxPathLength = Annotated[int | None, Param("Skip pairs that are further apart, in edges or in weight.", ge=1)]
Constant = Annotated[
    float | None,
    Param("End sampling once the dependencies on chosen exceed this times n. 2 if only chosen is given.", gt=0),
]
Chosen = Annotated[int | None, Node("The node that constant watches. Drawn at random if only constant is given.")]
_DEFAULT_CONSTANT = 2.0
_ARCS_PER_RANGE = 300_000


class Sampling(NamedTuple):
    size: int
    constant: float | None
    chosen: int | None
    seed: int


class Betweenness(Struct, frozen=True):
    graph: GraphView
    direction: Direction
    simple: bool
    max_path_length: int | None
    sampling: Sampling

    def of_nodes(self, *, normalized: bool) -> Output:
        count = self.graph.node_count
        network = self._simplified()[0] if self.simple else network_of(self.graph, self.direction)
        scores, source_count = self._sum(network, of_arcs=False)
        return self._scaled(scores, source_count, (count - 1) * (count - 2) if normalized else None)

    def of_edges(self, *, normalized: bool) -> Output:
        graph, edges = self.graph, self.graph.adjacency(self.direction).edges
        if self.simple:
            network, kept, slots = self._simplified()
            scores, source_count = self._sum(network, of_arcs=True)
            edges, scores = edges[kept], scores[slots] / np.bincount(slots)[slots]
        else:
            scores, source_count = self._sum(network_of(graph, self.direction), of_arcs=True)
        pairs = graph.node_count * (graph.node_count - 1) if normalized else None
        return self._scaled(np.bincount(edges, scores, graph.edge_count).astype(float), source_count, pairs)

    def _scaled(self, scores: Floats, source_count: int, ordered_pairs: int | None) -> Output:
        if ordered_pairs is not None:
            divisor = max(ordered_pairs, 1)
        else:
            divisor = 2 if self.direction == "both" or self.graph.topology.symmetric else 1
        sampled_share = source_count / self.graph.node_count if source_count else 1
        return Output({"centrality": scores / (divisor * sampled_share)}, {"source_count": source_count})

    def _simplified(self) -> tuple[Network, Indices, Indices]:
        """Return one arc for each joined pair, the lightest of the given arcs, and which new arc each of those is."""
        graph, simple, network = self.graph, self.graph.simple(self.direction), network_of(self.graph, self.direction)
        firsts = np.arange(graph.node_count) * graph.node_count
        pairs = firsts.repeat(graph.adjacency(self.direction).degrees) + network.targets
        slots = arrays.slots_in(firsts.repeat(simple.degrees) + simple.targets, pairs)
        kept, lengths = arrays.indices_of(slots != MISSING), network.lengths
        if len(lengths):
            lengths = np.full(len(simple.targets), np.inf)
            np.minimum.at(lengths, slots[kept], network.lengths[kept])
            kept = kept[network.lengths[kept] <= lengths[slots[kept]] * (1 + TIE)]
        return network._replace(offsets=simple.offsets, targets=simple.targets, lengths=lengths), kept, slots[kept]

    def _sum(self, network: Network, *, of_arcs: bool) -> tuple[Floats, int]:
        """Sum the dependencies over the sources, in a fixed order, and say how many sources that took."""
        count, radius = self.graph.node_count, (self.max_path_length or np.inf) * (1 + TIE)
        sources, watched, enough = self._sources()
        scores, scratch = np.zeros(len(network.targets) if of_arcs else count), partial(new_workspace, network)

        def search_range(start: int, stop: int, *scratch: Any) -> tuple[Floats, Floats]:
            """Return the dependencies that were asked for, and those on the nodes."""
            on_nodes, on_arcs = np.zeros(count), np.zeros(len(network.targets) if of_arcs else 0)
            add = add_dependencies.sized(4 * len(sources) * network.size)
            add(sources[start:stop], network, radius, on_nodes, on_arcs, *scratch)
            return on_arcs if of_arcs else on_nodes, on_nodes

        if enough == np.inf:
            last_hop = int(min(radius / network.shortest, UNBOUNDED))
            with replace(current_job(), cluster=None):  # the trial is small
                in_lanes = not of_arcs and suits_lanes(self.graph, self.direction, sources, last_hop)
            if in_lanes:
                return self._sum_in_lanes(network, sources, last_hop), len(sources)
            bounds = split_sources(self.graph, self.direction, sources, last_hop)
            total = fold_ranges(lambda *each: search_range(*each)[0], bounds, iadd, scores, scratch=scratch)
            return total, len(sources)
        watched_score, source_count = 0.0, 0
        for asked, on_nodes in spread_ranges(search_range, split_evenly(len(sources), 1), scratch=scratch):
            scores += asked
            source_count, watched_score = source_count + 1, watched_score + on_nodes[watched]
            if watched_score > enough:
                break
        return scores, source_count

    def _sum_in_lanes(self, network: Network, sources: Indices, last_hop: int) -> Floats:
        graph, count, work = self.graph, self.graph.node_count, len(sources) * network.size
        back = (graph.simple if self.simple else graph.adjacency)(REVERSE[self.direction])
        lists = network.offsets, network.targets, back.offsets, back.targets

        def search_range(start: int, stop: int, lanes: Lanes) -> Floats:
            scores = np.zeros(count)
            for first in range(start, stop, ROW_WIDTH):
                batch = sources[first : first + ROW_WIDTH]
                if not add_dependencies_in_lanes.sized(work)(batch, *lists, last_hop, scores, lanes):
                    one_by_one = add_dependencies.sized(work)
                    one_by_one(batch, network, float(last_hop), scores, np.zeros(0), *new_workspace(network))
            return scores

        bounds = split_evenly(len(sources), ROW_WIDTH * (_ARCS_PER_RANGE // network.size + 1))
        return fold_ranges(search_range, bounds, iadd, np.zeros(count), scratch=lambda: (new_lanes(count),))

    def _sources(self) -> tuple[Indices, int, float]:
        """Return the sources, and a node whose summed dependencies end the sampling once they exceed a bound."""
        count, (size, constant, chosen, seed) = self.graph.node_count, self.sampling
        stops_early = constant is not None or chosen is not None
        if size == EXACT:
            if stops_early:
                raise ArgumentError('"constant" and "chosen" end sampling early, so they need a "sample_size".')
            return arrays.indices(0, count), 0, np.inf
        random = generator(seed)
        sources = draw_sample(count, size, random)
        watched = int(random.integers(max(count, 1))) if chosen is None else chosen
        return sources, watched, (constant or _DEFAULT_CONSTANT) * count if stops_early else np.inf
