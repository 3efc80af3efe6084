"""A first look at a graph, in O(n + m) without the diameter."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from uql_engine.algorithms.connectivity._components import component_statistics, strong_components, weak_components
from uql_engine.algorithms.connectivity._diameter import diameter_of
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import GraphView, Output, Param, Shape, algorithm
from uql_engine.graph.topology import SimpleAdjacency
from uql_engine.runtime import kernel, run_ranges, split_by_load

_COLUMNS = {
    "node_count": int,
    "edge_count": int,
    "loop_count": int,
    "parallel_edge_count": int,
    "isolated_count": int,
    "density": float,
    "min_degree": int,
    "median_degree": float,
    "average_degree": float,
    "max_degree": int,
    "degree_deviation": float,
    "reciprocity": float,
    "assortativity": float,
    "weak_component_count": int,
    "largest_weak_component": int,
    "strong_component_count": int,
    "largest_strong_component": int,
}


def _shape(params: Any) -> Shape:
    columns = {**_COLUMNS, "diameter": int} if params.diameter else _COLUMNS
    return Shape(columns, per=None, stats=tuple(columns))


@algorithm(_shape, example="{diameter: true}")
def graph_summary(
    graph: GraphView,
    *,
    diameter: Annotated[bool, Param("Add the diameter, which can take a search from every node.")] = False,
) -> Output:
    """One row of figures about the whole graph: its size, degrees and components.

    A degree counts every edge, and a loop twice; `degree_deviation` is the population's. An isolated node has degree
    0. `parallel_edge_count` is the edges beyond the first between two different nodes, in either direction.

    The other figures ignore loops and repeated edges. `density` is the share of ordered pairs of nodes that an edge
    leads between, and `reciprocity` the share of those with an edge back; an undirected edge leads both ways.
    `assortativity` is the correlation between the neighbour counts of joined nodes, and `diameter` the most hops
    between two nodes of one component; both ignore direction. A figure that is undefined is null.
    """
    node_count, simple = graph.node_count, graph.simple()
    pair_count, arc_count = len(simple.targets) // 2, len(graph.simple("out").targets)
    loop_count = int(np.count_nonzero(graph.sources == graph.targets))
    weak = weak_components(graph.topology)
    strong = weak if graph.topology.symmetric else strong_components(graph.topology)
    figures: dict[str, Any] = {
        "node_count": node_count,
        "edge_count": graph.edge_count,
        "loop_count": loop_count,
        "parallel_edge_count": graph.edge_count - loop_count - pair_count,
        "density": arc_count / max(node_count * (node_count - 1), 1),
        "reciprocity": 2 * (arc_count - pair_count) / arc_count if arc_count else None,
        "assortativity": _assortativity(simple),
        **_degree_spread(graph.adjacency("both", loops=2).degrees),
    }
    for kind, labels in (("weak", weak), ("strong", strong)):
        figures[f"{kind}_component_count"], figures[f"largest_{kind}_component"] = component_statistics(labels)
    if diameter:
        figures["diameter"] = diameter_of(graph, weak) if node_count else None
    return Output({name: [value] for name, value in figures.items()}, figures)


def _degree_spread(degrees: Ints) -> dict[str, float | None]:
    measures: dict[str, Any] = {
        "min_degree": np.min,
        "median_degree": np.median,
        "average_degree": np.mean,
        "max_degree": np.max,
        "degree_deviation": np.std,
    }
    spread = {name: measure(degrees).item() if len(degrees) else None for name, measure in measures.items()}
    return {**spread, "isolated_count": int(np.count_nonzero(degrees == 0))}


def _assortativity(simple: SimpleAdjacency) -> float | None:
    """Pearson's correlation over the two ends of every arc (Newman, 2002)."""
    degrees = simple.degrees.astype(np.float64)
    deviations = degrees - np.square(degrees).sum() / max(len(simple.targets), 1)
    variance = (degrees * np.square(deviations)).sum()
    if variance == 0:
        return None
    parts = run_ranges(_sum_products, split_by_load(simple.offsets), simple.offsets, simple.targets, deviations)
    return float(np.clip(np.sum(parts) / variance, -1, 1))


@kernel
def _sum_products(start: int, stop: int, offsets: Indices, targets: Indices, values: Floats) -> float:
    total = 0.0
    for node in range(start, stop):
        around = 0.0
        for arc in range(offsets[node], offsets[node + 1]):
            around += values[targets[arc]]
        total += values[node] * around
    return total
