"""The weight inside and around each community, and the modularity that follows. One pass over the edges: O(n + m)."""

from __future__ import annotations

from functools import reduce
from typing import Annotated, Literal, NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import Array, Floats, Indices
from uql_engine.catalog import GraphView, Param
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import Direction
from uql_engine.runtime import kernel, run_ranges, split_evenly

Gamma = Annotated[float, Param("The resolution: above 1 favours smaller communities, below 1 larger ones.", gt=0)]
SelfLoops = Annotated[Literal[1, 2], Param("How often a self-loop counts where direction is ignored.")]

_BLOCK = 1024
_FEWEST_EDGES_PER_RANGE = 250_000
_SAFE_WEIGHTS = (1e-50, 1e50)


class CommunityWeights(NamedTuple):
    """By label, the weight of the arcs that stay inside a community, that leave it, and that enter it."""

    inside: Floats
    leaving: Floats
    entering: Floats


def modularity_of(
    graph: GraphView, labels: Array, *, gamma: float = 1.0, direction: Direction = "both", self_loops: int = 1
) -> float:
    """Return the modularity of a partition under the view's weights, or 0 if they sum to 0.

    `labels` gives each node an integer from 0 to `node_count` - 1, such as the index of its community's first node.
    """
    inside, leaving, entering = community_weights(graph, labels, direction, self_loops)
    total = inside.sum() + leaving.sum()
    if total == 0:
        return 0.0
    return float(inside.sum() / total - gamma * ((inside + leaving) / total * ((inside + entering) / total)).sum())


def community_weights(graph: GraphView, labels: Array, direction: Direction, self_loops: int) -> CommunityWeights:
    """Sum the arcs by community, in the units of `safe_weights`. With `both`, an edge is an arc each way."""
    if isinstance(graph, PartitionedView):
        return graph.fold_edges(
            lambda some: community_weights(some, labels, direction, self_loops),
            lambda first, second: CommunityWeights(*map(np.add, first, second)),
        )
    labels, weights = arrays.plain(labels), safe_weights(graph.weights)
    leaving, inside, loops, entering = _sums(labels, graph.sources, graph.targets, weights)
    if direction == "both":
        crossing = leaving + entering
        return CommunityWeights(2 * inside + self_loops * loops, crossing, crossing)
    if (undirected := graph.topology.undirected) is not None:
        weights = weights[undirected] if len(weights) else weights
        back = _sums(labels, graph.targets[undirected], graph.sources[undirected], weights)
        leaving, inside, entering = leaving + back[0], inside + back[1], entering + back[3]
    return CommunityWeights(inside + loops, leaving, entering)


def _sums(labels: Indices, sources: Indices, targets: Indices, weights: Floats) -> Floats:
    """Return four rows, by label: the edges that leave, that stay inside, that are self-loops, and that enter."""
    count = int(labels.max(initial=0)) + 1
    size = max(_FEWEST_EDGES_PER_RANGE, 8 * count)  # each range has sums of its own
    narrow = labels.astype(np.uint8) if count <= 256 else labels  # bytes stay in the cache
    sums = run_ranges(_add_edges, split_evenly(len(sources), size), sources, targets, weights, narrow, count)
    return reduce(np.add, sums or [np.zeros(4 * count)]).reshape(count, 4).T


def safe_weights(weights: Floats | None) -> Floats:
    """Rescale weights whose sums or products could leave the range of a float. None becomes an empty array."""
    if weights is None:
        return np.empty(0)
    heaviest = weights.max(initial=0)
    return weights if heaviest == 0 or _SAFE_WEIGHTS[0] < heaviest < _SAFE_WEIGHTS[1] else weights / heaviest


@kernel
def _add_edges(
    start: int, stop: int, sources: Indices, targets: Indices, weights: Floats, labels: Array, label_count: int
) -> Floats:
    """Add to four cells for each label. Cells are looked up a block ahead, so that no read waits for a write."""
    sums = np.zeros(4 * label_count + 1)
    tail_cells, head_cells, spare_cell = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64), len(sums) - 1
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        starts, ends, block_weights = sources[first:last], targets[first:last], weights[first:last]
        for edge in range(len(starts)):
            tail, head = np.int64(labels[starts[edge]]), np.int64(labels[ends[edge]])
            tail_cells[edge] = 4 * tail + int(tail == head) + int(starts[edge] == ends[edge])
            head_cells[edge] = spare_cell if tail == head else 4 * head + 3
        for edge in range(len(starts)):
            sums[tail_cells[edge]] += weight_at(block_weights, edge)
            sums[head_cells[edge]] += weight_at(block_weights, edge)
    return sums[:-1]
