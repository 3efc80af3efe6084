"""Bridges, in O(n + m). `_lowpoints` has the method."""

from __future__ import annotations

from uql_engine.algorithms.connectivity._lowpoints import bridgeless_components
from uql_engine.algorithms.connectivity._union_find import edges_between
from uql_engine.catalog import ROW, GraphView, Output, Shape, algorithm


@algorithm(Shape({}, per="edge", stats=("bridge_count",)))
def bridges(graph: GraphView) -> Output:
    """The edges whose removal would split a component.

    These are the edges that lie on no cycle when direction is ignored. A loop is never a bridge, and neither is an
    edge that has a parallel one. Writeback stores true on the bridges.
    """
    found = edges_between(bridgeless_components(graph.topology), graph.sources, graph.targets)
    return Output({ROW: found}, {"bridge_count": len(found)})
