"""Carries a projection's view, and scores computed on it, from one snapshot to the next.

Nothing is told of a write. On another snapshot the view is built again, and what was derived from the last one
serves on only if both have the same edges and weights. So an answer cannot be stale.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, Array, Floats, Ints
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Topology

if TYPE_CHECKING:
    from uql_engine.graph.view import GraphView

T = TypeVar("T")

_MOST_KEPT = 8  # results, and ways of weighing the edges
_NO_SNAPSHOT = Graph()


class _Latest(NamedTuple):
    """The view lacks its snapshot, whose memory and files must be free to go."""

    snapshot: weakref.ref[Graph]
    view: GraphView


class _Scored(NamedTuple):
    topology: weakref.ref[Topology]
    weights: Floats | None
    uuids: Ints
    scores: Floats
    result: Any


class Keeper:
    """Threads may share it: each of its fields is replaced whole, and a lost race only repeats work."""

    def __init__(self) -> None:
        self._latest: _Latest | None = None
        self._weighings: dict[Hashable, Keeper] = {}
        self._scored: dict[Hashable, _Scored] = {}
        self.reads_clock = False  # then even one snapshot gives different views

    def view(self, snapshot: Graph, build: Callable[[], GraphView]) -> GraphView:
        latest = self._latest
        if latest is None or latest.snapshot() is not snapshot or self.reads_clock:
            view = build() if latest is None else _with_layouts_of(latest.view, build())
            self._latest = latest = _Latest(weakref.ref(snapshot), replace(view, snapshot=_NO_SNAPSHOT, keeper=None))
        return replace(latest.view, snapshot=snapshot, keeper=self)

    def weighed(self, key: Hashable) -> Keeper:
        """The keeper of the view under one way of weighing its edges."""
        keeper = self._weighings.get(key) or Keeper()
        keeper.reads_clock = self.reads_clock
        self._weighings = _with_newest(self._weighings, key, keeper)
        return keeper

    def result(self, view: GraphView, key: Hashable, compute: Callable[[Floats | None], tuple[Floats, T]]) -> T:
        """`compute` takes each node's last score (NaN for a new node), or None. It gives the scores and the result."""
        scored = self._scored.get(key)
        if scored is None or scored.topology() is not view.topology or scored.weights is not view.weights:
            uuids = view.uuids().to_numpy()
            scores, result = compute(None if scored is None else _last_scores(scored, uuids))
            scored = _Scored(weakref.ref(view.topology), view.weights, uuids, scores, result)
        self._scored = _with_newest(self._scored, key, scored)
        return scored.result


def _with_layouts_of(old: GraphView, new: GraphView) -> GraphView:
    before, now = old.topology, new.topology
    parts = ((before.sources, now.sources), (before.targets, now.targets), (before.undirected, now.undirected))
    if before.node_count != now.node_count or not all(_are_equal(*pair) for pair in parts):
        return new
    if not _are_equal(old.weights, new.weights):
        return replace(new, topology=before)
    return replace(new, topology=before, weights=old.weights, arc_weight_memo=old.arc_weight_memo)


def _are_equal(first: Array | None, second: Array | None) -> bool:
    return first is second or (first is not None and second is not None and np.array_equal(first, second))


def _last_scores(scored: _Scored, uuids: Ints) -> Floats:
    common = min(len(uuids), len(scored.uuids))
    scores = np.full(len(uuids), np.nan)
    if np.array_equal(uuids[:common], scored.uuids[:common]):
        scores[:common] = scored.scores[:common]
    else:
        slots = arrays.slots_in(scored.uuids, uuids)
        scores[slots != MISSING] = scored.scores[slots[slots != MISSING]]
    return scores


def _with_newest(kept: dict[Hashable, T], key: Hashable, value: T) -> dict[Hashable, T]:
    others = [pair for pair in kept.items() if pair[0] != key]
    return dict([*others[1 - _MOST_KEPT :], (key, value)])
