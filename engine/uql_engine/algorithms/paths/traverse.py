"""Breadth-first search, direction-optimising, or depth-first search with an explicit stack. Both are O(n + m)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms.paths._costs_in_parts import costs_in_parts
from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.catalog import ROW, Columns, Directed, File, GraphView, Node, Output, Param, Ref, Shape, algorithm
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import REVERSE, Direction, counts_to_cursors
from uql_engine.runtime import current_job, kernel, prefetch, run_ranges, split_evenly
from uql_engine.runtime.ranges import Bounds, split_rows
from uql_engine.runtime.vectors import SLACK, copy_run, least_tagged

if TYPE_CHECKING:
    from uql_engine.cluster.layout import Rows

_SHAPE = Shape(
    {"parent": Ref.NODE, "depth": int},
    stats=("root", "root_id", "visited"),
    files={"filename": File(["_id", "parent_id"])},
)
_STEPS_PER_CALL = 1_000_000
_BLOCK_NODES = 256


@algorithm(_SHAPE, example='{ids: "Ada", direction: "out"}')
def traverse(
    graph: GraphView,
    *,
    ids: Annotated[int, Node("The root.", uuid_name="uuids")],
    traverse_type: Annotated[Literal["bfs", "dfs"], Param("Search breadth first or depth first.")] = "bfs",
    direction: Directed = "both",
) -> Output:
    """Each node that can be reached from a root, with its parent and depth in the search tree.

    The root has depth 0, and itself as parent. Breadth first, the depth is the number of hops, and rows are sorted by
    it and by `_uuid`; where several nodes could be the parent, the lowest `_uuid` wins. Depth first, neighbours
    are tried by ascending `_uuid`, and rows come in the order of first visit. Self-loops and parallel edges do not
    matter.
    """
    nodes, parents, depths = (_breadth_first if traverse_type == "bfs" else _depth_first)(graph, direction, ids)
    root = nodes[:1]
    stats = {"root": lambda: graph.uuids("node", root)[0], "root_id": lambda: graph.ids(root)[0], "visited": len(nodes)}
    rows: Columns = {ROW: nodes, "parent": parents, "depth": depths}
    return Output(rows, stats)


def _breadth_first(graph: GraphView, direction: Direction, root: int) -> tuple[Indices, Indices, Ints]:
    if isinstance(graph, PartitionedView):
        hops = np.minimum(costs_in_parts(graph, direction, root), MISSING).astype(np.uint32)

        def parents_in(rows: Rows) -> Indices:
            offsets = rows.offsets_of_all_nodes()
            return _parents(offsets, rows.targets, split_rows(offsets), hops, direction)[rows.start : rows.stop]

        parents = np.concatenate([*graph.map_rows(parents_in, REVERSE[direction])])
    else:
        hops, back = hop_distances(graph, direction, root), graph.adjacency(REVERSE[direction])
        parents = _parents(back.offsets, back.targets, back.bounds, hops, direction)
    parents[root] = root
    return _by_depth(hops, parents)


def _by_depth(hops: Indices, parents: Indices) -> tuple[Indices, Indices, Ints]:
    """Sort the nodes that were reached by counting, with one slice of them for each thread."""
    level_count = _level_count(hops)
    bounds = split_evenly(len(hops), size := max(-(-len(hops) // current_job().threads), 16 * level_count, 20_000))
    # The last level in use takes the nodes that were not reached. The rest keep the threads' cache lines apart.
    cursors = np.zeros((len(bounds) - 1, level_count + 32), np.uint32)
    run_ranges(_count_levels, bounds, size, hops, level_count, cursors)
    starts = counts_to_cursors(cursors)[: level_count + 1]
    nodes, their_parents = np.empty((2, len(hops)), np.uint32)
    run_ranges(_place_by_level, bounds, size, hops, parents, level_count, cursors, nodes, their_parents)
    return nodes[: starts[-1]], their_parents[: starts[-1]], np.arange(level_count).repeat(np.diff(starts))


def _parents(
    back_offsets: Indices, back_targets: Indices, bounds: Bounds, hops: Indices, direction: Direction
) -> Indices:
    """That of a node that was not reached means nothing."""
    parents = np.empty(len(hops), np.uint32)
    # Low bytes stay in the cache. They tell the levels apart if those are few, or if neighbours differ by 1 at most.
    levels = hops.astype(np.uint8) if direction == "both" or _level_count(hops) < 255 else hops
    room = int(np.diff(back_offsets[bounds]).max()) + SLACK

    def scratch() -> tuple[Indices, Array]:
        return np.empty(room, np.uint32), np.empty(room, levels.dtype)

    run_ranges(_lowest_parents, bounds, back_offsets, back_targets, hops, levels, parents, scratch=scratch)
    return parents


def _level_count(hops: Indices) -> int:
    return int(hops.view(np.int32).max()) + 1  # MISSING reads as -1


def _depth_first(graph: GraphView, direction: Direction, root: int) -> tuple[Indices, Indices, Ints]:
    simple, count = graph.simple(direction), graph.node_count
    nodes, parents, depths = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, np.int64)
    seen, stack, state = np.zeros(count, np.bool_), np.empty((count, 3), np.uint32), np.array([0, 1])
    nodes[0], parents[0], depths[0], seen[root] = root, root, 0, True
    stack[0] = root, *simple.offsets[root : root + 2]
    while state[0] >= 0:
        current_job().report(state[1], count)
        _descend(simple.offsets, simple.targets, seen, stack, state, nodes, parents, depths)
    return nodes[: state[1]], parents[: state[1]], depths[: state[1]]


@kernel
def _lowest_parents(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    hops: Indices,
    levels: Array,
    parents: Indices,
    neighbors: Indices,
    their_levels: Array,
) -> None:
    """The levels at a block's arcs are read in one long loop, in which the cache misses overlap."""
    for first in range(start, stop, _BLOCK_NODES):
        last, base = min(first + _BLOCK_NODES, stop), offsets[first]
        reached = np.uint32(first)
        while reached < last and hops[reached] == MISSING:
            reached += np.uint32(1)
        if reached == last:
            continue
        copy_run(targets, base, offsets[last], neighbors, 0)
        for place in range(np.uint32(offsets[last] - base)):
            their_levels[place] = levels[neighbors[place]]
        for node in range(np.uint32(first), np.uint32(last)):
            above = levels.dtype.type(levels[node] - 1)
            parents[node] = least_tagged(neighbors, their_levels, offsets[node] - base, offsets[node + 1] - base, above)


@kernel
def _count_levels(start: int, stop: int, size: int, hops: Indices, level_count: int, counts_by_slice: Array) -> None:
    counts = counts_by_slice[start // size]
    for hop in hops[start:stop]:
        counts[min(hop, np.uint32(level_count))] += 1


@kernel
def _place_by_level(
    start: int,
    stop: int,
    size: int,
    hops: Indices,
    parents: Indices,
    level_count: int,
    cursors_by_slice: Array,
    nodes: Indices,
    their_parents: Indices,
) -> None:
    cursors = cursors_by_slice[start // size]
    for node in range(np.uint32(start), np.uint32(stop)):
        level = min(hops[node], np.uint32(level_count))
        place = cursors[level]
        cursors[level], nodes[place], their_parents[place] = place + 1, node, parents[node]


@kernel
def _descend(
    offsets: Indices,
    targets: Indices,
    seen: Mask,
    stack: Indices,
    state: Ints,
    nodes: Indices,
    parents: Indices,
    depths: Ints,
) -> None:
    """Take a bounded number of steps. A row of the stack is a node and the range of arcs that it has yet to try."""
    depth, count = state[0], state[1]
    for _ in range(_STEPS_PER_CALL):
        arc, stop = np.int64(stack[depth, 1]), np.int64(stack[depth, 2])
        while arc < stop and seen[targets[arc]]:
            arc += 1
        if arc == stop:
            depth -= 1
            if depth < 0:
                break
            prefetch(targets, stack[max(depth - 8, 0), 1])
            continue
        node = targets[arc]
        nodes[count], parents[count], depths[count], seen[node] = node, stack[depth, 0], depth + 1, True
        stack[depth, 1] = arc + 1
        depth, count = depth + 1, count + 1
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = node, offsets[node], offsets[node + 1]
    state[0], state[1] = depth, count
