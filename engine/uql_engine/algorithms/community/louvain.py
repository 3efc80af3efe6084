"""Louvain (Blondel, Guillaume, Lambiotte and Lefebvre, 2008): O(m) per sweep, on a graph that shrinks each level."""

from __future__ import annotations

from uql_engine import arrays
from uql_engine.algorithms._partition import Mode, label_count
from uql_engine.algorithms.community._levels import (
    LeastGain,
    Level,
    MostLevels,
    MostSweeps,
    levels_output,
    levels_shape,
)
from uql_engine.algorithms.community._modularity import Gamma, SelfLoops
from uql_engine.catalog import Directed, GraphView, Output, Seed, Weights, algorithm
from uql_engine.runtime.gathering import gathered
from uql_engine.runtime.random import generator


@algorithm(levels_shape, example='{weight: "weight"}')
def louvain(
    graph: GraphView,
    *,
    weight: Weights = None,
    gamma: Gamma = 1.0,
    direction: Directed = "both",
    self_loops: SelfLoops = 1,
    phase1_loop_num: MostSweeps = None,
    min_modularity_increase: LeastGain = 2e-3,
    max_iterations: MostLevels = 1000,
    seed: Seed = 0,
    mode: Mode = 1,
) -> Output:
    """Communities of high modularity, found by moving nodes and merging them, level by level.

    Every node starts alone. A level sweeps the nodes in random order and moves each to the neighbouring community
    where it adds most to modularity, or out on its own. Each community then becomes one node of the next level, until
    a level changes nothing. The original nodes then move once more, as merging may have carried some along to where
    they do not belong, and the levels go on from there. `iterations` counts the levels, and `community_id` is the
    community's smallest `_uuid`.

    Direction, self-loops and parallel edges count as in `modularity`. An isolated node stays alone. A community may
    fall into unconnected parts, which `leiden` rules out.
    """
    random, sweeps = generator(seed), (phase1_loop_num, min_modularity_increase)
    level = first = Level.of(graph, gamma, direction, self_loops)
    communities = alone = arrays.indices(0, graph.node_count)
    levels, converged, may_return = 0, False, True
    while not converged and levels < max_iterations:
        levels += 1
        moved = level.moved(alone[: level.node_count], level.shuffled(random), *sweeps)
        converged = label_count(moved) == level.node_count
        if not converged:
            communities, level = gathered(moved, communities), level.merged(moved)
        elif may_return and 2 < levels < max_iterations:
            may_return, better = False, first.improved(communities, first.shuffled(random), *sweeps)
            if better is not None:
                communities, level, converged = better, first.merged(better), False
    return levels_output(
        graph, communities, mode, levels, converged, gamma=gamma, direction=direction, self_loops=self_loops
    )
