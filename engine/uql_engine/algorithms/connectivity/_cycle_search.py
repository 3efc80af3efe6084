"""A depth-first search for short simple cycles that can pause at any step.

Each cycle is found from its node of highest degree, so a hub is searched once and then left out. A backward search
to half the greatest length first marks the way home, and the forward search takes no arc that cannot get there in
time. With times, a cycle is found from the node that its earliest edge leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.graph.topology import Adjacency
from uql_engine.runtime import current_job, inline_kernel, kernel, signed

_FIRST_STEPS, _MOST_STEPS = 20_000, 20_000_000  # per call; the first are short so that `limit` soon stops the work
_ARCS_PER_BATCH = 500_000
_NODE, _NEXT_ARC, _TAKEN = 0, 1, 2  # the columns of the path


class CycleLayout(NamedTuple):
    """Arcs between ranks, where rank r is node `nodes[r]`. Each rank's arcs ascend by head, and then by time."""

    offsets: Indices
    heads: Indices
    edges: Indices
    times: Indices  # empty if there are none
    deadlines: Indices  # the last time of a cycle that starts with each arc; empty if there is no bound
    nodes: Indices


class CycleRules(NamedTuple):
    min_length: int
    max_length: int
    lowest_home: int  # the lowest rank from which to search
    parallel_edges: bool
    one_way_round: bool  # every cycle can be walked both ways, and only one of them counts


def find_cycles(layout: CycleLayout, back: Adjacency, rules: CycleRules) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Yield batches of cycles: their nodes end to end, the edges that leave those nodes, and their lengths."""
    node_count = len(layout.nodes)
    way_home = (back.offsets, back.targets, np.full(node_count, MISSING, np.uint32), np.empty(node_count, np.uint32))
    state = (np.empty((rules.max_length + 1, 3), np.uint32), np.zeros(node_count, np.bool_))
    counters, steps = np.array([node_count, 0, 0, 0]), _FIRST_STEPS
    arguments = (*layout, *way_home, *rules, *state, counters)
    while counters[0] >= rules.lowest_home:
        current_job().report(node_count - int(counters[0]), node_count - rules.lowest_home)
        found = np.empty((3, min(steps, _ARCS_PER_BATCH) + rules.max_length), np.uint32)
        search: Callable[..., tuple[int, int]] = _search.sized(steps + len(layout.heads))
        count, filled = search(*arguments, steps, found)
        if count:
            yield found[0, :filled], found[1, :filled], found[2, :count]
        steps = min(2 * steps, _MOST_STEPS)


@inline_kernel
def _mark_way_home(
    home: int, ceiling: int, radius: int, offsets: Indices, tails: Indices, hops_home: Indices, marked: Indices
) -> tuple[int, int, int]:
    """Return how many ranks are marked, the fewest hops home from any other, and the steps taken."""
    hops_home[home], marked[0] = 0, home
    done, count, steps = 0, 1, 0
    while done < count and hops_home[marked[done]] < radius:
        node = marked[done]
        done += 1
        for arc in range(offsets[node], offsets[node + 1]):
            steps += 1
            if tails[arc] <= ceiling and hops_home[tails[arc]] == MISSING:
                hops_home[tails[arc]], marked[count] = hops_home[node] + 1, tails[arc]
                count += 1
    return count, radius + 1 if done < count else MISSING, steps


@inline_kernel
def _record(path: Array, length: int, edges: Indices, nodes: Indices, timed: bool, found: Array, filled: int) -> None:
    """Copy the path, from its lowest node unless times say where it starts."""
    first = 0
    for place in range(0 if timed else length):
        if nodes[path[place, _NODE]] < nodes[path[first, _NODE]]:
            first = place
    for place in range(length):
        slot = filled + place - first + (length if place < first else 0)
        found[0, slot], found[1, slot] = nodes[path[place, _NODE]], edges[path[place, _TAKEN]]


@inline_kernel
def _is_mirrored(path: Array, length: int, edges: Indices) -> bool:
    """Tell apart the two ways round an undirected cycle."""
    if length == 2:
        return edges[path[0, _TAKEN]] > edges[path[1, _TAKEN]]
    return length > 2 and path[1, _NODE] > path[length - 1, _NODE]


@kernel
def _search(
    offsets: Indices,
    heads: Indices,
    edges: Indices,
    times: Indices,
    deadlines: Indices,
    nodes: Indices,
    back_offsets: Indices,
    back_tails: Indices,
    hops_home: Indices,
    marked: Indices,
    min_length: int,
    max_length: int,
    lowest_home: int,
    parallel_edges: bool,
    one_way_round: bool,
    path: Array,
    on_path: Mask,
    counters: Ints,
    steps: int,
    found: Array,
) -> tuple[int, int]:
    """Search on until the steps are spent or `found` is full. Return the number of cycles and of their arcs."""
    home, depth, marked_count, beyond = counters[0], counters[1], counters[2], counters[3]
    timed, bounded, count, filled = len(times) > 0, len(deadlines) > 0, 0, 0
    while steps > 0 and filled + max_length <= found.shape[1]:
        steps -= 1
        home -= depth == 0
        if home < lowest_home:
            break
        ceiling = len(nodes) if timed else home
        if depth == 0:
            if offsets[home] == offsets[home + 1] or heads[offsets[home]] > ceiling:
                continue
            for index in range(marked_count):
                hops_home[marked[index]] = MISSING
            marked_count, beyond, spent = _mark_way_home(
                home, ceiling, max_length // 2, back_offsets, back_tails, hops_home, marked
            )
            path[0, _NODE], path[0, _NEXT_ARC], path[0, _TAKEN] = home, offsets[home], MISSING
            depth, steps = 1, steps - spent
        top = depth - 1
        node, arc, taken = path[top, _NODE], path[top, _NEXT_ARC], path[top, _TAKEN]
        if arc == offsets[node + 1] or heads[arc] > ceiling:
            on_path[node], depth = False, top
            continue
        path[top, _NEXT_ARC], head = arc + 1, heads[arc]
        if depth + min(signed(hops_home[head]), beyond) > max_length or on_path[head]:
            continue
        if not parallel_edges and taken != MISSING and heads[taken] == head and (top > 0 or not bounded):
            continue
        if top:
            before = path[top - 1, _TAKEN]
            if edges[arc] == edges[before] or (timed and times[arc] <= times[before]):
                continue
            if bounded and times[arc] > deadlines[path[0, _TAKEN]]:
                continue
        path[top, _TAKEN] = arc
        if head != home:
            path[depth, _NODE], path[depth, _NEXT_ARC], path[depth, _TAKEN] = head, offsets[head], MISSING
            on_path[head], depth = True, depth + 1
        elif depth >= min_length and not (one_way_round and _is_mirrored(path, depth, edges)):
            _record(path, depth, edges, nodes, timed, found, filled)
            found[2, count] = depth
            count, filled = count + 1, filled + depth
    counters[0], counters[1], counters[2], counters[3] = home, depth, marked_count, beyond
    return count, filled
