"""Fixed rounds of voting on a cluster. Each part hears the labels of the round before, and votes for its own nodes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.community._tally import Links, empty_tally
from uql_engine.algorithms.community._voting import Ballot, Changes, Election, Round
from uql_engine.arrays import Array
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import Direction
from uql_engine.runtime import run_ranges, split_by_load
from uql_engine.runtime.kernel import Kernel

if TYPE_CHECKING:
    from uql_engine.cluster.layout import Rows


class ElectionInParts(Election):
    _graph: PartitionedView

    def _prepare(self, direction: Direction, loops: int) -> None:
        self._map_rows = partial(self._graph.map_rows, direction=direction, loops=loops)

    def _round(
        self, vote: Kernel[..., Changes], state: tuple[Array, ...], settings: tuple[Any, ...], width: int
    ) -> Round:
        def run(key: np.uint64) -> list[Changes]:
            old, changes = tuple(array.copy() for array in state), []
            vote_in_part = partial(_vote_in_part, vote, key, old, settings, len(self.labels.values))
            for nodes, own_state, own_changes in self._map_rows(vote_in_part):
                changes += own_changes
                for array, own in zip(state, own_state, strict=True):
                    array[nodes] = own
            return changes

        return run


def _vote_in_part(
    vote: Kernel[..., Changes],
    key: np.uint64,
    old: tuple[Array, ...],
    settings: tuple[Any, ...],
    label_count: int,
    rows: Rows,
) -> tuple[slice, list[Array], list[Changes]]:
    offsets, voters = rows.offsets_of_all_nodes(), arrays.indices(rows.start, rows.stop)
    links = Links(offsets[:-1], offsets[1:], rows.targets, rows.weights)
    ballot = Ballot(voters, voters.copy(), links, links, np.ones(rows.node_count, np.bool_), at_once=True)
    new, tally = [array.copy() for array in old], empty_tally(label_count, links)
    arguments = (ballot, key, *old, *new, *settings, tally)
    changes = run_ranges(vote, split_by_load(rows.offsets), *arguments, work=10 * len(rows.targets), serial=True)
    nodes = slice(rows.start, rows.stop)
    return nodes, [array[nodes].copy() for array in new], changes
