"""Sets aside the nodes that no edge enters or none leaves, which lie on no cycle (McLendon et al., 2005).

It needs no adjacency and has no branch to mispredict, and it leaves little of a sparse graph.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine.arrays import MISSING, Array, Indices
from uql_engine.graph.topology import Topology
from uql_engine.runtime import kernel, prefetch, run_ranges, signed, split_evenly

_MOST_EDGES_PER_NODE = 3
_MOST_KEPT = 0.9  # share of the nodes; with more, another round would cost more than it saves
_LOOK_AHEAD = 24
_ENTERED, _LEFT = 1, 2
_INNER = _ENTERED | _LEFT


class Trimmed(NamedTuple):
    inner: Topology
    roles: Array  # by node of the whole graph

    def whole_labels(self, inner_labels: Indices) -> Indices:
        """Extend a numbering in topological order to the nodes that were set aside."""
        labels, first_inner = np.empty(len(self.roles), np.uint32), int(np.count_nonzero(~self.roles & _ENTERED))
        first_sink = first_inner + (int(inner_labels.max()) + 1 if len(inner_labels) else 0)
        _label(self.roles, np.append(inner_labels, np.uint32(0)), first_inner, first_sink, labels)
        return labels


def trimmed(topology: Topology) -> Trimmed | None:
    """Return None where too little would go."""
    count, starts, ends = topology.node_count, topology.sources, topology.targets
    if topology.undirected is not None or len(starts) > _MOST_EDGES_PER_NODE * count:
        return None
    roles, numbers, bounds = np.zeros(count, np.uint8), np.empty(count, np.uint32), split_evenly(len(starts), 10**7)
    run_ranges(_find_roles, bounds, starts, ends, roles, serial=True)
    if (inner_count := int(_number_inner(roles, numbers))) > _MOST_KEPT * count:
        return None
    inner_starts, inner_ends = np.empty(len(starts), np.uint32), np.empty(len(starts), np.uint32)
    kept = int(_keep_inner(starts, ends, numbers, inner_starts, inner_ends))
    return Trimmed(Topology(inner_count, inner_starts[:kept], inner_ends[:kept]), roles)


@kernel
def _find_roles(start: int, stop: int, starts: Indices, ends: Indices, roles: Array) -> None:
    for edge in range(np.uint64(start), np.uint64(stop)):
        roles[starts[edge]] |= _LEFT
        roles[ends[edge]] |= _ENTERED


@kernel
def _number_inner(roles: Array, numbers: Indices) -> int:
    count = 0
    for node in range(len(roles)):
        is_inner = signed(roles[node] == _INNER)
        numbers[node] = count | (MISSING * (1 - is_inner))
        count += is_inner
    return count


@kernel
def _keep_inner(starts: Indices, ends: Indices, numbers: Indices, new_starts: Indices, new_ends: Indices) -> np.uint64:
    kept = np.uint64(0)
    for edge in range(len(starts)):
        ahead = min(edge + _LOOK_AHEAD, len(starts) - 1)
        prefetch(numbers, starts[ahead])
        prefetch(numbers, ends[ahead])
        new_starts[kept] = start = numbers[starts[edge]]
        new_ends[kept] = end = numbers[ends[edge]]
        kept += np.uint64(max(start, end) != MISSING)
    return kept


@kernel
def _label(roles: Array, inner_labels: Indices, first_inner: int, first_sink: int, labels: Indices) -> None:
    next_source, next_inner, next_sink = 0, 0, first_sink
    for node in range(len(roles)):
        is_inner, is_sink = signed(roles[node] == _INNER), signed(roles[node] == _ENTERED)
        is_source = 1 - is_inner - is_sink
        inner_label = first_inner + signed(inner_labels[next_inner])
        labels[node] = is_source * next_source + is_inner * inner_label + is_sink * next_sink
        next_source, next_inner, next_sink = next_source + is_source, next_inner + is_inner, next_sink + is_sink
