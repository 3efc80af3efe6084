"""What `page_rank` and `text_rank` share: their parameters, and the iteration."""

from __future__ import annotations

from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from uql_engine.algorithms._matrix import Matrix, divide
from uql_engine.algorithms._matrix_in_parts import MatrixInParts
from uql_engine.algorithms.centrality._power import Outcome, Stopping, dot, iterate
from uql_engine.algorithms.centrality._rounds import Rounds
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import GraphView, Nodes, Output, Param
from uql_engine.cluster.view import PartitionedView
from uql_engine.errors import ArgumentError
from uql_engine.graph.topology import REVERSE, Direction

Damping = Annotated[float, Param("The share of its rank that a node passes on.", gt=0, lt=1)]
Weaken = Annotated[Literal[1, 2], Param("1 is PageRank. 2 is ArticleRank, which adds the mean out-degree to each.")]
SourceIds = Annotated[Indices | None, Nodes("Personalise: rank enters the graph at these nodes only.")]
LoopNum = Annotated[int | None, Param("Run exactly this many rounds, on the classic scale.", ge=1)]
InitValue = Annotated[float | None, Param("Start every node here (unset, at 0.2), on the classic scale.", gt=0)]

_CLASSIC_START = 0.2


class RankFlow(Struct, frozen=True):
    """The equation x = base + links · (gain × x), where row v of `links` holds the arcs that bring rank to v."""

    graph: GraphView
    direction: Direction
    links: Matrix | MatrixInParts
    column_sums: Floats
    gain: Floats
    base: Floats | float
    last: Floats | None = None  # the scores before the graph changed, on the classic scale

    @classmethod
    def of(cls, graph: GraphView, direction: Direction, damping: float, weaken: int, sources: Indices | None) -> Self:
        back = REVERSE[direction]
        links = MatrixInParts(graph, back) if isinstance(graph, PartitionedView) else Matrix.of(graph, back).moderated()
        out_weights = column_sums = links.column_sums
        if weaken == 2 and graph.node_count:
            out_weights = out_weights + out_weights.mean()
        base: Floats | float = 1 - damping
        if sources is not None:
            if not len(sources):
                raise ArgumentError('"source_ids" takes at least one node.')
            base = np.zeros(graph.node_count)
            base[sources] = 1 - damping
        return cls(graph, direction, links, column_sums, divide(damping, out_weights), base)

    def resumed(self, last: Floats | None, *, are_shares: bool) -> Self:
        """Start from earlier scores, in which NaN marks a new node.

        Not if personalised: rank would linger at nodes that can no longer be reached, and must have exactly 0.
        """
        if last is None or isinstance(self.base, np.ndarray) or (new := np.isnan(last)).all():
            return self
        last = np.where(new, np.nanmin(last), last)
        if are_shares:  # on the classic scale, what is not passed on equals what enters
            last *= self.base * len(last) / (last.sum() - dot(last, self.gain * self.column_sums))
        return replace(self, last=last)

    def ranks(
        self, stopping: Stopping, loop_num: int | None, init_value: float | None, normalized: bool | None
    ) -> Output:
        if loop_num is not None:
            stopping = replace(stopping, max_iterations=loop_num, exact=True)
        if not self.graph.node_count:
            outcome = Outcome(np.empty(0), converged=True)
        elif loop_num is None and init_value is None and normalized is not False:
            outcome = self._as_shares(stopping)
        else:
            outcome = self._on_classic_scale(init_value or _CLASSIC_START, stopping)
        return Output({"rank": outcome.scores / outcome.scores.sum() if normalized else outcome.scores}, outcome.stats)

    def _on_classic_scale(self, init_value: float, stopping: Stopping) -> Outcome:
        start = self._head_start(stopping) or Outcome(np.full(self.graph.node_count, init_value))
        return self._iterate(start, stopping, self.base, refills=False)

    def _as_shares(self, stopping: Stopping) -> Outcome:
        """All rank that is not passed on enters again. The limit is the classic one over its sum, and comes sooner."""
        entry = self.base / self.base.sum() if isinstance(self.base, np.ndarray) else 1 / self.graph.node_count
        if start := self._head_start(stopping):
            start = start._replace(scores=start.scores / start.scores.sum())
        start = start or Outcome(np.full(self.graph.node_count, entry))
        return self._iterate(start, stopping, entry, refills=True)

    def _head_start(self, stopping: Stopping) -> Outcome | None:
        last = None if stopping.counts_rounds else self.last
        if isinstance(self.links, Matrix) and stopping.allows_shortcuts(self.links):
            from uql_engine.algorithms.centrality._by_components import schedule, solve_in_order

            if order := schedule(self.graph, self.direction):
                return solve_in_order(order, self.links, self.gain, self.base, stopping, last)
        return None if last is None else Outcome(last)

    def _iterate(self, start: Outcome, stopping: Stopping, entry: Floats | float, *, refills: bool) -> Outcome:
        rounds = Rounds(self.links, self.gain, entry, self.gain * self.column_sums if refills else None)
        extrapolate = stopping.allows_shortcuts(self.links)
        return iterate(rounds.step, start, stopping, extrapolate=extrapolate, measure=rounds.measure)
