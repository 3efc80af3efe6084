"""Label propagation (Raghavan, Albert and Kumara, 2007), with up to k labels per node: O(k² m) per round at most."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._modularity import safe_weights
from uql_engine.algorithms.community._tally import Tally, add_weight, clear, count_links, prefetch_links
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
from uql_engine.algorithms.community._voting_in_parts import ElectionInParts
from uql_engine.algorithms.community._winner import commonest, outweighs, winner
from uql_engine.arrays import MISSING, Array, Floats, Indices
from uql_engine.catalog import (
    GraphView,
    MaxIterations,
    NodeProperty,
    Output,
    Param,
    Seed,
    Shape,
    Tolerance,
    Weights,
    Write,
    algorithm,
)
from uql_engine.cluster.view import PartitionedView
from uql_engine.errors import DataError, LimitError
from uql_engine.runtime import inline_kernel, kernel
from uql_engine.runtime.random import random_bits

_MOST_LABELS = 1000
_MOST_CELLS = 500_000_000


def _shape(params: Any) -> Shape:
    if params.k > _MOST_LABELS:
        raise LimitError(f'lpa keeps at most {_MOST_LABELS} labels per node, and "k" is {params.k}.')
    columns: dict[str, type] = {}
    writes = []
    for place in range(1, params.k + 1):
        label, probability = f"label_{place}", f"probability_{place}"
        columns |= {label: object, probability: float}
        writes += [Write(label, f"{{}}_{place}", "string"), Write(probability, probability, "double")]
    return Shape(columns, stats=STATS, writes={"property": writes})


@algorithm(_shape, example='{node_label_property: "team", k: 2}')
def lpa(
    graph: GraphView,
    *,
    node_label_property: LabelProperty = None,
    node_weight_property: Annotated[
        pl.Series | None, NodeProperty("How much each node's vote counts, 0 or more. A null is 1.", numeric=True)
    ] = None,
    weight: Weights = None,
    k: Annotated[int, Param(f"How many labels a node may hold, up to {_MOST_LABELS}.", ge=1)] = 1,
    direction: Heard = "both",
    loop_num: FixedRounds = None,
    max_iterations: MaxIterations = 1000,
    tolerance: Tolerance = 1e-8,
    seed: Seed = 0,
) -> Output:
    """Communities by label propagation: each node takes the labels that weigh most among its neighbours.

    Over each edge, a neighbour offers its labels with the edge's weight times its own weight times the label's
    probability. A node keeps the k heaviest and scales their probabilities to sum to 1. Parallel edges add up, and a
    node's own labels count only through a self-loop, twice with `both`. A node that is offered no weight, such as an
    isolated one, keeps what it has. One whose starting label is null takes no part and gets nulls.

    Without `loop_num`, neighbours never vote at the same time, so labels do not swap back and forth. A tie then
    favours a label that the node holds, and is otherwise drawn at random; the run ends when nothing changes.

    Where nodes have few neighbours, as in a road network, ties would end the run at a few nodes to each label. So the
    nodes there start in patches that share a label. A patch grows from a node with up to four edges, until its degrees
    sum to √(2 × edges). It takes in nodes that have a quarter of their edges to it, and two if they lie in a triangle,
    so small cliques stay apart. If the votes still end with many nodes in a tie or near one, as on a lattice, and k is
    1, those nodes join the larger side, up to 2% of all degrees, and the votes go on. Neither is done with `loop_num`,
    weights, a `direction` other than `both`, or starting labels: `node_label_property: "_uuid"` gives the plain method.

    `label_count` covers all label columns, and `modularity` is that of `label_1`. Writing the property `p` stores
    `p_1` to `p_k` as text, and `probability_1` to `probability_k`.
    """
    kind = ElectionInParts if isinstance(graph, PartitionedView) else Election
    election = kind(graph, node_label_property, direction, loop_num, seed)
    if node_weight_property is not None:
        election.weigh_voices(_node_weights(graph, node_weight_property))
    codes, values = election.labels
    if graph.node_count * k > _MOST_CELLS:
        raise LimitError(f'lpa holds at most {_MOST_CELLS:,} labels in all, not {graph.node_count:,} × {k}. Lower "k".')
    width = max(min(k, len(values)), 1)
    labels = np.full((graph.node_count, width), MISSING, np.uint32)
    shares = np.zeros(labels.shape)
    labels[:, 0], shares[:, 0] = election.head_start(), 1.0
    if width == 1:
        stats = election.hold(_keep_one, (labels.ravel(),), most_rounds=max_iterations, most_drift=0)
    else:
        most_drift = tolerance * np.count_nonzero(codes != MISSING)
        state = (labels, shares)
        stats = election.hold(_keep_several, state, most_rounds=max_iterations, most_drift=most_drift, width=width)
    columns = {}
    for place in range(k):
        held = place < width
        label = arrays.take(values, labels[:, place]) if held else arrays.nulls(graph.node_count, values.dtype)
        columns[f"label_{place + 1}"] = label
        columns[f"probability_{place + 1}"] = arrays.null_like(pl.Series(shares[:, place if held else 0]), label)
    return Output(columns, stats)


def _node_weights(graph: GraphView, column: pl.Series) -> Floats:
    weights = column.fill_null(1.0).to_numpy()
    for node in np.flatnonzero(weights < 0)[:1]:
        holder = graph.describe("node", int(node))
        raise DataError(
            f'The weight "{column.name}" is negative ({weights[node]:g}) on {holder}; it must be at least 0.'
        )
    return safe_weights(weights)


@kernel
def _keep_one(
    start: int, stop: int, ballot: Ballot, key: np.uint64, labels: Indices, new_labels: Indices, tally: Tally
) -> Changes:
    links, relabelled = ballot.links, 0
    for position in range(start, call_voters(ballot, start, stop)):
        node = ballot.called[position]
        prefetch_links(links, ballot.called, position)
        if len(links.weights):
            met_count = count_links(tally, links, node, labels)
            label = winner(tally, met_count, labels[node], 0.0, ballot.at_once, random_bits(key, node))
            clear(tally, met_count)
        else:
            label = commonest(tally, links, node, labels, ballot.at_once, random_bits(key, node))
        if label != MISSING and label != labels[node]:
            new_labels[node] = label
            relabelled += 1
            wake_dissenters(ballot, node, labels)
    return relabelled, 0.0


@kernel
def _keep_several(
    start: int,
    stop: int,
    ballot: Ballot,
    key: np.uint64,
    labels: Array,
    shares: Floats,
    new_labels: Array,
    new_shares: Floats,
    tally: Tally,
) -> Changes:
    links, width = ballot.links, labels.shape[1]
    kept, weights = np.empty(width, np.uint32), np.empty(width)
    relabelled, drift = 0, 0.0
    for position in range(start, call_voters(ballot, start, stop)):
        node = ballot.called[position]
        prefetch_links(links, ballot.called, position)
        met_count = 0
        for arc in range(links.starts[node], links.stops[node]):
            other = links.targets[arc]
            for place in range(width):
                offered = weight_at(links.weights, arc) * shares[other, place]
                if offered == 0:  # the shares descend
                    break
                met_count = add_weight(tally, met_count, labels[other, place], offered)
        if met_count == 0:
            continue
        total = 0.0
        for place in range(width):
            kept[place], weights[place] = MISSING, 0.0
            if place < met_count:
                held = _heaviest_held(tally, labels, node)
                label = winner(tally, met_count, held, 0.0, ballot.at_once, random_bits(key, node))
                kept[place], weights[place] = label, tally.totals[label]
                total += weights[place]
                tally.totals[label] = 0.0
        clear(tally, met_count)
        differs, moved = False, 0.0
        for place in range(width):
            differs = differs or kept[place] != labels[node, place]
            moved += abs(weights[place] / total - shares[node, place])
            new_labels[node, place], new_shares[node, place] = kept[place], weights[place] / total
        relabelled += int(differs)
        drift += moved
        if differs or moved > 0:
            wake_listeners(ballot, node)
    return relabelled, drift


@inline_kernel
def _heaviest_held(tally: Tally, labels: Array, node: int) -> int:
    best = labels[node, 0]
    for place in range(1, labels.shape[1]):
        label = labels[node, place]
        if label != MISSING and outweighs(tally.totals[label], tally.totals[best]):
            best = label
    return best
