"""Which label wins one node's vote."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.community._tally import Links, Tally, count_floor
from uql_engine.arrays import MISSING, Indices
from uql_engine.runtime import inline_kernel, prefetch

_TIE = 1e-12  # relative: sums that differ by less may differ only in the order of their terms
_SCRAMBLE = np.uint32(0x9E3779B1)
_UNSCRAMBLE = np.uint32(pow(int(_SCRAMBLE), -1, 2**32))
_HALF = np.uint64(32)


@inline_kernel
def outweighs(total: float, other: float) -> bool:
    return total - _TIE * abs(total) > other


@inline_kernel
def winner(tally: Tally, met_count: int, held: int, floor: float, at_once: bool, key: np.uint64) -> np.uint32:
    """Return the heaviest label, or MISSING if none weighs more than `floor`.

    A tie goes to the smallest label when all vote at once; otherwise to the label `held`, or else to a random one.
    """
    most = floor
    for slot in range(np.uint32(met_count)):
        total = tally.totals[tally.met[slot]]
        most = total if total > most else most
    if most == floor:
        return np.uint32(MISSING)
    if not at_once and not outweighs(most, tally.totals[held]):
        return np.uint32(held)
    best = np.uint32(0)
    for slot in range(np.uint32(met_count)):
        label = tally.met[slot]
        best = max(best, np.uint32(_luck(label, at_once, key) * np.uint32(not outweighs(most, tally.totals[label]))))
    return _label_with(best, at_once, key)


@inline_kernel
def commonest(tally: Tally, links: Links, node: int, labels: Indices, at_once: bool, key: np.uint64) -> np.uint32:
    """Return the `winner` among the labels that a node hears over links without weights, or its own if it has none."""
    first, held = links.starts[node], labels[node]
    degree, agreeing = np.uint32(links.stops[node] - first), 0
    for slot in range(degree):
        label = labels[links.targets[first + slot]]
        tally.met[slot] = label
        agreeing += int(label == held)
        prefetch(tally.counts, label)
    if degree == 0 or 2 * agreeing >= degree + at_once:
        return held
    floor, best = count_floor(tally, int(degree)), np.uint64(0)
    if degree % 2:
        tally.counts[tally.met[degree - 1]] = floor + np.uint32(1)
        best = _standing(floor + np.uint32(1), tally.met[degree - 1], at_once, key)
    for pair in range(np.uint32(degree // 2)):  # in pairs, since a load waits for the addresses of all earlier stores
        one, other = tally.met[np.uint32(2 * pair)], tally.met[np.uint32(2 * pair + 1)]
        count = np.uint32(max(tally.counts[one], floor) + np.uint32(1))
        other_count = np.uint32(max(tally.counts[other], floor) + np.uint32(1) + np.uint32(one == other))
        tally.counts[one], tally.counts[other] = count, other_count
        best = max(best, max(_standing(count, one, at_once, key), _standing(other_count, other, at_once, key)))
    if not at_once and tally.counts[held] == best >> _HALF:
        return held
    return _label_with(np.uint32(best), at_once, key)


@inline_kernel
def _standing(count: np.uint32, label: np.uint32, at_once: bool, key: np.uint64) -> np.uint64:
    return np.uint64(count) << _HALF | np.uint64(_luck(label, at_once, key))


@inline_kernel
def _luck(label: np.uint32, at_once: bool, key: np.uint64) -> np.uint32:
    """The luckiest label wins a tie. No two have the same luck."""
    return np.uint32(~label if at_once else (label ^ np.uint32(key)) * _SCRAMBLE)


@inline_kernel
def _label_with(luck: np.uint32, at_once: bool, key: np.uint64) -> np.uint32:
    return np.uint32(~luck if at_once else (luck * _UNSCRAMBLE) ^ np.uint32(key))
