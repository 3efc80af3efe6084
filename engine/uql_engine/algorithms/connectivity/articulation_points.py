"""Articulation points, in O(n + m). `_lowpoints` has the method."""

from __future__ import annotations

from uql_engine import arrays
from uql_engine.algorithms._counting import occurrences
from uql_engine.algorithms.connectivity._lowpoints import search_forest
from uql_engine.catalog import ROW, GraphView, Output, Shape, algorithm


@algorithm(Shape({"pieces": int}, stats=("articulation_point_count",)), example='{order: "desc"}')
def articulation_points(graph: GraphView) -> Output:
    """The nodes whose removal would split a component.

    Only these nodes have a row, and `pieces` is the number of parts into which the component would fall. Direction,
    loops and parallel edges are ignored.
    """
    parents, children, climbs = search_forest(graph.topology)
    # A piece for each subtree that cannot get past the node, and one for all that lies above it.
    pieces = occurrences(graph.node_count, parents[climbs <= 1], children)
    points = arrays.indices_of(pieces > 1)
    return Output({ROW: points, "pieces": pieces[points]}, {"articulation_point_count": len(points)})
