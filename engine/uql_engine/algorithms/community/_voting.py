"""What `lpa` and `hanp` share: the starting labels, the order of the votes and the statistics.

No two nodes of one colour are neighbours, so a colour class can vote on many threads and still give one result
(Cordasco and Gargano, 2010). Once most labels have settled, only nodes that heard of a change vote again.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._partition import label_count, members_by_label
from uql_engine.algorithms.community._borders import move_borders
from uql_engine.algorithms.community._coloring import greedy_colors
from uql_engine.algorithms.community._labels import Labels, nulls_apart
from uql_engine.algorithms.community._modularity import modularity_of
from uql_engine.algorithms.community._patches import patches, triangle_partners
from uql_engine.algorithms.community._tally import Links, links_of, tally_by_thread, with_positive_weights
from uql_engine.arrays import MISSING, Array, Floats, Indices, Ints, Mask
from uql_engine.catalog import GraphView, NodeProperty, Param
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import inline_kernel, run_ranges, split_by_load
from uql_engine.runtime.kernel import Kernel
from uql_engine.runtime.random import seed_key

LabelProperty = Annotated[
    pl.Series | None, NodeProperty("The starting labels: numbers, text or _id. Unset, each node's _uuid.")
]
FixedRounds = Annotated[
    int | None, Param("Run exactly this many rounds, all nodes at once, with ties to the smallest label.", ge=1)
]
Heard = Annotated[Direction, Param("Hear the nodes that point here (in), those pointed to (out), or both.")]
Changes = tuple[int, float]  # how many nodes changed their labels, and how far their values drifted
Round = Callable[[np.uint64], list[Changes]]  # runs one round, with the key of its random draws
STATS = ("label_count", "modularity", "iterations", "converged")

_RANGE_LOADS = (30_000, 120_000)
_LEAST_SHARED_LOAD = 200_000  # of a round: below it, waiting for threads after each class costs more than they gain
_ROUNDS = 10  # about how often a run reads each arc


class Ballot(NamedTuple):
    """What a voting kernel needs. A node hears along its `links`, and is heard by the far ends of its `listeners`."""

    voters: Indices  # all nodes, by colour class
    called: Indices  # room for `call_voters`
    links: Links
    listeners: Links
    awake: Mask
    at_once: bool
    waking: bool = False  # whether nodes sleep after their vote, until a change wakes them


class Election:
    """The rounds of one run. With `loop_num` all nodes vote at once, and otherwise one colour class after another."""

    def __init__(
        self, graph: GraphView, labels: pl.Series | None, direction: Direction, loop_num: int | None, seed: int
    ) -> None:
        self._graph, self._loop_num, self._seed = graph, loop_num, seed
        self._may_start_ahead = labels is None and graph.weights is None and direction == "both" and loop_num is None
        self._started_ahead = False
        if labels is None:
            self.labels = Labels(arrays.indices(0, graph.node_count), graph.uuids())
        else:
            self.labels = Labels.of(labels)
        self._prepare(direction, loops=2 if direction == "both" or graph.topology.symmetric else 1)

    def _prepare(self, direction: Direction, loops: int) -> None:
        graph, loop_num = with_positive_weights(self._graph), self._loop_num
        if not (labelled := self.labels.codes != MISSING).all():
            graph = graph.where_edges(labelled[graph.sources] & labelled[graph.targets])
        links = links_of(graph.adjacency(direction, loops), graph)
        if loop_num is None:
            listeners = links_of(graph.adjacency(REVERSE[direction], loops))
            offsets, voters = graph.derived("color classes", lambda: _color_classes(graph, loops))
        else:
            voters, listeners = arrays.indices(0, graph.node_count), links
            offsets = np.array([0, graph.node_count], np.uint32)
        self._classes: Callable[[int], list[list[int]]] = lambda steps_per_arc: graph.derived(
            ("voting ranges", direction, loop_num is None, steps_per_arc),
            lambda: _ranges_by_class(offsets, links.load_before(voters) * steps_per_arc),
        )
        awake = np.ones(graph.node_count, np.bool_)
        self.ballot = Ballot(voters, voters.copy(), links, listeners, awake, at_once=loop_num is not None)

    def weigh_voices(self, voices: Floats) -> None:
        """Multiply the weight of each link by the voice of the node that is heard over it."""
        links = self.ballot.links
        weights = voices.take(links.targets)
        if len(links.weights):
            weights *= links.weights
        self.ballot = self.ballot._replace(links=links._replace(weights=weights))

    def head_start(self) -> Indices:
        """Return the codes to start from: by patch, if labels are mere names and all votes weigh the same."""
        codes = self.labels.codes
        if not self._may_start_ahead or len(self.ballot.links.weights):
            return codes.copy()
        links, self._started_ahead = self.ballot.links, True
        firsts = patches(links, self._graph.derived("triangle partners", lambda: triangle_partners(links)))
        self.ballot = self.ballot._replace(waking=bool(np.count_nonzero(firsts != codes) > len(codes) // 2))
        return firsts

    def hold(
        self,
        vote: Kernel[..., Changes],
        state: tuple[Array, ...],
        *settings: Any,
        most_rounds: int,
        most_drift: float,
        width: int = 1,
    ) -> dict[str, Any]:
        """Run rounds until no label changes and values drift by at most `most_drift`. Return the statistics.

        `vote(start, stop, ballot, key, *old state, *new state, *settings, tally)` updates `state`, whose first array
        holds `width` labels for each node. Fixed rounds end early only where nothing can change any more.
        """
        run_round = self._round(vote, state, settings, width)
        rounds, converged, may_move_borders = 0, False, self._started_ahead and width == 1
        for rounds in range(1, (self._loop_num or most_rounds) + 1):
            changes = run_round(seed_key(self._seed + (rounds << 32)))
            relabelled, drift = np.reshape(changes, (-1, 2)).sum(axis=0)
            converged = bool(relabelled == 0 and drift <= most_drift)
            if converged and may_move_borders:
                may_move_borders, converged = False, not move_borders(self.ballot.links, state[0], self.ballot.awake)
            if converged and (drift == 0 or self._loop_num is None):
                break
        labels, count = state[0].ravel(), len(self.labels.values)
        return {
            "label_count": lambda: np.count_nonzero(np.bincount(labels[labels != MISSING])),
            "modularity": lambda: modularity_of(self._graph, nulls_apart(labels[::width], count)),
            "iterations": self._loop_num or rounds,
            "converged": converged,
        }

    def _round(
        self, vote: Kernel[..., Changes], state: tuple[Array, ...], settings: tuple[Any, ...], width: int
    ) -> Round:
        ballot = self.ballot
        work = _ROUNDS * width * (len(ballot.voters) + len(ballot.links.targets))
        run_class = partial(run_ranges, vote, scratch=tally_by_thread(len(self.labels.values), ballot.links), work=work)
        classes = self._classes(width**2)
        load_per_voter = width**2 * len(ballot.links.targets) / max(len(ballot.voters), 1)
        whole_classes = [0, *(bounds[-1] for bounds in classes)]

        def run(key: np.uint64) -> list[Changes]:
            nonlocal ballot
            old = tuple(array.copy() for array in state) if ballot.at_once else state
            arguments = (ballot, key, *old, *state, *settings)
            if np.count_nonzero(ballot.awake) * load_per_voter < _LEAST_SHARED_LOAD:
                changes = run_class(whole_classes, *arguments, serial=True)
            else:
                changes = [change for bounds in classes for change in run_class(bounds, *arguments)]
            ballot = ballot._replace(waking=not ballot.at_once)  # the first round would have woken nearly all
            return changes

        return run


def _ranges_by_class(offsets: Indices, before: Ints) -> list[list[int]]:
    """Cut a class into several ranges, since no thread can start on the next class before it ends.

    Classes too small for that are joined into one range, whose nodes vote in turn.
    """
    least, most = _RANGE_LOADS
    classes: list[list[int]] = []
    for start, stop in pairwise(offsets.tolist()):
        load = before[start : stop + 1] - before[start]
        if classes and load[-1] <= least and len(classes[-1]) == 2 and before[stop] - before[classes[-1][0]] < most:
            classes[-1][1] = stop
            continue
        size = min(max(int(load[-1]) // 8 + 1, least), most)
        classes.append([start + bound for bound in split_by_load(load, size)])
    return classes


def _color_classes(graph: GraphView, loops: int) -> tuple[Indices, Indices]:
    """Return where each colour starts, and the nodes by colour."""
    colors = greedy_colors(links_of(graph.adjacency("both", loops)), arrays.indices(0, graph.node_count))
    return members_by_label(colors, label_count(colors))


@inline_kernel
def call_voters(ballot: Ballot, start: int, stop: int) -> int:
    """List the awake nodes of a range in `called`, from `start` on, and return where that list stops."""
    end = start
    for position in range(start, stop):
        node = ballot.voters[position]
        ballot.called[end] = node
        end += int(ballot.awake[node])
    if ballot.waking:
        for position in range(start, end):
            ballot.awake[ballot.called[position]] = False
    return end


@inline_kernel
def wake_listeners(ballot: Ballot, node: int) -> None:
    if ballot.waking:
        for arc in range(ballot.listeners.starts[node], ballot.listeners.stops[node]):
            ballot.awake[ballot.listeners.targets[arc]] = True


@inline_kernel
def wake_dissenters(ballot: Ballot, node: int, labels: Indices) -> None:
    """Wake the listeners that lack a node's new label. The others have only more reason to keep theirs."""
    if ballot.waking:
        label = labels[node]
        for arc in range(ballot.listeners.starts[node], ballot.listeners.stops[node]):
            other = ballot.listeners.targets[arc]
            ballot.awake[other if labels[other] != label else node] = True  # a branch would be mispredicted
        ballot.awake[node] = False
