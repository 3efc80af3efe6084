"""Kahn's method (1962), one level at a time: O(n log n + m) with the sort of each level."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine.algorithms._counting import ascending_by, occurrences
from uql_engine.algorithms.connectivity._peeling import peeled
from uql_engine.arrays import MISSING, Indices, Mask
from uql_engine.catalog import ROW, File, GraphView, Output, Param, Shape, algorithm
from uql_engine.errors import DataError
from uql_engine.runtime import kernel, signed

_MOST_NODES_SHOWN = 20


@algorithm(
    Shape({"level": int}, stats=("skipped",), files={"filename": File(("_id",))}, direction="out"),
    example="{skip_cycles: true}",
)
def topological_sort(
    graph: GraphView,
    *,
    skip_cycles: Annotated[bool, Param("Leave out the nodes on a cycle, and those that a cycle leads to.")] = False,
) -> Output:
    """The nodes in an order in which every edge points forwards.

    A node with no predecessor has `level` 0, and any other is one level past the last of its predecessors. Rows
    come by level, then by `_uuid`. Parallel edges change nothing. A cycle is an error that lists its nodes; a loop
    is a cycle, and so is an undirected edge.
    """
    adjacency, node_count = graph.adjacency("out"), graph.node_count
    free, levels = peeled(adjacency, graph.derived("arcs entering", lambda: occurrences(node_count, adjacency.targets)))
    skipped = node_count - len(free)
    if skipped and not skip_cycles:
        raise _cycle_error(graph, levels == MISSING)
    order = ascending_by(levels)[: len(free)]
    return Output({ROW: order, "level": levels.take(order)}, {"skipped": skipped})


def _cycle_error(graph: GraphView, stuck: Mask) -> DataError:
    """Each stuck node waits for another, so a walk from one to the next must come round."""
    entering = graph.adjacency("in")
    walk, places = np.empty(graph.node_count, np.uint32), np.full(graph.node_count, MISSING, np.uint32)
    start, stop = _walk_back(int(stuck.argmax()), entering.offsets, entering.targets, stuck, walk, places)
    cycle = walk[start:stop][::-1]
    cycle = np.roll(cycle, -cycle.argmin())
    shown = [f'"{name}"' for name in graph.ids(cycle[:_MOST_NODES_SHOWN])]
    if len(cycle) > len(shown):
        shown.append(f"({len(cycle) - len(shown):,} more)")
    return DataError(
        f"There is no topological order, because of the cycle {' -> '.join([*shown, shown[0]])}. "
        "Set skip_cycles: true to sort the nodes that no cycle leads to."
    )


@kernel
def _walk_back(
    node: int, offsets: Indices, sources: Indices, stuck: Mask, walk: Indices, places: Indices
) -> tuple[int, int]:
    """Return the part of `walk` that is a cycle."""
    length = 0
    while places[node] == MISSING:
        walk[length], places[node] = node, length
        length += 1
        arc = signed(offsets[node])
        while not stuck[sources[arc]]:
            arc += 1
        node = signed(sources[arc])
    return signed(places[node]), length
