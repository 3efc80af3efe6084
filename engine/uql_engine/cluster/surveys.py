"""What one pass over edge files finds out: which nodes there are, or how heavy the edges are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.cluster.edge_files import EdgeFiles, Piece
from uql_engine.errors import Error, FileError, LimitError
from uql_engine.graph.column import Column
from uql_engine.graph.ids import NodeIds
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Topology
from uql_engine.graph.view import GraphView

_SAMPLED_EDGES = 2000  # of each piece
_SAFE_WEIGHTS = (1e-50, 1e50)  # which no algorithm needs to rescale, as it would have to alike on every worker


class Census(NamedTuple):
    """`ids` are in the order of `number_ends`, unless the census is `mixed`: of pieces with text and pieces without.

    Each edge of `sample` stands for `edges` of them.
    """

    ids: pl.Series
    sample: pl.DataFrame
    edge_count: int
    skipped: int
    mixed: bool = False

    @classmethod
    def of(cls, files: EdgeFiles, piece: Piece, *, as_text: bool) -> Census:
        graph, _, skipped = files.load(piece)
        ids, starts, ends = ids_of(graph), graph.sources.values, graph.targets.values
        stride = len(starts) // _SAMPLED_EDGES + 1
        sample = pl.DataFrame({"start": ids.gather(starts[::stride]), "end": ids.gather(ends[::stride])})
        if as_text and ids.dtype != pl.String:
            ids = ids.gather(pl.Series(np.column_stack((starts, ends)).ravel()).unique(maintain_order=True))
            ids = ids.cast(pl.String)
        return cls(ids, sample.with_columns(edges=pl.lit(stride, pl.Int64)), len(starts), skipped)

    def followed_by(self, later: Census) -> Census:
        if self.mixed or later.mixed or self.ids.dtype != later.ids.dtype:
            return self._replace(mixed=True)
        ids = pl.concat([self.ids, later.ids])
        ids = ids.unique(maintain_order=True) if ids.dtype == pl.String else pl.Series(arrays.distinct(ids.to_numpy()))
        sample = pl.concat([self.sample, later.sample], how="vertical_relaxed")
        return Census(ids, sample, self.edge_count + later.edge_count, self.skipped + later.skipped)


class Weighing(NamedTuple):
    """As in `GraphView.weighted`."""

    names: tuple[str, ...]
    lightest: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name.removeprefix("@default.").removeprefix("@*.").strip("`") for name in self.names)

    def applied(self, graph: Graph, piece: Piece) -> GraphView:
        """A column that a file lacks counts as null there, as it does when all the files are loaded together."""
        view = GraphView.of(graph)
        present = tuple(
            name for name in self.columns if any(name in s.properties for s in graph.edges.schemas.values())
        )
        if not present:
            return GraphView(
                graph, Topology(view.node_count, arrays.NO_INDICES, arrays.NO_INDICES), weights=np.empty(0)
            )
        try:
            return view.weighted(present, lightest=self.lightest)
        except Error as error:
            raise type(error)(f"{piece}: {error.message}") from None


class Extremes(NamedTuple):
    """The lightest and the heaviest edge, or none, as weights and in words; and the columns that the files have."""

    edges: list[tuple[float, str]]
    columns: frozenset[str]
    edge_count: int

    @classmethod
    def of(cls, files: EdgeFiles, piece: Piece, weighing: Weighing) -> Extremes:
        graph, columns, _ = files.load(piece, weighing.columns)
        view = weighing.applied(graph, piece)
        weights = view.weights
        assert weights is not None

        def described(edge: int) -> str:
            start, end = view.ids(np.array([view.sources[edge], view.targets[edge]]))
            return f'the edge from "{start}" to "{end}" in {piece.file.path}'

        least, most = _SAFE_WEIGHTS
        for edge in np.flatnonzero((weights != 0) & ((abs(weights) <= least) | (abs(weights) >= most)))[:1].tolist():
            rule = f"On a cluster, a weight is 0 or of a size between {least:g} and {most:g}."
            raise LimitError(f"The weight of {described(edge)} is {weights[edge]:g}. {rule}")
        ends = (int(weights.argmin()), int(weights.argmax())) if len(weights) else ()
        return cls([(float(weights[edge]), described(edge)) for edge in ends], frozenset(columns), len(weights))

    def followed_by(self, later: Extremes) -> Extremes:
        edges = sorted(self.edges + later.edges)
        return Extremes(edges[:1] + edges[-1:], self.columns | later.columns, self.edge_count + later.edge_count)


class Numbering(NamedTuple):
    """All that a worker needs to read any piece in terms of the whole graph's nodes."""

    files: EdgeFiles
    pieces: list[Piece]
    ids: pl.Series  # ascending, if they are integers

    def nodes(self, ids: pl.Series) -> Indices:
        if self.ids.dtype == pl.String:
            return NodeIds(Column.of(self.ids)).find(ids)
        return arrays.slots_in(self.ids.to_numpy(), ids.cast(pl.Int64).to_numpy())

    def edges(self, index: int, weighing: Weighing | None) -> GraphView:
        """Return a view of all the nodes, and of the edges of one piece."""
        piece = self.pieces[index]
        graph = self.files.load(piece, weighing.columns if weighing else ()).graph
        own, nodes = weighing.applied(graph, piece) if weighing else GraphView.of(graph), self.nodes(ids_of(graph))
        if arrays.highest(nodes) == MISSING:  # kernels do not check bounds
            raise FileError(f'"{piece.file.path}" changed while it was in use.')
        topology = Topology(len(self.ids), nodes.take(own.sources), nodes.take(own.targets))
        return GraphView(Graph(), topology, weights=own.weights)


def ids_of(graph: Graph) -> pl.Series:
    return graph.ids.column.take(arrays.indices(0, graph.nodes.size))
