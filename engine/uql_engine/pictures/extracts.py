"""Cuts nodes or links of any number down to a scene. Every task pays for this, so it passes over the edges once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.arrays import MISSING, Array, Floats, Indices, Mask
from uql_engine.graph.view import GraphView
from uql_engine.pictures.scene import Scene
from uql_engine.runtime import kernel, run_ranges, split_evenly

MOST_NODES = 4096  # up to here, all are drawn
TOP_NODES = 2000  # and beyond, this many
MOST_GROUPS = 400
MOST_LINES = 20_000
_MOST_MERGED_EDGES = 150_000
_SAMPLE = 50_000
_EDGES_PER_RANGE = 1 << 19
_LONGEST_NAME = 120
_DISTANCES = ("totalCost", "depth", "level")  # columns in which the lowest value matters most


class Links(NamedTuple):
    starts: Indices
    ends: Indices


Style = Callable[[Indices], tuple[pl.Series | None, pl.Series | None]]  # the sizes and groups of some nodes


def node_scene(view: GraphView, nodes: Indices, scores: pl.Series | None, groups: pl.Series | None) -> Scene:
    """Show distinct nodes and the edges among them. Without `scores`, a node's size is its number of edges."""
    if len(nodes) > MOST_NODES and groups is not None and scores is None:
        return _group_scene(view, nodes, groups)
    if scores is None:
        scores = pl.Series("edges", _degrees(Links(view.sources, view.targets), view.node_count)[nodes])
    rows, omissions = _top_rows(scores)
    edges = _edges_among(view, nodes[rows])
    sampled = edges[_evenly(len(edges), _MOST_MERGED_EDGES)]
    links = Links(view.sources[sampled], view.targets[sampled])
    scene = _scene(view, nodes[rows], arrays.take(scores, rows), links, omissions, len(edges))
    return scene if groups is None else _grouped(scene, arrays.take(groups, rows), groups)


def link_scene(view: GraphView, links: Links, scores: pl.Series | None = None, style: Style | None = None) -> Scene:
    """Show only these links, such as edges or the steps of paths. `scores` has a number for each."""
    omissions = []
    if len(links.starts) > MOST_LINES or len(arrays.distinct(np.concatenate(links))) > MOST_NODES:
        rows = arrays.indices(0, TOP_NODES) if scores is None else _top_rows(scores, TOP_NODES)[0]
        which = f"first {len(rows):,} links" if scores is None else f"{len(rows):,} links {_by(scores)}"
        omissions.append(f"Showing the {which}.")
        links = Links(links.starts[rows], links.ends[rows])
        scores = None if scores is None else arrays.take(scores, rows)
    nodes, counts = np.unique(np.concatenate(links), return_counts=True)
    sizes = pl.Series("links", counts)
    if scores is not None and scores.name not in _DISTANCES:
        ends = nodes.searchsorted(np.concatenate(links))
        sizes = pl.Series(f"total {scores.name}", np.bincount(ends, np.tile(np.nan_to_num(_floats(scores)), 2)))
    given_sizes, groups = style(nodes) if style else (None, None)
    sizes = sizes if given_sizes is None else given_sizes
    order = _top_rows(sizes)[0]
    scene = _scene(view, nodes[order], arrays.take(sizes, order), links, omissions, len(links.starts))
    return scene if groups is None else _grouped(scene, arrays.take(groups, order), groups)


def _scene(view: GraphView, nodes: Indices, scores: pl.Series, links: Links, omissions: list[str], total: int) -> Scene:
    """`links` are among the nodes, and are a sample if there are `total` in all."""
    point_of = np.zeros(view.node_count, np.uint16)
    point_of[nodes] = np.arange(len(nodes))
    lines, strengths, is_whole = _lines(point_of[links.starts], point_of[links.ends])
    if not is_whole or total > len(links.starts):
        omissions = [*omissions, f"The lines are a sample of the {total:,} edges among the nodes."]
    names, lowest_first = _labels(view.ids(nodes)), scores.name in _DISTANCES
    return Scene(names, _floats(scores), scores.name, lines, strengths, "nodes", lowest_first, omissions=omissions)


def _group_scene(view: GraphView, nodes: Indices, groups: pl.Series) -> Scene:
    sizes = _group_sizes(groups)
    largest = sizes.head(MOST_GROUPS)
    sampled = _evenly(view.edge_count, _SAMPLE)
    rows = np.concatenate((view.sources[sampled], view.targets[sampled]))
    if len(nodes) < view.node_count or not arrays.is_consecutive(nodes):
        row_of = np.full(view.node_count, MISSING, np.uint32)
        row_of[nodes] = arrays.indices(0, len(nodes))
        rows = row_of[rows]
    points = np.where(rows == MISSING, MISSING, _places(arrays.take(groups, rows), largest["group"])).reshape(2, -1)
    lines, strengths, _ = _lines(*points[:, points.max(axis=0) != MISSING])
    which = "the" if len(largest) == len(sizes) else f"the largest {len(largest):,} of the"
    labels = _labels(largest["group"])
    return Scene(
        labels,
        _floats(largest["size"]),
        "nodes",
        lines,
        strengths,
        "groups",
        group_name=groups.name,
        groups=np.arange(len(largest), dtype=np.uint16),
        group_labels=labels,
        group_sizes=largest["size"].to_list(),
        omissions=[f"{len(nodes):,} nodes are too many to show, so each dot is one of {which} {len(sizes):,} groups."],
    )


def _grouped(scene: Scene, shown: pl.Series, everyone: pl.Series) -> Scene:
    sizes = _group_sizes(everyone)
    if len(shown) < len(everyone):
        sizes = sizes.filter(pl.Series(_places(sizes["group"], shown.unique()) != MISSING))
    return replace(
        scene,
        group_name=everyone.name,
        groups=_places(shown, sizes["group"]).astype(np.uint16),
        group_labels=_labels(sizes["group"]),
        group_sizes=sizes["size"].to_list(),
    )


def _group_sizes(groups: pl.Series) -> pl.DataFrame:
    sizes = groups.alias("group").value_counts(name="size")
    return sizes.sort("size", "group", descending=[True, False], nulls_last=True)


def _places(values: pl.Series, distinct: pl.Series) -> Indices:
    """Return the row of each value in `distinct`, or MISSING. Null is a value like any other."""
    rows = distinct.alias("value").to_frame().with_row_index()
    found = values.alias("value").to_frame().join(rows, "value", "left", nulls_equal=True, maintain_order="left")
    return arrays.to_indices(found["index"])


def _top_rows(scores: pl.Series, most_whole: int = MOST_NODES) -> tuple[Indices, list[str]]:
    """Return the rows to show, the most important first and ties in order, and a sentence if some are left out."""
    keys = _floats(scores) if scores.name in _DISTANCES else -_floats(scores)
    if len(keys) <= most_whole:
        return np.argsort(keys, kind="stable").astype(np.uint32), []
    bar = np.sort(keys[_evenly(len(keys), _SAMPLE)])[TOP_NODES - 1]  # the top rows are no worse than this
    ahead, level = (~np.isnan(keys), np.isnan(keys)) if np.isnan(bar) else (keys < bar, keys == bar)
    rows = np.concatenate((arrays.indices_of(ahead), arrays.indices_of(level)[:TOP_NODES]))
    rows = rows[np.argsort(keys[rows], kind="stable")[:TOP_NODES]]
    return rows, [f"Showing the {len(rows):,} nodes {_by(scores)}, of {len(keys):,}."]


def _by(scores: pl.Series) -> str:
    extreme = "lowest" if scores.name in _DISTANCES else "most" if scores.name == "edges" else "highest"
    return f"with the {extreme} {scores.name}"


def _lines(starts: Array, ends: Array) -> tuple[Array, Array, bool]:
    """Merge parallel links and drop loops. Of too many lines, keep a sample that leaves no point without one."""
    low, high = np.minimum(starts, ends).astype(np.uint32), np.maximum(starts, ends)
    pairs, counts = np.unique((low * MOST_NODES + high)[low != high], return_counts=True)
    lines = np.array(np.divmod(pairs, MOST_NODES), np.uint16)
    strengths = counts.clip(max=np.iinfo(np.uint16).max).astype(np.uint16)
    if len(pairs) <= MOST_LINES:
        return lines, strengths, True
    one_each = np.zeros(MOST_NODES, np.int64)
    for side in lines:
        one_each[side] = np.arange(len(pairs))
    kept = arrays.distinct(np.concatenate((one_each, _evenly(len(pairs), MOST_LINES - MOST_NODES))))
    return lines[:, kept], strengths[kept], False


def _evenly(count: int, most: int) -> Array:
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _degrees(links: Links, node_count: int) -> Array:
    return np.bincount(links.starts, minlength=node_count) + np.bincount(links.ends, minlength=node_count)


def _edges_among(view: GraphView, nodes: Indices) -> Array:
    if len(nodes) == view.node_count:
        return np.arange(view.edge_count)
    chosen, inside = np.zeros(view.node_count, np.bool_), np.empty(view.edge_count, np.bool_)
    chosen[nodes] = True
    run_ranges(
        _mark_inside, split_evenly(view.edge_count, _EDGES_PER_RANGE), view.sources, view.targets, chosen, inside
    )
    return np.flatnonzero(inside)


@kernel
def _mark_inside(start: int, stop: int, sources: Indices, targets: Indices, chosen: Mask, inside: Mask) -> None:
    for edge in range(np.uint32(start), np.uint32(stop)):
        inside[edge] = chosen[sources[edge]] & chosen[targets[edge]]


def _floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64).to_numpy()


def _labels(values: pl.Series) -> list[str]:
    texts = ("null" if text is None else text for text in values.cast(pl.String).to_list())
    return [text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…" for text in texts]
