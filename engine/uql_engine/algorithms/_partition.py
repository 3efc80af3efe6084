"""The result of every algorithm that puts each node in one group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Literal

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Array, Indices, Ints
from uql_engine.catalog import Columns, File, Output, Param, Ref, Shape, Write
from uql_engine.catalog.shape import Stats
from uql_engine.graph.topology import Topology
from uql_engine.runtime import kernel
from uql_engine.runtime.gathering import gathered

Mode = Annotated[Literal[1, 2], Param("1 gives a row per node; 2 gives a row per group, with its size.")]

_MEMBERS = Shape({"community_id": int})
_SIZES = Shape({"community_id": int, "count": int}, per=None, main="count")
_GROUPS = Shape({"community_id": int, "count": int, "members": Ref.NODE_LIST}, per=None, main="count")


def partition_shape(mode: int, stats: Sequence[str]) -> Shape:
    results = _MEMBERS if mode == 1 else _SIZES
    return Shape(
        results.columns,
        per=results.per,
        main=results.main,
        stats=stats,
        tables={"members": _MEMBERS, "sizes": _SIZES, "groups": _GROUPS},
        files={
            "filename": File(),
            "filename_community_id": File(table="members"),
            "filename_ids": File(("community_id", "ids"), table="groups"),
            "filename_num": File(table="sizes"),
        },
        writes={"property": [Write("community_id", table="members")]},
    )


def partition_output(community_ids: Ints, mode: int, stats: Stats | Callable[[], Stats]) -> Output:
    """Give the rows of `partition_shape`, from the `community_id` of each node."""

    @cache
    def sizes() -> dict[str, Array]:
        ids, counts = np.unique(community_ids, return_counts=True)
        return {"community_id": ids, "count": counts}

    def groups() -> Columns:
        return {**sizes(), "members": arrays.lists(np.argsort(community_ids, kind="stable"), sizes()["count"])}

    members = {"community_id": community_ids}
    return Output(members if mode == 1 else sizes, stats, {"members": members, "sizes": sizes, "groups": groups})


def label_count(labels: Array) -> int:
    """Count the labels of a partition that numbers them from 0 without gaps."""
    return int(labels.max()) + 1 if len(labels) else 0


def without_gaps(labels: Array) -> Indices:
    """Renumber labels from 0, keeping their order."""
    ranks = np.zeros(label_count(labels), np.uint32)
    _rank_used(labels := arrays.plain(labels), ranks)
    return gathered(ranks, labels)


def members_by_label(labels: Indices, count: int, nodes: Indices | None = None) -> tuple[Indices, Indices]:
    """Sort `nodes` (by default all) by label, stably and in linear time. Return each label's offset, and the nodes."""
    keys, nodes = (labels, arrays.indices(0, len(labels))) if nodes is None else (gathered(labels, nodes), nodes)
    grouped = Topology(count, keys, nodes).adjacency("out")
    return grouped.offsets, grouped.targets


@kernel
def _rank_used(labels: Indices, ranks: Indices) -> None:
    for label in labels:
        ranks[label] = 1
    count = np.uint32(0)
    for label in range(len(ranks)):
        ranks[label], count = count, np.uint32(count + ranks[label])
