"""The conductance of each community of a given partition: O(n + m)."""

from __future__ import annotations

import numpy as np
import polars as pl

from uql_engine.algorithms.community._labels import CommunityProperty, Labels, nulls_apart
from uql_engine.algorithms.community._modularity import community_weights
from uql_engine.catalog import Columns, GraphView, Shape, Weights, algorithm

_SHAPE = Shape({"community_id": object, "conductance": float}, per=None, main="conductance")


@algorithm(_SHAPE, example='{community_property: "team"}')
def conductance(graph: GraphView, *, community_property: CommunityProperty, weight: Weights = None) -> Columns:
    """How leaky each community is: 0 if no edge leaves it, up to 1 if all do.

    It is cut / min(volume inside, volume outside), where the cut is the weight of the edges that leave the community;
    null where the divisor is 0. A volume is the sum of the members' degrees, so a self-loop adds twice its weight.
    Direction is ignored, parallel edges add up, and a node whose property is null is outside every community.
    """
    codes, values = Labels.of(community_property)
    inside, leaving, _ = community_weights(graph, nulls_apart(codes, len(values)), "both", self_loops=2)
    volumes = inside + leaving
    others = volumes.sum() - volumes
    largest = volumes.argmax()
    others[largest] = np.delete(volumes, largest).sum()  # the subtraction could lose a small rest to rounding
    ratios = pl.Series(leaving) / pl.Series(np.minimum(volumes, others))
    return {"community_id": values, "conductance": ratios.head(len(values)).fill_nan(None)}
