"""Parameters that name nodes or properties. Users write names; the algorithm receives indices or columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.catalog.parameters import Param
from uql_engine.errors import ArgumentError, DataError, UnknownNameError
from uql_engine.graph.elements import HIGHEST_UUID
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.view import GraphView


@dataclass(frozen=True, kw_only=True)
class Nodes(Param):
    """One or more `_id`s, received as distinct node indices: ascending, or as given with `keep_order`.

    `uuid_name` is a second name under which users give `_uuid`s. With `integers_are_uuids`, an integer is a `_uuid`
    unless some `_id` in the graph is all digits.
    """

    uuid_name: str | None = None
    keep_order: bool = False
    integers_are_uuids: bool = False

    written_as: ClassVar[Any] = list[str | int]
    described_as: ClassVar[str] = "a node or a list of nodes"

    def names(self) -> tuple[str, ...]:
        return (*self.aliases, self.uuid_name) if self.uuid_name else self.aliases

    def bind(self, value: list[str | int], given_as: str, view: GraphView) -> Any:
        by_uuid = given_as == self.uuid_name
        if by_uuid and any(issubclass(kind, str) for kind in set(map(type, value))):
            raise ArgumentError(f'"{given_as}" takes _uuids, which are integers.')
        graph = view.snapshot
        positions = _find_uuids(graph, value) if by_uuid else self._find_ids(graph, value)
        found = view.node_indices(positions)
        for index in np.flatnonzero(found == MISSING)[:1]:
            cause = "is not in the graph" if positions[index] == MISSING else "is left out by the node filter"
            raise UnknownNameError(f'The node "{value[index]}" in "{given_as}" {cause}.')
        return _in_order(found) if self.keep_order else arrays.distinct(found)

    def _find_ids(self, graph: Graph, nodes: list[str | int]) -> Indices:
        positions = graph.find_ids(pl.Series(list(map(str, nodes)), dtype=pl.String))
        if self.integers_are_uuids:
            places = [place for place, node in enumerate(nodes) if isinstance(node, int)]
            if places and not graph.memo("has digit ids", partial(_has_digit_ids, graph)):
                positions = positions.copy()
                positions[places] = _find_uuids(graph, [nodes[place] for place in places])
        return positions


class Node(Nodes):
    """Exactly one node, received as its index."""

    described_as: ClassVar[str] = "one node"

    def bind(self, value: list[str | int], given_as: str, view: GraphView) -> Any:
        if len(value) != 1:
            raise ArgumentError(f'"{given_as}" takes one node, not {len(value)}.')
        return int(super().bind(value, given_as, view)[0])


@dataclass(frozen=True, kw_only=True)
class NodeProperty(Param):
    """A property name, received as a Polars column with a row per node. `numeric` asks for finite Float64s."""

    numeric: bool = False

    written_as: ClassVar[Any] = str
    described_as: ClassVar[str] = "a node property"

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        return view.numbers("node", value) if self.numeric else view.property("node", value)


class NodeProperties(NodeProperty):
    """One or more property names, received as a list of columns."""

    written_as: ClassVar[Any] = list[str]
    described_as: ClassVar[str] = "a node property or a list of them"

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        return [NodeProperty.bind(self, name, given_as, view) for name in value]


class EdgeProperty(Param):
    """A property name, received as a Polars column with a row per edge."""

    written_as: ClassVar[Any] = str
    described_as: ClassVar[str] = "an edge property"

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        return view.property("edge", value)


@dataclass(frozen=True, kw_only=True)
class Weight(Param):
    """Edge properties that weigh the view. It is received as `graph.weights`; `ge` and `gt` bound the weights.

    Several properties are summed or, with `lightest`, the least one counts.
    """

    lightest: bool = False
    aliases: tuple[str, ...] = ("edge_schema_property", "edge_weight_property")

    written_as: ClassVar[Any] = list[str]
    described_as: ClassVar[str] = "a numeric edge property or a list of them"

    def apply(self, names: list[str], given_as: str, view: GraphView) -> GraphView:
        if not names:
            raise ArgumentError(f'"{given_as}" takes at least one edge property.')
        view = view.weighted(tuple(names), lightest=self.lightest)
        assert view.weights is not None
        least = view.arc_weight_memo("least", partial(view.weights.min, initial=np.inf))
        if (self.ge is not None and least < self.ge) or (self.gt is not None and least <= self.gt):
            edge = view.describe("edge", int(view.weights.argmin()))
            cause = "negative" if least < 0 else "too small"
            bound = f"at least {self.ge}" if self.gt is None else f"above {self.gt}"
            raise DataError(f'The weight "{" + ".join(names)}" is {cause} ({least:g}) on {edge}; it must be {bound}.')
        return view

    def bind(self, value: Any, given_as: str, view: GraphView) -> Any:
        return view.weights


def _find_uuids(graph: Graph, uuids: list[Any]) -> Indices:
    try:
        return graph.nodes.find_uuids(pl.Series(np.array(uuids, np.int64)))
    except OverflowError:  # no `_uuid` is that large, and none is 0
        return _find_uuids(graph, [uuid if 0 < uuid <= HIGHEST_UUID else 0 for uuid in uuids])


def _has_digit_ids(graph: Graph) -> bool:
    return bool(graph.ids.text(graph.nodes.live()).str.contains("^[0-9]+$").any())


def _in_order(nodes: Indices) -> Indices:
    return nodes[np.sort(np.unique(nodes, return_index=True)[1])]
