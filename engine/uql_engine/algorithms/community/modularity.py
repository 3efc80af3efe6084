"""The modularity of a given partition (Newman and Girvan, 2004; directed, Leicht and Newman, 2008): O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.community._labels import CommunityProperty, Labels, nulls_apart
from uql_engine.algorithms.community._modularity import Gamma, SelfLoops, modularity_of
from uql_engine.arrays import MISSING
from uql_engine.catalog import Directed, GraphView, Output, Shape, Weights, algorithm

_COLUMNS = {"community_count": int, "modularity": float}


@algorithm(Shape(_COLUMNS, per=None, stats=tuple(_COLUMNS)), example='{community_property: "team"}')
def modularity(
    graph: GraphView,
    *,
    community_property: CommunityProperty,
    weight: Weights = None,
    gamma: Gamma = 1.0,
    direction: Directed = "both",
    self_loops: SelfLoops = 1,
) -> Output:
    """How well a property divides the graph into communities.

    Modularity is the share of the weight that lies inside communities, less `gamma` times the share that would lie
    there if the edges were rewired at random with every node keeping its degree. It is 0 for a graph without weight.
    With `in` or `out`, nodes keep their in-degree and their out-degree, and a self-loop counts once. Parallel edges add
    up. A node whose property is null is a community of its own. NetworkX counts as `self_loops: 2` does.
    """
    codes, values = Labels.of(community_property)
    communities = nulls_apart(codes, len(values))
    stats = {
        "community_count": len(values) + np.count_nonzero(codes == MISSING),
        "modularity": modularity_of(graph, communities, gamma=gamma, direction=direction, self_loops=self_loops),
    }
    return Output({name: [value] for name, value in stats.items()}, stats)
