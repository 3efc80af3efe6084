"""The view of a graph that is too large for one machine, and the algorithms that can run on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from uql_engine.errors import ArgumentError
from uql_engine.graph.schema import Kind
from uql_engine.graph.topology import Direction, Topology
from uql_engine.graph.view import GraphView

if TYPE_CHECKING:  # algorithms import this module, and must not pay for the file readers
    from uql_engine.cluster.file_graph import FileGraph
    from uql_engine.cluster.layout import Rows
    from uql_engine.cluster.surveys import Extremes, Weighing

R = TypeVar("R")
_SERVED = (
    "degree, page_rank, connected_component (weak components), traverse (BFS), sssp, and lpa with loop_num "
    "(fixed rounds)"
)
# For each algorithm, the parameters that it cannot take as it likes, and the values that they may have.
_ALLOWED: Mapping[str, Mapping[str, tuple[Any, ...]]] = {
    "degree": {"time_property": (None,)},
    "page_rank": {},
    "connected_component": {"cc_type": (1,)},
    "traverse": {"traverse_type": ("bfs",)},
    "sssp": {"record_path": (False,)},
    "lpa": {"node_label_property": (None, "_id", "_uuid"), "node_weight_property": (None,)},
}


def require_served(name: str, values: Mapping[str, Any]) -> None:
    """Refuse a call that needs all the edges in one place, before any file is read."""
    if name not in _ALLOWED:
        _refuse(name)
    for parameter, allowed in _ALLOWED[name].items():
        if values[parameter] not in allowed:
            _refuse(f'{name} with this "{parameter}"')
    if name == "lpa" and values["loop_num"] is None:
        _refuse('lpa without "loop_num"')


def _refuse(what: str) -> NoReturn:
    raise ArgumentError(f"{what} cannot run on a projection of files. These can: {_SERVED}.")


class _EdgesElsewhere(Struct, frozen=True):
    """Stands in for a topology. An empty one would let code that reads the edges give a wrong answer."""

    node_count: int
    symmetric: bool

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        _refuse("What needs all the edges in one place")


class PartitionedView(GraphView, frozen=True, kw_only=True):
    """The snapshot has the nodes alone. The edges are reached through `fold_edges` and `map_rows`.

    Of a weighted view, only the lightest edge (0) and the heaviest (1) are known here, for the checks of weights.
    """

    whole: FileGraph
    weighing: Weighing | None = None
    extremes: Extremes | None = None

    @classmethod
    def over(cls, whole: FileGraph) -> PartitionedView:
        topology = _EdgesElsewhere(whole.nodes.nodes.size, whole.symmetric)
        return cls(whole.nodes, cast(Topology, topology), whole=whole)

    @property
    def edge_count(self) -> int:
        return (self.extremes or self.whole).edge_count

    def weighted(self, names: tuple[str, ...], *, lightest: bool = False) -> GraphView:
        from uql_engine.cluster.surveys import Weighing

        weighing = Weighing(names, lightest)
        extremes = self.whole.extremes(weighing)
        weights = np.array([weight for weight, _ in extremes.edges])
        return replace(PartitionedView.over(self.whole), weighing=weighing, extremes=extremes, weights=weights)

    def describe(self, kind: Kind, index: int) -> str:
        return self.extremes.edges[index][1] if self.extremes and kind == "edge" else super().describe(kind, index)

    def fold_edges(self, function: Callable[[GraphView], R], merge: Callable[[R, R], R]) -> R:
        """Merge, in file order, what a function gives for views of all the nodes and some of the edges, as written."""
        return self.whole.fold_edges(function, merge, self.weighing)

    def map_rows(
        self,
        function: Callable[[Any], R],
        direction: Direction,
        loops: int = 1,
        prepare: Callable[[Rows], Any] | None = None,
    ) -> Iterator[R]:
        """Yield `function(rows)` for the parts of an adjacency, in node order. It is sent to each worker once."""
        from uql_engine.cluster.layout import Arrangement

        direction = "both" if self.topology.symmetric else direction
        return self.whole.layout(Arrangement(direction, loops, self.weighing, prepare)).map(function)
