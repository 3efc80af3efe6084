"""Brandes' method for 16 sources at once, one to each lane of a vector, on unweighted graphs of small diameter.

The table has a row for each node, and is filled one level at a time. In a lane that has just reached a node, the only
neighbours with a value are those one level before it, so the sum of their rows counts its shortest paths. The same
holds for the dependencies on the way back (after Sarıyüce, Saule, Kaya and Çatalyürek, 2015).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine.algorithms._bfs import Hops, hops_from
from uql_engine.algorithms._tallies import COUNT, FARTHEST
from uql_engine.arrays import Array, Floats, Indices, Ints
from uql_engine.catalog import GraphView
from uql_engine.graph.topology import Direction
from uql_engine.runtime import inline_kernel, kernel, trailing_zeros
from uql_engine.runtime.vectors import ROW_WIDTH, sum_rows

LEAST_WORK = 3_000_000  # sources times edges
_MOST_SIZE = 4_000_000  # nodes and edges: a batch cannot be interrupted, and each node takes 400 bytes a thread
_MOST_LEVELS = 32  # within which no count of paths can overflow
_TRIAL_SOURCES = 64
_CACHE_LINE = 64  # bytes


class Lanes(NamedTuple):
    """A visit is a node and the lanes that reach it at one level. `path_counts` has a value for each of those."""

    table: Floats
    sums: Floats
    seen: Array
    arriving: Array
    visited_nodes: Indices
    visiting_lanes: Array
    path_counts: Floats
    level_starts: Ints  # in the visits, and in the path counts


def new_lanes(node_count: int) -> Lanes:
    cells = (node_count + 1) * ROW_WIDTH
    seen, arriving = np.zeros((2, node_count), np.uint16)
    visits = np.empty(cells, np.uint32), np.empty(cells, np.uint16), np.empty(cells)
    room = np.empty(cells)
    table = room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][: cells - ROW_WIDTH].reshape(-1, ROW_WIDTH)
    return Lanes(table, np.empty(ROW_WIDTH), seen, arriving, *visits, np.zeros((_MOST_LEVELS + 2, 2), np.int64))


def suits_lanes(graph: GraphView, direction: Direction, sources: Indices, last_hop: int) -> bool:
    """Tell from a few searches whether they are wide and shallow, so that they share most of their steps."""
    size = graph.node_count + graph.edge_count
    if graph.weights is not None or size > _MOST_SIZE or len(sources) < ROW_WIDTH or len(sources) * size < LEAST_WORK:
        return False
    tallies = hops_from(graph, direction, sources[:: len(sources) // _TRIAL_SOURCES + 1].copy(), Hops(1, last_hop))
    return bool(tallies[:, COUNT].mean() > graph.node_count / 8 and tallies[:, FARTHEST].max() < _MOST_LEVELS * 0.6)


@kernel
def add_dependencies_in_lanes(
    sources: Indices,
    offsets: Indices,
    targets: Indices,
    back_offsets: Indices,
    back_targets: Indices,
    last_hop: int,
    scores: Floats,
    lanes: Lanes,
) -> bool:
    """Add the dependencies of up to `ROW_WIDTH` sources. If a search goes too deep, add nothing and return false."""
    table, sums, seen, arriving, visited_nodes, visiting_lanes, path_counts, level_starts = lanes
    table.fill(0.0)
    seen.fill(0)
    for lane in range(len(sources)):
        visited_nodes[lane], visiting_lanes[lane], path_counts[lane] = sources[lane], 1 << lane, 1.0
        seen[sources[lane]] |= 1 << lane
    level, visits, counted = 0, len(sources), len(sources)
    while visits > level_starts[level, 0]:
        level_starts[level + 1, 0], level_starts[level + 1, 1] = visits, counted
        if level == _MOST_LEVELS:
            return False
        _enter_level(lanes, level)
        level += 1
        if level > last_hop:
            break
        for visit in range(level_starts[level - 1, 0], visits):
            node, present = visited_nodes[visit], visiting_lanes[visit]
            for arc in range(offsets[node], offsets[node + 1]):
                arriving[targets[arc]] |= present
        for node in range(len(seen)):
            new, arriving[node] = arriving[node] & ~seen[node], 0
            if new:
                seen[node] |= new
                visited_nodes[visits], visiting_lanes[visits] = node, new
                visits += 1
                sum_rows(table, back_targets[back_offsets[node] : back_offsets[node + 1]], sums)
                rest = np.int64(new)
                while rest:
                    path_counts[counted] = sums[trailing_zeros(rest)]
                    counted, rest = counted + 1, rest & (rest - 1)
    table.fill(0.0)
    for back in range(level - 1, 0, -1):
        counted = level_starts[back, 1]
        for visit in range(level_starts[back, 0], level_starts[back + 1, 0]):
            node, rest, total = visited_nodes[visit], np.int64(visiting_lanes[visit]), 0.0
            sum_rows(table, targets[offsets[node] : offsets[node + 1]], sums)
            while rest:
                shares = sums[trailing_zeros(rest)]
                total += path_counts[counted] * shares
                path_counts[counted] = 1 / path_counts[counted] + shares  # what each path to the node hands back
                counted, rest = counted + 1, rest & (rest - 1)
            scores[node] += total
        _enter_level(lanes, back)
    return True


@inline_kernel
def _enter_level(lanes: Lanes, level: int) -> None:
    """Copy a level's values into the table."""
    place = lanes.level_starts[level, 1]
    for visit in range(lanes.level_starts[level, 0], lanes.level_starts[level + 1, 0]):
        node, rest = lanes.visited_nodes[visit], np.int64(lanes.visiting_lanes[visit])
        while rest:
            lanes.table[node, trailing_zeros(rest)] = lanes.path_counts[place]
            place, rest = place + 1, rest & (rest - 1)
