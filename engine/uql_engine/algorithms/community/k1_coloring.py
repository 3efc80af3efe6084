"""Greedy colouring in node order, or by falling degree (Welsh and Powell, 1967): O(n + m)."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._partition import Mode, label_count, members_by_label, partition_output, partition_shape
from uql_engine.algorithms.community._coloring import greedy_colors
from uql_engine.algorithms.community._modularity import modularity_of
from uql_engine.algorithms.community._tally import links_of
from uql_engine.catalog import GraphView, Output, Param, Shape, algorithm


def _shape(params: Any) -> Shape:
    return partition_shape(params.mode, ("community_count", "modularity"))


@algorithm(_shape, example="{mode: 2}")
def k1_coloring(
    graph: GraphView,
    *,
    version: Annotated[
        Literal[1, 2], Param("1 takes the nodes by _uuid; 2 takes those with the most neighbours first.")
    ] = 2,
    loop_num: Annotated[int | None, Param("Has no effect, as one pass gives a proper colouring.", ge=1)] = None,
    mode: Mode = 1,
) -> Output:
    """Colours such that no two neighbours have the same one.

    Colours are 0, 1, 2 and so on. Node by node, `community_id` is set to the first that is still free there. This uses
    few colours, but not always the fewest. Direction, parallel edges and self-loops are ignored, so an isolated node
    has colour 0.
    """
    order = arrays.indices(0, graph.node_count)
    if version == 2:
        degrees = graph.simple().degrees
        ranks = (degrees.max(initial=0) - degrees).astype(np.uint32)
        _, order = members_by_label(ranks, label_count(ranks))
    colors = greedy_colors(links_of(graph.adjacency("both")), order)
    return partition_output(
        colors.astype(np.int64),
        mode,
        lambda: {"community_count": label_count(colors), "modularity": modularity_of(graph, colors)},
    )
