"""`khop` and `spread`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql.executor.chunks import Found, Quota, in_chunks
from uql.executor.context import Context
from uql.executor.paths.wave import Gate, Wave
from uql.executor.reads.selection import pair_keys
from uql.planner.stages import NO_LIMIT, Hops, Spread
from uql.values.batch import Batch
from uql_engine import arrays
from uql_engine.arrays import Indices
from uql_engine.graph.paths import paths

Level = tuple[int, Indices, Indices]  # a distance, and the groups and elements found at it


def find_hops(stage: Hops, batch: Batch, context: Context) -> Iterator[Found]:
    def attempt(start: int, stop: int) -> Found:
        part = batch.slice(start, stop)
        levels = sorted(_levels(stage, 0, _wave_from(stage, part, context), part, context), key=lambda level: level[0])
        groups, nodes = _by_group(levels)
        if len(stage.legs) > 1 or stage.ends[0] is not stage.legs[0].inner:  # several lengths can find one node
            first = pl.Series(pair_keys(groups, nodes)).is_first_distinct().to_numpy()
            groups, nodes = groups[first], nodes[first]
        return groups + np.uint32(start), {stage.slot: pl.Series(nodes)}

    return in_chunks(batch.size, attempt)


def _levels(stage: Hops, index: int, wave: Wave, batch: Batch, context: Context) -> Iterator[Level]:
    """Yield the final frontiers of the legs from `index` on, for each choice of their lengths."""
    if index == len(stage.legs):
        yield wave.depth, wave.groups, wave.nodes
        return
    leg, end = stage.legs[index], stage.ends[index]
    inner = Gate(context, batch, leg.direction, leg.selector, leg.inner)
    is_plain = end is leg.inner  # with one filter for all positions, one wave serves every length
    quota = Quota(batch.size, stage.limit if is_plain else NO_LIMIT)
    if leg.least == 0:
        here = wave if is_plain else wave.branch()
        here.keep(None if is_plain else inner.passing(end, here.groups, here.nodes))
        quota.admit(here.groups)
        yield from _levels(stage, index + 1, here, batch, context)
    for length in range(1, leg.most + 1):
        wave.keep(quota.wanting(wave.groups) if quota.limit != NO_LIMIT else None)
        if not len(wave.front):
            return
        ending = wave if is_plain or length == leg.most or length < leg.least else wave.branch()
        ending.advance(inner if length < leg.least else replace(inner, nodes=end))
        if length >= leg.least:
            quota.admit(ending.groups)
            yield from _levels(stage, index + 1, ending, batch, context)
        if ending is not wave:
            wave.advance(inner)


def find_spread(stage: Spread, batch: Batch, context: Context) -> Iterator[Found]:
    leg, graph = stage.leg, context.graph

    def attempt(start: int, stop: int) -> Found:
        part = batch.slice(start, stop)
        wave, quota, levels = _wave_from(stage, part, context), Quota(part.size, stage.limit), []
        while len(wave.front):
            groups, nodes = wave.groups, wave.nodes
            arcs = Gate(context, part, "both", leg.selector).arcs(groups, nodes)
            groups, depths = groups[arcs.origins], wave.depths(groups[arcs.origins], arcs.nodes)
            # An edge within the level is met from both its ends, and counts at its start.
            keep = (depths < wave.depth) | ((depths == wave.depth) & (graph.targets.values[arcs.edges] == arcs.nodes))
            levels.append((wave.depth, groups[keep], arcs.edges[keep]))
            quota.admit(groups[keep])
            if wave.depth == leg.most:
                break
            wave.keep(quota.wanting(wave.groups))
            wave.advance(Gate(context, part, leg.direction, leg.selector, leg.inner))
        groups, edges = _by_group(levels)
        ends = np.column_stack(graph.ends(edges)).ravel()
        return groups + np.uint32(start), {stage.slot: paths(ends, edges, np.ones(len(edges), np.int64))}

    return in_chunks(batch.size, attempt)


def _wave_from(stage: Hops | Spread, batch: Batch, context: Context) -> Wave:
    starts = arrays.to_indices(stage.start.column(batch, context))
    return Wave(context, arrays.indices(0, batch.size), starts, batch.size)


def _by_group(levels: list[Level]) -> tuple[Indices, Indices]:
    """Merge levels, nearest first within each group."""
    groups = np.concatenate([arrays.NO_INDICES, *(level[1] for level in levels)])
    found = np.concatenate([arrays.NO_INDICES, *(level[2] for level in levels)])
    if len(levels) < 2 or not groups.any():
        return groups, found
    order = np.argsort(groups, kind="stable")
    return groups[order], found[order]
