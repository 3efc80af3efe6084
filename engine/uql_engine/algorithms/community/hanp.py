"""Label propagation with hop attenuation and node preference (Leung, Hui, Liò and Crowcroft, 2009): O(m) per round."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._tally import Tally, add_weight, clear, prefetch_links
from uql_engine.algorithms.community._voting import (
    STATS,
    Ballot,
    Changes,
    Election,
    FixedRounds,
    Heard,
    LabelProperty,
    call_voters,
    wake_dissenters,
    wake_listeners,
)
from uql_engine.algorithms.community._winner import winner
from uql_engine.arrays import MISSING, Floats, Indices
from uql_engine.catalog import GraphView, MaxIterations, Output, Param, Seed, Shape, Weights, Write, algorithm
from uql_engine.errors import ArgumentError
from uql_engine.runtime import kernel
from uql_engine.runtime.random import random_bits

_SHAPE = Shape(
    {"label_1": object, "score_1": float},
    stats=STATS,
    writes={"property": [Write("label_1", "{}_1", "string"), Write("score_1", "score_1", "double")]},
)
_SPENT = 1e-12  # 1 less five times 0.2 is not quite 0 in floats
_MOST_DIGITS = 200


@algorithm(_SHAPE, example="{m: 1, delta: 0.2}")
def hanp(
    graph: GraphView,
    *,
    node_label_property: LabelProperty = None,
    weight: Weights = None,
    m: Annotated[float, Param("Above 0 favours neighbours with many edges, below 0 those with few.")] = 0.0,
    delta: Annotated[float, Param("How much score a label loses with each hop.", ge=0, le=1)] = 0.0,
    direction: Heard = "both",
    loop_num: FixedRounds = None,
    max_iterations: MaxIterations = 1000,
    seed: Seed = 0,
) -> Output:
    """Label propagation in which labels fade as they travel, so that no community swallows the graph.

    Each node holds one label, with a score that starts at 1. Over each edge, a neighbour offers its label with the
    edge's weight times its score times its degree to the power `m`; the degree counts all its edges, unweighted. A node
    adopts the label with most votes, at the top score of the neighbours that offered it, less `delta` if the label is
    new to it. Without `loop_num`, a label whose score is 0 or less is not passed on. With it, such labels still vote.

    Rounds, ties, self-loops, parallel edges, isolated nodes, null labels and the statistics are as in `lpa`, and so
    are the patches and the moves of tied nodes if `m` and `delta` are 0. Writing the property `p` stores `p_1` as text,
    and `score_1`.
    """
    election = Election(graph, node_label_property, direction, loop_num, seed)
    if m != 0:
        election.weigh_voices(_preferences(graph, m))
    labels, scores = election.labels.codes.copy() if delta else election.head_start(), np.ones(graph.node_count)
    stats = election.hold(_pass_on, (labels, scores), delta, most_rounds=max_iterations, most_drift=np.inf)
    column = arrays.take(election.labels.values, labels)
    return Output({"label_1": column, "score_1": arrays.null_like(pl.Series(scores), column)}, stats)


def _preferences(graph: GraphView, power: float) -> Floats:
    degrees = np.maximum(graph.adjacency("both", loops=2).degrees, 1)
    highest = int(degrees.max(initial=1))
    if abs(power) * math.log10(highest) > _MOST_DIGITS:
        raise ArgumentError(f'"m" is too far from 0: the degree {highest} to the power {power:g} is out of range.')
    return degrees**power


@kernel
def _pass_on(
    start: int,
    stop: int,
    ballot: Ballot,
    key: np.uint64,
    labels: Indices,
    scores: Floats,
    new_labels: Indices,
    new_scores: Floats,
    delta: float,
    tally: Tally,
) -> Changes:
    links = ballot.links
    spent, floor = (-np.inf, -np.inf) if ballot.at_once else (_SPENT, 0.0)
    relabelled, drift = 0, 0.0
    for position in range(start, call_voters(ballot, start, stop)):
        node = ballot.called[position]
        prefetch_links(links, ballot.called, position)
        met_count = 0
        for arc in range(links.starts[node], links.stops[node]):
            other = links.targets[arc]
            score = scores[other] if scores[other] > spent else 0.0
            met_count = add_weight(tally, met_count, labels[other], weight_at(links.weights, arc) * score)
        label = winner(tally, met_count, labels[node], floor, ballot.at_once, random_bits(key, node))
        clear(tally, met_count)
        if label == MISSING:
            continue
        score = -np.inf
        for arc in range(links.starts[node], links.stops[node]):
            other = links.targets[arc]
            score = max(score, scores[other] if labels[other] == label else -np.inf)
        is_new = label != labels[node]
        score -= delta if is_new else 0.0
        if is_new or score != scores[node]:
            relabelled += int(is_new)
            drift += abs(score - scores[node])
            new_labels[node], new_scores[node] = label, score
            if delta:
                wake_listeners(ballot, node)
            else:  # as `lpa` does, so that the same nodes vote in each round
                wake_dissenters(ballot, node, labels)
    return relabelled, drift
