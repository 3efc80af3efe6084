"""k nearest neighbours of one node by cosine similarity: O(n d), with a partial sort."""

from __future__ import annotations

from collections import Counter
from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._features import FeatureColumns, features, unit_rows
from uql_engine.algorithms.community._labels import as_labels
from uql_engine.arrays import Floats, Ints
from uql_engine.catalog import ROW, File, GraphView, Node, NodeProperty, Output, Param, Shape, algorithm
from uql_engine.errors import DataError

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
    matrix, complete = features(graph, node_schema_property)
    if not complete[node_id]:
        raise DataError(f'knn cannot label {graph.describe("node", node_id)}: it has a null in "node_schema_property".')
    directions = unit_rows(matrix)
    similarities = np.clip(np.einsum("ij,j->i", directions, directions[node_id]), -1, 1)
    eligible = complete & labels.is_not_null().to_numpy()
    eligible[node_id] = False
    voters = _highest(np.where(eligible, similarities, -np.inf), min(top_k, int(np.count_nonzero(eligible))))
    votes = Counter(arrays.take(labels, voters).to_list())
    label, count = votes.most_common(1)[0] if votes else (None, 0)  # of equal counts, the first one met
    return Output(
        {"attribute_value": pl.Series([label], dtype=labels.dtype), "count": [count]},
        {"attribute_value": label, "count": count},
        {"nearest": {ROW: voters, "node": graph.uuids("node", voters), "similarity": similarities[voters]}},
    )


def _highest(scores: Floats, count: int) -> Ints:
    """Return the indices of the highest scores, in falling order and with ties by index."""
    scores = scores.round(_DECIMALS)
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]
