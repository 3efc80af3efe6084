"""Which community each node is in, and the moves between them that add to modularity."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._tally import Links, Tally, prefetch_labels
from uql_engine.arrays import Array, Floats, Indices, Mask
from uql_engine.runtime import inline_kernel, kernel, prefetch, signed

_ROUNDING = 1e-12  # of a node's strength: a smaller gain may be rounding error, on which moves could cycle


class Standing(NamedTuple):
    """`strengths` and `volumes` have the rows of `Level.strengths`, by node and by community."""

    links: Links
    strengths: Floats
    penalty: float
    communities: Indices
    volumes: Floats  # the upper half is a spare community for each node
    woken: Mask  # whether a neighbour has moved since the node's last visit


@kernel
def move_nodes(
    batch: Indices, due: Mask, news: Array, moves: Array, called: Indices, standing: Standing, tally: Tally
) -> tuple[float, int, int]:
    """Make the moves in `news`, and then move each due or woken node of a batch to where it adds most.

    `news` and `moves` have a row for each move: the node and its community. Return the gain in units of
    weight, the number of moves noted, and the number of links read.
    """
    links, communities, woken = standing.links, standing.communities, standing.woken
    follow(news, standing)
    count = 0
    for node in batch:
        called[np.uint32(count)] = node
        count += int(due[node] | woken[node])
    called, gained, moved, load = called[:count], 0.0, 0, 0
    for position in range(count):
        node = called[position]
        prefetch_labels(links, called, position, communities, standing.volumes, tally.totals)
        woken[node] = False
        load += signed(links.stops[node] - links.starts[node])
        best, gain = _best_move(standing, node, tally)
        if best != communities[node]:
            _place(standing, node, best)
            moves[np.uint32(moved), 0], moves[np.uint32(moved), 1] = node, best
            moved += 1
            gained += gain
            for arc in range(links.starts[node], links.stops[node]):
                other = links.targets[arc]
                woken[other] |= communities[other] != best
    return gained, moved, load


@kernel
def follow(moves: Array, standing: Standing) -> None:
    for move in range(len(moves)):
        later = min(move + 8, len(moves) - 1)
        prefetch(standing.volumes, standing.communities[moves[later, 0]])
        prefetch(standing.volumes, moves[later, 1])
        _place(standing, moves[move, 0], moves[move, 1])


@inline_kernel
def _best_move(standing: Standing, node: int, tally: Tally) -> tuple[np.uint32, float]:
    """Return the community where a node adds most, and what it gains by going there.

    Links go in pairs, since a load waits for the addresses of all earlier stores.
    """
    links, totals, met, home = standing.links, tally.totals, tally.met, standing.communities[node]
    first = links.starts[node]
    degree, at_home = np.uint32(links.stops[node] - first), 0
    for slot in range(degree):
        community = standing.communities[links.targets[first + slot]]
        met[slot] = community
        at_home += int(community == home)
        prefetch(totals, community)
        prefetch(standing.volumes, community)
    outward, inward = standing.strengths[0, node], standing.strengths[-1, node]
    pulls = standing.penalty * outward, standing.penalty * inward
    expected = _expected(standing, pulls, home) - 2 * pulls[0] * inward
    if not len(links.weights) and 2 * at_home - expected >= degree:  # all its other links together could not win
        return home, 0.0
    pairs, met[degree] = np.uint32((degree + 1) // 2), len(totals) - 1  # an odd link pairs with one to nowhere
    for pair in range(pairs):
        one, other = met[np.uint32(2 * pair)], met[np.uint32(2 * pair + 1)]
        arc: Any = np.uint32(first + 2 * pair)
        next_arc: Any = np.uint32(first + min(2 * pair + 1, degree - 1))
        totals[one] += weight_at(links.weights, arc)
        totals[other] += weight_at(links.weights, next_arc)
    home_score, met[degree] = totals[home] - expected, home
    best, best_score = home, home_score + _ROUNDING * (outward + inward)
    for pair in range(pairs):
        one, other = met[np.uint32(2 * pair)], met[np.uint32(2 * pair + 1)]
        score = totals[one] - _expected(standing, pulls, one)
        other_score = totals[other] - _expected(standing, pulls, other)
        totals[one] = totals[other] = 0.0
        one, score = other if other_score > score else one, max(score, other_score)
        best, best_score = one if score > best_score else best, max(best_score, score)
    if best_score < 0:
        spare = np.uint32(len(standing.communities) + node)
        spare_score = -_expected(standing, pulls, spare)
        if spare_score > best_score:
            best, best_score = spare, spare_score
    return best, best_score - home_score


@inline_kernel
def _expected(standing: Standing, pulls: tuple[float, float], community: np.uint32) -> float:
    """Return the weight that chance would put between a node and a community, times gamma."""
    if len(standing.volumes) == 1:
        return 2 * pulls[0] * standing.volumes[0, community]
    return pulls[0] * standing.volumes[1, community] + pulls[1] * standing.volumes[0, community]


@inline_kernel
def _place(standing: Standing, node: int, community: np.uint32) -> None:
    home, standing.communities[node] = standing.communities[node], community
    standing.volumes[0, home] -= standing.strengths[0, node]
    standing.volumes[0, community] += standing.strengths[0, node]
    if len(standing.volumes) > 1:
        standing.volumes[1, home] -= standing.strengths[1, node]
        standing.volumes[1, community] += standing.strengths[1, node]
