"""Partial paths of one shape, held as columns."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from uql.planner.stages import Leg, Stop
from uql_engine.arrays import Array, Indices, Mask
from uql_engine.graph.neighbors import Arcs
from uql_engine.graph.paths import paths
from uql_engine.graph.topology import REVERSE, Direction


class Move(Struct, frozen=True):
    """A leg and the stop that it arrives at. A pattern can be walked either way from the stop at which it starts."""

    leg: Leg
    stop: Stop
    leftward: bool = False

    @property
    def direction(self) -> Direction:
        return REVERSE[self.leg.direction] if self.leftward else self.leg.direction


class Frontier(Struct, frozen=True):
    """Path i began at start `groups[i]`. Nodes and edges run from left to right; `bound` has a column per slot."""

    groups: Indices
    nodes: tuple[Indices, ...]
    edges: tuple[Indices, ...] = ()
    bound: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.groups)

    def tips(self, leftward: bool) -> Indices:
        return self.nodes[0 if leftward else -1]

    def where(self, keep: Mask | Indices | slice | None) -> Frontier:
        if keep is None:
            return self
        if not isinstance(keep, slice) and keep.dtype == np.bool_ and keep.all():
            return self
        # One conversion serves every column; NumPy would repeat it for each.
        rows = (
            keep
            if isinstance(keep, slice)
            else np.flatnonzero(keep)
            if keep.dtype == np.bool_
            else keep.astype(np.intp)
        )
        return Frontier(
            self.groups[rows],
            tuple(column[rows] for column in self.nodes),
            tuple(column[rows] for column in self.edges),
            {slot: column[rows] for slot, column in self.bound.items()},
        )

    def extended(self, arcs: Arcs, leftward: bool) -> Frontier:
        return self.where(arcs.origins).joined((arcs.nodes,), (arcs.edges,), leftward)

    def joined(self, nodes: tuple[Indices, ...], edges: tuple[Indices, ...], leftward: bool) -> Frontier:
        """Add further nodes and edges, given in walking order, at one end."""
        if leftward:
            return Frontier(self.groups, nodes[::-1] + self.nodes, edges[::-1] + self.edges, self.bound)
        return Frontier(self.groups, self.nodes + nodes, self.edges + edges, self.bound)

    def binding(self, slot: str | None, values: Array) -> Frontier:
        return self if slot is None else replace(self, bound={**self.bound, slot: values})

    def as_paths(self) -> pl.Series:
        edges = np.column_stack(self.edges).ravel() if self.edges else self.groups[:0]
        return paths(np.column_stack(self.nodes).ravel(), edges, np.full(len(self), len(self.edges)))
