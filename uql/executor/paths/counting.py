"""Counts paths without taking their last edge: a path's continuations are its end's degree, less the edges it used."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from uql.executor.chunks import BATCH_ROWS
from uql.executor.context import Context
from uql.executor.paths.frontier import Frontier, Move
from uql.executor.reads.selection import Tester
from uql.planner.stages import Walk
from uql.planner.steps import TIMES
from uql.values.batch import ONE_ROW
from uql_engine import arrays
from uql_engine.arrays import Indices, Ints
from uql_engine.graph.neighbors import Arcs
from uql_engine.graph.topology import Direction
from uql_engine.runtime import split_by_load


def is_countable(walk: Walk, move: Move) -> bool:
    """Tell whether nothing needs to know which edge and node a move takes."""
    if walk.counted is None or walk.circles != "any" or move.leg.shortest:
        return False
    return {move.leg.slot, move.stop.slot} <= {
        None,
        *walk.counted,
    } and not move.leg.selector.slots | move.stop.selector.slots


def count_last_edges(context: Context, frontier: Frontier, move: Move) -> Frontier:
    graph, tips = context.graph, frontier.tips(move.leftward)
    times = _degrees(context, tips, move.direction, (move,))
    for edges in frontier.edges:
        starts, ends = graph.ends(edges)
        follows = {"out": starts == tips, "in": ends == tips}
        either = follows["out"] | follows["in"]
        usable = follows.get(move.direction, either)
        if (undirected := graph.undirected(edges)) is not None:
            usable = usable | (either & undirected)
        rows = arrays.indices_of(usable)
        again = Arcs(rows, edges[rows], np.where(follows["out"][rows], ends[rows], starts[rows]))
        times[_passing(context, again, (move,)).origins] -= 1
    return frontier.binding(TIMES, times).where(times > 0)


def count_around(context: Context, frontier: Frontier, moves: Sequence[Move]) -> Frontier:
    """Count the paths of two edges through each middle node: one edge to each side, but not the same edge twice."""
    middles, graph = frontier.nodes[0], context.graph
    one, other = (_degrees(context, middles, move.direction, (move,)) for move in moves)
    directions = {move.direction for move in moves}
    if directions != {"in", "out"}:
        shared = _degrees(context, middles, "both" if directions == {"both"} else (directions - {"both"}).pop(), moves)
    elif graph.topology.has_loops or graph.topology.undirected is not None:  # only those lead both in and out
        leaving, entering = _degrees(context, middles, "out", moves), _degrees(context, middles, "in", moves)
        shared = leaving + entering - _degrees(context, middles, "both", moves)
    else:
        shared = np.zeros(1, np.int64)
    times = one * other - shared
    return frontier.binding(TIMES, times).where(times > 0)


def _degrees(context: Context, nodes: Indices, direction: Direction, moves: Sequence[Move]) -> Ints:
    """Count the arcs at each node that pass the filters of all the moves."""
    neighbors = context.graph.neighbors
    selectors = tuple(each for move in moves for each in (move.leg.selector, move.stop.selector) if not each.is_open)
    if not selectors and neighbors.dead_edges is None:
        return neighbors.degrees(nodes, direction)
    known_plus_one = context.remembered((direction, selectors), lambda: np.zeros(context.graph.nodes.size, np.int64))
    unknown = arrays.distinct(nodes[known_plus_one[nodes] == 0])
    offsets = arrays.offsets_of(neighbors.degrees(unknown, direction))
    for start, stop in pairwise(split_by_load(offsets, BATCH_ROWS)):
        context.job.check()
        arcs = _passing(context, neighbors.arcs(unknown[start:stop], direction), moves)
        known_plus_one[unknown[start:stop]] = np.bincount(arcs.origins, minlength=stop - start) + 1
    return known_plus_one[nodes] - 1


def _passing(context: Context, arcs: Arcs, moves: Sequence[Move]) -> Arcs:
    for selector in (each for move in moves for each in (move.leg.selector, move.stop.selector)):
        positions = arcs.edges if selector.kind == "edge" else arcs.nodes
        if (kept := Tester.of(selector, context).passing(ONE_ROW, arcs.origins, positions)) is not None:
            arcs = arcs.where(kept)
    return arcs
