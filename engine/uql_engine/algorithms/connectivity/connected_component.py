"""Weak or strong components, in O(n + m). `_components` has the methods."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

from uql_engine.algorithms._partition import Mode, partition_output, partition_shape
from uql_engine.algorithms.community._modularity import modularity_of
from uql_engine.algorithms.connectivity._components import (
    component_statistics,
    strong_leaders,
    weak_components,
)
from uql_engine.arrays import Indices
from uql_engine.catalog import GraphView, Output, Param, Shape, Weight, algorithm
from uql_engine.catalog.shape import Stats
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import Topology

_STRONG = 2
_SIZE_STATISTICS = ("community_count", "largest_community_size")


@dataclass(frozen=True, kw_only=True)
class _ModularityWeight(Param):
    """Received as a second, weighted view, so that an edge with a null weight still joins its ends."""

    aliases: tuple[str, ...] = Weight.aliases

    written_as: ClassVar[Any] = Weight.written_as
    described_as: ClassVar[str] = Weight.described_as

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        return Weight(ge=0).apply(value, given_as, view)


def _joined_labels(first: Indices, second: Indices) -> Indices:
    """Given the components of two sets of edges, return those of both: each node joins its two labels."""
    return weak_components(Topology(len(first), first, second)).take(first)


def _shape(params: Any) -> Shape:
    stats = (*_SIZE_STATISTICS, "modularity") if params.calc_modularity else _SIZE_STATISTICS
    return replace(partition_shape(params.mode, stats), direction="out" if params.cc_type == _STRONG else "both")


@algorithm(_shape, example='{mode: 2, order: "desc"}')
def connected_component(
    graph: GraphView,
    *,
    cc_type: Annotated[Literal[1, 2], Param("1 finds weak components, 2 strong ones.")] = 1,
    mode: Mode = 1,
    calc_modularity: Annotated[bool, Param("Add the statistic modularity.")] = False,
    weight: Annotated[GraphView | None, _ModularityWeight("Each edge's strength, for the modularity only.")] = None,
) -> Output:
    """The groups of nodes that paths hold together.

    A weak component ignores direction. In a strong one, every node reaches every other along the edges' direction.
    An isolated node is a component of its own, and loops and parallel edges change nothing. `community_id` is the
    lowest `_uuid` in the component. The modularity ignores direction, and counts a loop twice in a node's degree.
    """
    topology = graph.topology
    if cc_type == _STRONG and not topology.symmetric:
        labels = strong_leaders(topology)
    elif isinstance(graph, PartitionedView):
        labels = graph.fold_edges(lambda some: weak_components(some.topology), _joined_labels)
    else:
        labels = weak_components(topology)

    def stats() -> Stats:
        found: dict[str, float] = dict(zip(_SIZE_STATISTICS, component_statistics(labels), strict=True))
        if calc_modularity:
            found["modularity"] = modularity_of(weight or graph, labels, self_loops=2)
        return found

    return partition_output(graph.uuids("node", labels).to_numpy(), mode, stats)
