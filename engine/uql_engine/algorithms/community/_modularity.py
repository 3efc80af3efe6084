"""The weight inside and around each community, and the modularity that follows. One pass over the edges: O(n + m)."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Array, Floats, Indices, Mask
from uql_engine.catalog import GraphView, Param
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, kernel, run_ranges, split_evenly

Gamma = Annotated[float, Param("The resolution: above 1 favours smaller communities, below 1 larger ones.", gt=0)]
SelfLoops = Annotated[Literal[1, 2], Param("How often a self-loop counts where direction is ignored.")]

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
    undirected = graph.topology.undirected
    sums = np.zeros((int(labels.max(initial=0)) + 1, 3))
    run_ranges(
        _sum_by_community,
        split_evenly(graph.edge_count, 2_000_000),
        graph.sources,
        graph.targets,
        safe_weights(graph.weights),
        np.empty(0, np.bool_) if undirected is None else undirected,
        direction == "both",
        self_loops if direction == "both" else 1,
        arrays.plain(labels),
        sums,
        serial=True,
    )
    return CommunityWeights(*sums.T)


def safe_weights(weights: Floats | None) -> Floats:
    """Rescale weights whose sums or products could leave the range of a float. None becomes an empty array."""
    if weights is None:
        return np.empty(0)
    heaviest = weights.max(initial=0)
    return weights if heaviest == 0 or _SAFE_WEIGHTS[0] < heaviest < _SAFE_WEIGHTS[1] else weights / heaviest


@inline_kernel
def weight_at(weights: Floats, index: int) -> float:
    """Read a weight, where an empty array means that all are 1."""
    return weights[index] if len(weights) else 1.0


@kernel
def _sum_by_community(
    start: int,
    stop: int,
    sources: Indices,
    targets: Indices,
    weights: Floats,
    undirected: Mask,
    all_undirected: bool,
    self_loops: int,
    labels: Indices,
    sums: Floats,
) -> None:
    for edge in range(start, stop):
        weight = weight_at(weights, edge)
        back = weight if all_undirected or (len(undirected) > 0 and undirected[edge]) else 0.0
        tail, head = labels[sources[edge]], labels[targets[edge]]
        if tail == head:
            sums[tail, 0] += weight * self_loops if sources[edge] == targets[edge] else weight + back
        else:
            sums[tail, 1] += weight
            sums[tail, 2] += back
            sums[head, 1] += back
            sums[head, 2] += weight
