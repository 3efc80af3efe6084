"""A growing set of (group, node) pairs, for many searches at once whose cost is what they touch."""

from __future__ import annotations

import copy

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.runtime import kernel

_SPREAD = 0x9E3779B1  # odd and near 2^32 / golden ratio
_LEAST_ROOM = 2048  # pairs; most small searches never grow the table
_DIRECT_WITHIN = 8  # a slot for every possible pair is used once that is at most this many times the hashed size


class PairSet:
    """Pairs are numbered from 0 in the order in which they are added."""

    def __init__(self, group_count: int, node_count: int) -> None:
        self.count = 0
        self._node_count, self._possible = node_count, max(group_count * node_count, 1)
        self._groups, self._nodes = np.empty(0, np.uint32), np.empty(0, np.uint32)
        self._slots = np.zeros(1, np.uint32)  # a pair's number plus one

    @property
    def groups(self) -> Indices:
        return self._groups[: self.count]

    @property
    def nodes(self) -> Indices:
        return self._nodes[: self.count]

    def add(self, groups: Indices, nodes: Indices) -> Indices:
        """Return the number of each pair, adding those that are new."""
        self._reserve(min(self.count + len(nodes), self._possible))
        return self._probe(groups, nodes, adds=True)

    def find(self, groups: Indices, nodes: Indices) -> Indices:
        """Return the number of each pair, or MISSING."""
        return self._probe(groups, nodes, adds=False) if self.count else np.full(len(nodes), MISSING, np.uint32)

    def copy(self) -> PairSet:
        return copy.deepcopy(self)

    def _reserve(self, room: int) -> None:
        room = max(room, min(_LEAST_ROOM, self._possible))
        if room > len(self._nodes):
            groups, nodes = self.groups, self.nodes
            self._groups, self._nodes = np.empty(2 * room, np.uint32), np.empty(2 * room, np.uint32)
            self._groups[: self.count], self._nodes[: self.count] = groups, nodes
        if 2 * room > len(self._slots) and len(self._slots) < self._possible:
            hashed = 1 << (4 * room - 1).bit_length()
            direct = self._possible <= (_DIRECT_WITHIN * hashed if self._possible < 2**22 else hashed)
            self._slots = np.zeros(self._possible if direct else hashed, np.uint32)
            groups, nodes, self.count = self.groups.copy(), self.nodes.copy(), 0
            if len(nodes):
                self._probe(groups, nodes, adds=True)

    def _probe(self, groups: Indices, nodes: Indices, *, adds: bool) -> Indices:
        numbers = np.empty(len(nodes), np.uint32)
        stride = self._node_count if len(self._slots) == self._possible else 0
        stored = (self._slots, self._groups, self._nodes)
        self.count = _probe.sized(4 * len(nodes))(
            arrays.plain(groups), arrays.plain(nodes), stride, adds, self.count, *stored, numbers
        )
        return numbers


@kernel
def _probe(
    groups: Indices,
    nodes: Indices,
    stride: int,
    adds: bool,
    count: int,
    slots: Indices,
    stored_groups: Indices,
    stored_nodes: Indices,
    numbers: Indices,
) -> int:
    """With a `stride`, each pair has a slot of its own; without, slots are hashed and probed in turn."""
    last_slot = len(slots) - 1
    for index in range(len(nodes)):
        group, node = np.int64(groups[index]), np.int64(nodes[index])
        slot = group * stride + node
        if not stride:
            slot = (((node + group * 0x632BE5AB) & 0x7FFFFFFF) * _SPREAD >> 24) & last_slot
            while slots[slot] and (stored_nodes[slots[slot] - 1] != node or stored_groups[slots[slot] - 1] != group):
                slot = (slot + 1) & last_slot
        if adds and not slots[slot]:
            stored_groups[count], stored_nodes[count] = group, node
            count += 1
            slots[slot] = count
        numbers[index] = (np.int64(slots[slot]) - 1) & MISSING
    return count
