"""A graph whose edges are in files that only the workers read. This process holds its nodes, and nothing per edge."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.cluster.edge_files import EdgeFiles, Stamp
from uql_engine.cluster.layout import Arrangement, Layout, in_turn
from uql_engine.cluster.surveys import Census, Extremes, Numbering, Weighing
from uql_engine.errors import DataError, unknown_name
from uql_engine.formats.report import counted
from uql_engine.graph.schema import DEFAULT
from uql_engine.graph.snapshot import Graph
from uql_engine.graph.topology import Direction
from uql_engine.graph.view import GraphView
from uql_engine.runtime import current_job, split_evenly
from uql_engine.runtime.ranges import Bounds

if TYPE_CHECKING:
    from uql_engine.cluster.attaching import Cluster
    from uql_engine.cluster.crew import Crew

R = TypeVar("R")
# Pieces and parts are sized by the memory of a worker's thread, of which each takes about a fifth while it is made.
_BYTES_PER_PIECE_ROW = 500
_BYTES_PER_PART_ARC = 160
_KEPT_LAYOUTS = 2  # a search needs two


class FileGraph:
    """Making one reads the files once, to number the nodes as `load()` would."""

    def __init__(self, cluster: Cluster, files: EdgeFiles, stamps: list[Stamp]) -> None:
        self.cluster, self.stamps = cluster, stamps
        self.symmetric = files.options.directed is False
        self._threads, self._thread_memory = cluster.capacity()
        most_rows = self._thread_memory // _BYTES_PER_PIECE_ROW
        pieces = cluster.call(lambda: files.pieces(stamps, most_rows))
        for as_text in (False, True):
            census = self._fold(partial(Census.of, files, as_text=as_text), pieces, Census.followed_by, "reading nodes")
            if census is None or not census.mixed:
                break
        if census is None or not census.edge_count:
            raise DataError(f'There are no edges in "{files.patterns[0]}".')
        self.nodes, self.edge_count, self._skipped = (
            Graph().with_nodes(DEFAULT, census.ids),
            census.edge_count,
            census.skipped,
        )
        self._numbering = Numbering(files, pieces, census.ids)
        self._sample = census.sample.with_columns(
            pl.Series(side, self._numbering.nodes(census.sample[side])) for side in ("start", "end")
        )
        self._extremes: dict[Weighing, Extremes] = {}
        self._layouts: dict[Arrangement, Layout] = {}
        self._lock = threading.Lock()

    def warn_of_skipped_rows(self) -> None:
        if self._skipped:
            current_job().warn(f"Skipped {counted(self._skipped, 'bad row')} of the projection's files.")

    def extremes(self, weighing: Weighing) -> Extremes:
        files, pieces, _ = self._numbering
        with in_turn(self._lock):
            found = self._extremes.get(weighing) or self._fold(
                lambda piece: Extremes.of(files, piece, weighing), pieces, Extremes.followed_by, "reading weights"
            )
            assert found is not None
            self._extremes[weighing] = found
        for name in weighing.columns:
            if name not in found.columns:
                raise unknown_name("column", name, found.columns, "The projection's files have")
        return found

    def fold_edges(
        self, function: Callable[[GraphView], R], merge: Callable[[R, R], R], weighing: Weighing | None
    ) -> R:
        numbering = self._numbering
        indices = range(len(numbering.pieces))
        folded = self._fold(lambda index: function(numbering.edges(index, weighing)), indices, merge, None)
        assert folded is not None
        return folded

    def layout(self, arrangement: Arrangement) -> Layout:
        """The latest few stay on the workers for later runs."""
        with in_turn(self._lock):
            layout = self._layouts.pop(arrangement, None) or Layout(
                self.cluster, self._numbering, arrangement, self._bounds(arrangement.direction)
            )
            self._layouts = dict([*self._layouts.items(), (arrangement, layout)][-_KEPT_LAYOUTS:])
            return layout

    def _bounds(self, direction: Direction) -> Bounds:
        """Give each thread the same number of parts, and each part about as many arcs, going by the sample."""
        sides = {"out": ["start"], "in": ["end"], "both": ["start", "end"]}[direction]
        tails = pl.concat([self._sample.select(node=side, arcs="edges") for side in sides]).sort("node")
        running = tails["arcs"].cum_sum().to_numpy()
        most_arcs = self._thread_memory // _BYTES_PER_PART_ARC
        count = self._threads * -(-int(running[-1]) // (most_arcs * self._threads))
        cuts = tails["node"].to_numpy()[running.searchsorted(running[-1] * np.arange(1, count) // count)]
        return arrays.distinct(np.concatenate(([0], cuts, [self.nodes.nodes.size]))).tolist()

    def _fold(
        self, function: Callable[..., R], items: Sequence[object], merge: Callable[[R, R], R], stage: str | None
    ) -> R | None:
        """Merge `function(item)` over the items in order. A worker merges a run of them, as results can be large."""
        bounds, done = split_evenly(len(items), -(-len(items) // (4 * self._threads))), 0

        def remaining_results(crew: Crew) -> Iterator[R]:
            nonlocal done

            def fold_run(run: int) -> R:
                return reduce(merge, map(function, _checking(items[bounds[run] : bounds[run + 1]])))

            submit = crew.remote(fold_run)
            runs = (submit(crew.least_busy(), run) for run in range(done, len(bounds) - 1))
            current_job().report(bounds[done], len(items), stage)
            for future in crew.ahead(runs, per_thread=2):
                result = crew.result(future)
                done += 1
                current_job().report(bounds[done], len(items), stage)
                yield result

        return reduce(merge, self.cluster.resumed(remaining_results)) if items else None


class FileGraphKeeper:
    """Keeps the graph of a projection for as long as its files do not change."""

    def __init__(self) -> None:
        self.latest: FileGraph | None = None
        self._lock = threading.Lock()

    def graph(self, cluster: Cluster, files: EdgeFiles) -> FileGraph:
        with in_turn(self._lock):
            stamps = cluster.call(files.listed)
            if self.latest is None or self.latest.stamps != stamps:
                self.latest = None  # which frees the workers' memory first
                self.latest = FileGraph(cluster, files, stamps)
            return self.latest


def _checking(items: Sequence[object]) -> Iterator[object]:
    for item in items:
        current_job().report()
        yield item
