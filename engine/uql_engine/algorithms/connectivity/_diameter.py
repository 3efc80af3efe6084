"""The greatest finite distance, with direction ignored, from as few searches as bounds allow.

Single searches, from far and from central nodes in turn, bound every node's eccentricity (Takes and Kosters, 2011).
The nodes still in doubt are then searched in batches, from the rim inwards (Crescenzi et al., 2013). Where all nodes
are about equally central, as in a random graph, that is most of them: O(nm) at worst.
"""

from __future__ import annotations

from itertools import count

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._bfs import eccentricities, hop_distances
from uql_engine.algorithms._counting import ascending_by, occurrences
from uql_engine.arrays import MISSING, Indices, Ints
from uql_engine.graph.view import GraphView

_FEWEST_ROUNDS = 3
_BATCH_SIZE = 128


def diameter_of(graph: GraphView, components: Indices) -> int:
    """`components` labels the weak ones."""
    bounds = _Bounds(graph, occurrences(graph.node_count, components)[components].astype(np.int64) - 1)
    in_doubt = graph.node_count
    for finished_rounds in count():
        before, in_doubt = in_doubt, int(np.count_nonzero(bounds.upper > bounds.longest))
        # The deeper the graph, the less work the searches of a batch share, and the less a round need rule out.
        worthwhile = (before - in_doubt - 2) * bounds.longest > _BATCH_SIZE
        if not in_doubt or (finished_rounds >= _FEWEST_ROUNDS and not worthwhile):
            break
        reached = bounds.search(int(bounds.upper.argmax()))
        centrality = graph.adjacency("both").degrees[reached] - (bounds.lower[reached] << 32)
        bounds.search(int(reached[centrality.argmax()]))
    longest, depths = bounds.longest, bounds.depths
    doubtful = arrays.indices_of(bounds.upper > longest)
    doubtful = doubtful[ascending_by(depths[doubtful])[::-1]]
    while len(doubtful) and 2 * int(depths[doubtful[0]]) > longest:
        longest = max(longest, int(eccentricities(graph, "both", doubtful[:_BATCH_SIZE]).max()))
        doubtful = doubtful[_BATCH_SIZE:]
    return longest


class _Bounds:
    """Two nodes can be more than `longest` apart only if both have an `upper` bound above it."""

    def __init__(self, graph: GraphView, upper: Ints) -> None:
        self._graph = graph
        self.longest, self.upper, self.lower = 0, upper, np.zeros(graph.node_count, np.int64)
        self.depths = np.full(graph.node_count, MISSING, np.uint32)  # hops from the most central source so far
        self._best_source = (0, 0)

    def search(self, source: int) -> Indices:
        """Tighten the bounds by one search, and return the nodes that it reached."""
        all_hops = hop_distances(self._graph, "both", source)
        reached = arrays.indices_of(all_hops != MISSING)
        hops, upper = all_hops[reached].astype(np.int64), self.upper[reached]
        eccentricity = int(hops.max())
        self.longest = max(self.longest, eccentricity)
        self.upper[reached] = np.minimum(upper, hops + (hops * (upper > self.longest)).max())
        self.lower[reached] = np.maximum(self.lower[reached], np.maximum(hops, eccentricity - hops))
        if (merit := (len(reached), -eccentricity)) > self._best_source:
            self._best_source, self.depths = merit, all_hops
        return reached
