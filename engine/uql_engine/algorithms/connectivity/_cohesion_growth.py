"""Grows a set from a seed until no member is short of neighbours in it.

A short member scans its neighbours for each one that it brings in. A hub that needs many ranks them once, in a
tournament tree, which then follows their changes.
"""

from __future__ import annotations

from typing import NamedTuple

from uql_engine.arrays import Array, Indices, Ints
from uql_engine.runtime import inline_kernel, kernel, signed

OUTSIDE, INSIDE, NEEDED = 0, 1, 2
ARCS_PER_CALL = 20_000_000
HUB_DEGREE = 64
_SCANS_PER_RANKING = 8  # what a tree costs to build and to keep up
_LAST_RANK = 2**63 - 1


class Tournament(NamedTuple):
    """With d contestants, contestant v is `winners[places[v]]`, from d on. Entry i is the better of 2i and 2i + 1.

    Nothing is cleared between hubs: the place of any other node does not lead back to it.
    """

    winners: Indices
    places: Indices


@inline_kernel
def degree(offsets: Indices, node: int) -> int:
    return signed(offsets[node + 1]) - signed(offsets[node])


@inline_kernel
def shift(offsets: Indices, targets: Indices, shortfalls: Array, node: int, change: int) -> int:
    """Tell a node's neighbours that it has joined (-1) or left (1). Return how many they are."""
    for arc in range(offsets[node], offsets[node + 1]):
        shortfalls[targets[arc]] += change
    return degree(offsets, node)


@inline_kernel
def _sift_up(heap: Indices, place: int, node: int) -> None:
    while place and heap[(place - 1) >> 1] > node:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = node


@inline_kernel
def _drop_lowest(heap: Indices, size: int) -> None:
    """Remove the top of a heap that then has `size` items."""
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    _sift_up(heap, place, heap[size])


@inline_kernel
def _rank(shortfalls: Array, status: Array, needs: Array, node: int) -> int:
    """The least short come first, and of those the ones with most neighbours inside. Members come last."""
    shortfall = signed(shortfalls[node])
    rank = (max(shortfall, signed(0)) << 32) - (needs[node] - shortfall)
    return rank if status[node] == OUTSIDE else _LAST_RANK


@inline_kernel
def _best_of(contestants: Indices, shortfalls: Array, status: Array, needs: Array) -> int:
    best, best_rank = signed(contestants[0]), _LAST_RANK
    for node in contestants:
        rank = _rank(shortfalls, status, needs, node)
        if rank < best_rank or (rank == best_rank and node < best):
            best, best_rank = signed(node), rank
    return best


@kernel
def _play_all(tree: Tournament, contestants: Indices, shortfalls: Array, status: Array, needs: Array) -> None:
    for place in range(len(contestants), 2 * len(contestants)):
        node = contestants[place - len(contestants)]
        tree.winners[place], tree.places[node] = node, place
    for place in range(len(contestants) - 1, 0, -1):
        tree.winners[place] = _best_of(tree.winners[2 * place : 2 * place + 2], shortfalls, status, needs)


@kernel
def _replay(tree: Tournament, count: int, node: int, shortfalls: Array, status: Array, needs: Array) -> None:
    """Play the matches above a node again, if it is one of the `count` contestants."""
    place = signed(tree.places[node])
    if count <= place < 2 * count and tree.winners[place] == node:
        while place > 1:
            place >>= 1
            tree.winners[place] = _best_of(tree.winners[2 * place : 2 * place + 2], shortfalls, status, needs)


@kernel
def grow(
    offsets: Indices,
    targets: Indices,
    shortfalls: Array,
    status: Array,
    needs: Array,
    seed: int,
    members: Indices,
    short: Indices,
    tree: Tournament,
    counters: Ints,
) -> bool:
    """Add members for a while, and return whether none is short. `short` is a heap of those that may be."""
    size, short_count, arcs = counters[0], counters[1], 0
    hub, hub_degree = -1, 0  # whose neighbours the tree holds
    while arcs < ARCS_PER_CALL and (short_count or not size):
        added = seed
        if size:
            lowest = signed(short[0])
            if shortfalls[lowest] <= 0:
                short_count -= 1
                _drop_lowest(short, short_count)
                if lowest == hub:
                    hub, hub_degree = -1, 0
                continue
            around = targets[offsets[lowest] : offsets[lowest + 1]]
            scanning = len(around) * signed(shortfalls[lowest])
            if (
                lowest != hub
                and len(around) >= HUB_DEGREE
                and scanning > _SCANS_PER_RANKING * (len(around) + hub_degree)
            ):
                hub, hub_degree = lowest, len(around)
                _play_all(tree, around, shortfalls, status, needs)
                arcs += hub_degree
            if lowest == hub:
                added = signed(tree.winners[1])
            else:
                added = _best_of(around, shortfalls, status, needs)
                arcs += len(around)
        status[added], members[size] = INSIDE if size else NEEDED, added
        arcs += shift(offsets, targets, shortfalls, added, -1)
        if hub_degree:
            _replay(tree, hub_degree, added, shortfalls, status, needs)
            for other in targets[offsets[added] : offsets[added + 1]]:
                if status[other] == OUTSIDE:
                    _replay(tree, hub_degree, signed(other), shortfalls, status, needs)
        _sift_up(short, short_count, added)
        size, short_count = size + 1, short_count + 1
    counters[0], counters[1] = size, short_count
    return short_count == 0
