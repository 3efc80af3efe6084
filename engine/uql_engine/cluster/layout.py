"""The adjacency of a large graph, cut into parts that stay on the workers. A part has all the arcs of some nodes.

Each piece of the files is cut by the parts that its edges belong to, and each part is put together from its cuttings,
in file order. So a node's arcs lie in the same order as on one machine, and sums over them give the same bits.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import astuple

from uql_engine.arrays import Array, Floats, Indices
from uql_engine.cluster.surveys import Numbering, Weighing
from uql_engine.graph.topology import Direction, Topology
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job
from uql_engine.runtime.ranges import Bounds

if TYPE_CHECKING:
    from distributed import Future

    from uql_engine.cluster.attaching import Cluster
    from uql_engine.cluster.crew import Crew

R = TypeVar("R")
Cutting = tuple[Indices, Indices, Floats]  # the starts, ends and weights of some edges


class Rows(Struct, frozen=True, eq=False):
    """The arcs of node `start + i` are `offsets[i]:offsets[i + 1]`. `weights` is empty where all are 1."""

    node_count: int
    start: int
    offsets: Indices
    targets: Indices
    weights: Floats

    @property
    def stop(self) -> int:
        return self.start + len(self.offsets) - 1

    def offsets_of_all_nodes(self) -> Indices:
        """With these, a kernel sees the whole graph less the arcs of the other parts."""
        return np.pad(self.offsets, (self.start, self.node_count - self.stop), "edge")


class Arrangement(NamedTuple):
    """Which arcs a layout holds. `prepare` turns each part's `Rows` into another struct of arrays to keep."""

    direction: Direction
    loops: int
    weighing: Weighing | None
    prepare: Callable[[Rows], Any] | None


class _Sized(Struct, frozen=True):
    """Tells Dask how much memory a part takes, so that a worker knows what to move to its disk."""

    part: Any

    def __sizeof__(self) -> int:
        return sum(each.nbytes for each in astuple(self.part) if isinstance(each, np.ndarray))


class _Place(NamedTuple):
    worker: str
    future: Future[_Sized]


class Layout(Struct, eq=False):
    """Part p has the arcs of the nodes `bounds[p]:bounds[p + 1]`."""

    cluster: Cluster
    numbering: Numbering
    arrangement: Arrangement
    bounds: Bounds
    _places: dict[int, _Place] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def map(self, function: Callable[[Any], R]) -> Iterator[R]:
        """Yield `function(part)` for each part in order, computed where the part is."""
        done, count = 0, len(self.bounds) - 1

        def remaining_results(crew: Crew) -> Iterator[R]:
            nonlocal done
            with in_turn(self._lock):
                self._build_missing(crew)
                places = [self._places[part] for part in range(done, count)]
            submit = crew.remote(lambda sized: function(sized.part))
            for future in crew.ahead(submit(*place) for place in places):
                result = crew.result(future)
                done += 1
                current_job().report(done, count)
                yield result

        return self.cluster.resumed(remaining_results)

    def _build_missing(self, crew: Crew) -> None:
        """At first all parts are missing, and later those that a lost worker had."""
        self._places = {
            part: place
            for part, place in self._places.items()
            if place.worker in crew.workers and place.future.status == "finished"
        }
        missing = [part for part in range(len(self.bounds) - 1) if part not in self._places]
        if not missing:
            return
        cuttings, arrangement, bounds = self._cuttings(crew, missing), self.arrangement, self.bounds
        assemble = crew.remote(lambda part, *own: _assembled(own, bounds, part, arrangement))
        held = Counter(place.worker for place in self._places.values())

        def submitted(part: int) -> tuple[int, _Place]:
            worker = min(crew.workers, key=lambda address: held[address] / crew.workers[address].threads)
            held[worker] += 1
            return part, _Place(worker, assemble(worker, part, *cuttings.pop(part)))

        for part, place in crew.ahead(map(submitted, missing), per_thread=1):
            crew.finish([place.future])
            self.cluster.keep(crew.spared(place.future))
            self._places[part] = place
            current_job().report(len(self._places), len(bounds) - 1, "building partitions")

    def _cuttings(self, crew: Crew, parts: list[int]) -> dict[int, list[Future[Cutting]]]:
        numbering, arrangement, bounds = self.numbering, self.arrangement, self.bounds
        cut = crew.remote(lambda piece: _cut(numbering.edges(piece, arrangement.weighing), bounds, parts, arrangement))

        def submitted(piece: int) -> list[Future[Cutting]]:
            worker = crew.least_busy()
            return crew.items_of(worker, cut(worker, piece), len(parts))

        by_piece = []
        for cuttings in crew.ahead(map(submitted, range(len(numbering.pieces))), per_thread=2):
            crew.finish(cuttings)
            by_piece.append(cuttings)
            current_job().report(len(by_piece), len(numbering.pieces), "partitioning edges")
        return {part: [cuttings[at] for cuttings in by_piece] for at, part in enumerate(parts)}


@contextmanager
def in_turn(lock: threading.Lock) -> Iterator[None]:
    """Hold a lock. A task can be stopped while it waits for another that builds what both need."""
    while not lock.acquire(timeout=0.1):
        current_job().check()
    try:
        yield
    finally:
        lock.release()


def _cut(edges: GraphView, bounds: Bounds, parts: list[int], arrangement: Arrangement) -> list[Cutting]:
    """In a graph whose nodes are the parts, a node's arcs are the edges that its part needs."""
    owners: Array = np.arange(len(bounds) - 1, dtype=np.uint32).repeat(np.diff(bounds))
    between_parts = Topology(len(bounds) - 1, owners.take(edges.sources), owners.take(edges.targets))
    needs = between_parts.adjacency(arrangement.direction)
    chosen = (needs.edges[needs.offsets[part] : needs.offsets[part + 1]] for part in parts)
    weights = edges.weights
    return [
        (edges.sources.take(some), edges.targets.take(some), np.empty(0) if weights is None else weights.take(some))
        for some in chosen
    ]


def _assembled(cuttings: tuple[Cutting, ...], bounds: Bounds, part: int, how: Arrangement) -> _Sized:
    node_count, start, stop = bounds[-1], bounds[part], bounds[part + 1]
    starts, ends, weights = (np.concatenate(column) for column in zip(*cuttings, strict=True))
    adjacency = Topology(node_count, starts, ends).adjacency(how.direction, how.loops)
    offsets = adjacency.offsets[start : stop + 1]
    arcs = slice(offsets[0], offsets[-1])
    weights = weights.take(adjacency.edges[arcs]) if len(weights) else weights
    rows = Rows(node_count, start, offsets - offsets[0], adjacency.targets[arcs].copy(), weights)
    return _Sized(how.prepare(rows) if how.prepare else rows)
