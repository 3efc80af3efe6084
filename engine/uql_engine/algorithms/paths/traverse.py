"""Breadth-first search, direction-optimising, or depth-first search with an explicit stack. Both are O(n + m)."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np

from uql_engine.algorithms._bfs import hop_distances
from uql_engine.algorithms.paths._costs_in_parts import costs_in_parts
from uql_engine.arrays import MISSING, Array, Indices, Ints, Mask
from uql_engine.catalog import ROW, Columns, Directed, File, GraphView, Node, Output, Param, Ref, Shape, algorithm
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import current_job, kernel, prefetch, run_ranges, split_by_load
from uql_engine.runtime.gathering import gathered

_SHAPE = Shape(
    {"parent": Ref.NODE, "depth": int},
    stats=("root", "root_id", "visited"),
    files={"filename": File(["_id", "parent_id"])},
)
_STEPS_PER_CALL = 1_000_000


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
    rows: Columns = {ROW: nodes, "parent": parents, "depth": depths}
    return Output(rows, {"root": graph.uuids("node", root)[0], "root_id": graph.ids(root)[0], "visited": len(nodes)})


def _breadth_first(graph: GraphView, direction: Direction, root: int) -> tuple[Indices, Indices, Ints]:
    if isinstance(graph, PartitionedView):
        hops = np.minimum(costs_in_parts(graph, direction, root), MISSING).astype(np.uint32)
        parts = graph.map_rows(
            lambda rows: _parents(rows.offsets_of_all_nodes(), rows.targets, hops, direction)[rows.start : rows.stop],
            REVERSE[direction],
        )
        parents = np.concatenate([*parts])
    else:
        hops, back = hop_distances(graph, direction, root), graph.adjacency(REVERSE[direction])
        parents = _parents(back.offsets, back.targets, hops, direction)
    parents[root] = root
    nodes, level_ends = _by_depth(hops)
    return nodes, gathered(parents, nodes), np.arange(len(level_ends)).repeat(np.diff(level_ends, prepend=0))


def _parents(back_offsets: Indices, back_targets: Indices, hops: Indices, direction: Direction) -> Indices:
    parents = np.empty(len(hops), np.uint32)
    # Low bytes stay in the cache. They tell the levels apart if those are few, or if neighbours differ by 1 at most.
    levels = hops.astype(np.uint8) if direction == "both" or (hops + np.uint32(1)).max() < 255 else hops
    run_ranges(_lowest_parents, split_by_load(back_offsets, 250_000), back_offsets, back_targets, hops, levels, parents)
    return parents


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
    start: int, stop: int, offsets: Indices, targets: Indices, hops: Indices, levels: Array, parents: Indices
) -> None:
    for node in range(start, stop):
        if hops[node] != MISSING:
            lowest, above = np.uint32(MISSING), levels.dtype.type(levels[node] - 1)
            for arc in range(offsets[node], offsets[node + 1]):
                other = targets[arc]
                # Without a branch: a node on another level becomes MISSING.
                lowest = min(lowest, np.uint32(other | np.uint32(MISSING * (levels[other] != above))))
            parents[node] = lowest


@kernel
def _by_depth(hops: Indices) -> tuple[Indices, Indices]:
    """Sort the nodes that were reached by counting, and say where each level ends."""
    starts = np.zeros(len(hops) + 1, np.uint32)
    count = deepest = 0
    for hop in hops:
        if hop != MISSING:
            starts[hop + 1] += 1
            count, deepest = count + 1, max(deepest, int(hop))
    for depth in range(deepest):
        starts[depth + 1] += starts[depth]
    nodes = np.empty(count, np.uint32)
    for node in range(len(hops)):
        hop = hops[node]
        if hop != MISSING:
            nodes[starts[hop]] = node
            starts[hop] += 1
    return nodes, starts[: deepest + 1]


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
