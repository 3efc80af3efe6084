"""Similarity of neighbourhoods or of feature vectors.

Neighbourhoods cost O(two-step walks from `ids`). Vectors cost O(pairs × dimensions), and about O(log n) a node for
the best few in few dimensions.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, Literal

from uql_engine import arrays
from uql_engine.algorithms._features import FeatureColumns, features
from uql_engine.algorithms.similarity._neighborhoods import Neighborhoods
from uql_engine.algorithms.similarity._pairs import pair_shape
from uql_engine.algorithms.similarity._vectors import Vectors
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import GraphView, Nodes, Output, Param, Shape, Weight, algorithm
from uql_engine.errors import ArgumentError
from uql_engine.runtime import current_job

Measure = Literal["jaccard", "overlap", "cosine", "pearson", "euclideanDistance", "euclidean"]
_OF_NEIGHBORS = ("jaccard", "overlap")


def _shape(params: Any) -> Shape:
    if params.ids2 is not None and params.top_limit != -1:
        raise ArgumentError('"top_limit" picks the best matches among all nodes, so it does not go with "ids2".')
    if params.type not in _OF_NEIGHBORS and params.node_schema_property is None:
        raise ArgumentError(
            f'{params.type} similarity needs "node_schema_property". To compare neighbours, give type: "jaccard".'
        )
    return pair_shape("similarity", "both" if params.type in _OF_NEIGHBORS else None)


@algorithm(_shape, example='{type: "jaccard", ids: "Ada", top_limit: 3}')
def similarity(
    graph: GraphView,
    *,
    type: Annotated[Measure, Param("What to compare, and how.")] = "cosine",
    ids: Annotated[
        Indices | None, Nodes("The nodes to compare. Unset, all.", uuid_name="uuids", keep_order=True)
    ] = None,
    ids2: Annotated[Indices | None, Nodes("Pair them with each of these.", uuid_name="uuids2", keep_order=True)] = None,
    top_limit: Annotated[int, Param("Without ids2, the most matches for each node; -1 gives all.", ge=-1)] = -1,
    node_schema_property: FeatureColumns | None = None,
    weight: Annotated[Floats | None, Weight("Count a neighbour by the total weight of the edges to it.")] = None,
    exclude_pair: Annotated[bool, Param("Leave the two nodes out of each other's neighbours.")] = True,
    self_loops: Annotated[bool, Param("Without exclude_pair, a self-loop makes a node its own neighbour.")] = False,
) -> Output:
    """How alike two nodes are, by their neighbours or by their properties.

    With `ids2`, every pair gets a row. Without it, each node of `ids` gets the other nodes whose value is above 0, best
    first. No node is paired with itself.

    `jaccard` is the shared neighbours over the neighbours of either node, and `overlap` is the shared ones over the
    smaller set. Direction is ignored, parallel edges count once unless weighted, and an isolated node scores 0.

    The others compare the vectors of `node_schema_property`, and ignore edges. `cosine` is that of their angle, and
    `pearson` their correlation. `euclideanDistance` is the distance d, where nearest is best and 0 counts, and
    `euclidean` is 1 / (1 + d). The value is null where a component is null, or where `cosine` (all zeros) or
    `pearson` (all equal) is undefined.
    """
    compared: Neighborhoods | Vectors
    if type in _OF_NEIGHBORS:
        if node_schema_property is not None:
            current_job().warn(f'{type} similarity compares neighbours, so "node_schema_property" has no effect.')
        overlap = type == "overlap"
        compared = Neighborhoods.of(graph, overlap=overlap, exclude_pair=exclude_pair, self_loops=self_loops)
    else:
        if weight is not None:
            current_job().warn(f"{type} similarity compares node properties, so the edge weight has no effect.")
        columns = node_schema_property or []
        if len(columns) == 1 and columns[0].dtype.is_numeric():
            raise ArgumentError('"node_schema_property" takes two or more numeric properties, or one list property.')
        compared = Vectors.of(features(graph, columns), type)
    firsts = arrays.indices(0, graph.node_count) if ids is None else ids
    if ids2 is not None:
        return Output(partial(compared.pairs, firsts, ids2))
    return Output(
        partial(compared.best, firsts, graph.node_count if top_limit < 0 else min(top_limit, graph.node_count))
    )
