"""k nearest neighbours of one node by cosine similarity: O(n d), with a partial sort."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._features import FeatureColumns, features, unit_rows
from uql_engine.algorithms.community._labels import as_labels
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.catalog import ROW, File, GraphView, Node, NodeProperty, Output, Param, Shape, algorithm
from uql_engine.errors import DataError
from uql_engine.runtime import kernel, run_ranges, split_evenly

_SHAPE = Shape(
    {"attribute_value": object, "count": int},
    per=None,
    main="count",
    stats=("attribute_value", "count"),
    tables={"nearest": Shape({"node": int, "similarity": float}, main="similarity")},
    second="nearest",
    files={"filename": File(("_id", "similarity"), table="nearest", heading=lambda stats: stats["attribute_value"])},
    direction=None,
)
_DECIMALS = 12  # equal cosines may differ beyond these by rounding


@algorithm(
    _SHAPE,
    example='{node_id: "Ada", node_schema_property: ["age", "height"], top_k: 3, target_schema_property: "team"}',
)
def knn(
    graph: GraphView,
    *,
    node_id: Annotated[int, Node("The node to label.", integers_are_uuids=True)],
    node_schema_property: FeatureColumns,
    top_k: Annotated[int, Param("How many of the most similar nodes vote.", ge=1)],
    target_schema_property: Annotated[pl.Series, NodeProperty("The label: a number or text.")],
) -> Output:
    """A label for one node, by a vote among the nodes whose properties are most like its own. Edges play no part.

    Likeness is cosine similarity, with ties by `_uuid`; that of a vector of zeros is 0. A level vote goes to the label
    of the most similar node among those tied. Nodes with a null label or property do not vote. The first alias gives
    the winning label and its number of votes, and the second gives the voters, most similar first.
    """
    labels = as_labels(target_schema_property)
    read = partial(_directions, graph, node_schema_property)
    key = ("directions", *(column.name for column in node_schema_property))
    directions, incomplete = read() if graph.filtered else graph.snapshot.memo(key, read)  # callers label many nodes
    if node_id in incomplete:
        raise DataError(f'knn cannot label {graph.describe("node", node_id)}: it has a null in "node_schema_property".')
    similarities = np.empty(graph.node_count)
    run_ranges(
        _cosines, split_evenly(graph.node_count, 250_000 // len(directions) + 1), directions, node_id, similarities
    )
    similarities[incomplete] = similarities[node_id] = -np.inf
    if labels.null_count():
        similarities[labels.is_null().to_numpy()] = -np.inf
    voters = _highest(similarities, top_k)
    votes = Counter(arrays.take(labels, voters).to_list())
    label, count = votes.most_common(1)[0] if votes else (None, 0)  # of equal counts, the first one met
    return Output(
        {"attribute_value": pl.Series([label], dtype=labels.dtype), "count": [count]},
        {"attribute_value": label, "count": count},
        {"nearest": {ROW: voters, "node": graph.uuids("node", voters), "similarity": similarities[voters].clip(-1, 1)}},
    )


def _directions(graph: GraphView, columns: list[pl.Series]) -> tuple[Floats, Indices]:
    """Return the nodes' unit vectors, with a row per feature, and the nodes that have a null."""
    matrix, complete = features(graph, columns)
    return np.ascontiguousarray(unit_rows(matrix).T), arrays.indices_of(~complete)


def _highest(scores: Floats, count: int) -> Ints:
    """Return the indices of the highest scores above -infinity, in falling order and with ties by index."""
    sample = scores[:: max(math.isqrt(len(scores) // count), 1)]
    contenders = np.flatnonzero(scores >= _cutoff(sample, count))
    if len(contenders) > count:
        contenders = contenders[scores[contenders] >= _cutoff(scores[contenders], count)]
    return contenders[np.argsort(-scores[contenders].round(_DECIMALS), kind="stable")[:count]]


def _cutoff(scores: Floats, count: int) -> float:
    """Return a cosine that the `count` highest of these scores reach, as do those that tie with them."""
    return max(float(np.sort(scores)[-min(count, len(scores))]), -1.0) - 10.0**-_DECIMALS


@kernel
def _cosines(start: int, stop: int, directions: Floats, node: int, cosines: Floats) -> None:
    sums = cosines[start:stop]
    sums[:] = 0.0
    for feature in range(len(directions)):
        own, others = directions[feature, node], directions[feature][start:stop]
        for place in range(len(sums)):
            sums[place] += own * others[place]
