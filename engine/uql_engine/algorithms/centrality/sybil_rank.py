"""SybilRank (Cao et al., 2012): a few rounds of power iteration, O(n + m) each."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._matrix import Matrix, divide
from uql_engine.algorithms.centrality._power import Outcome, Stopping, iterate
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import GraphView, Nodes, Output, Param, Shape, Weights, algorithm
from uql_engine.errors import ArgumentError


@algorithm(
    Shape({"rank": float}, order="asc", stats=("iterations",)),
    example='{total_trust: 100, trust_seeds: ["Ada", "Ben"]}',
)
def sybil_rank(
    graph: GraphView,
    *,
    total_trust: Annotated[float, Param("The trust to split evenly over the trusted nodes.", gt=0)],
    trust_seeds: Annotated[Indices | None, Nodes("The trusted nodes. Unset, all are.", integers_are_uuids=True)] = None,
    loop_num: Annotated[
        int | None, Param("The number of rounds. Unset, log₂ of the node count, rounded up.", ge=1)
    ] = None,
    weight: Weights = None,
    normalized: Annotated[bool, Param("Divide each node's trust by its weighted degree.")] = False,
) -> Output:
    """The trust that reaches each node in a few steps from trusted ones; likely fake accounts come first.

    In each round every node hands out all its trust along its edges, in proportion to their weights. Direction is
    ignored, parallel edges add up, and a self-loop counts twice. An isolated node keeps its trust. The rounds end early
    on purpose, before trust has crossed the few edges that lead into a region of fakes.
    """
    if trust_seeds is not None and not len(trust_seeds):
        raise ArgumentError('"trust_seeds" takes at least one node.')
    seeds = arrays.indices(0, graph.node_count) if trust_seeds is None else trust_seeds
    links = Matrix.of(graph, "both", loops=2)
    moderated = links.moderated()
    share_per_weight, isolated = divide(1.0, moderated.column_sums), np.flatnonzero(moderated.column_sums == 0)

    def step(trust: Floats) -> Floats:
        received = moderated @ (trust * share_per_weight)
        received[isolated] = trust[isolated]
        return received

    start = np.zeros(graph.node_count)
    start[seeds] = total_trust / max(len(seeds), 1)
    rounds = loop_num or max(1, (graph.node_count - 1).bit_length())
    trust = iterate(step, Outcome(start), Stopping(rounds, 0.0, exact=True)).scores
    if normalized:
        trust = trust / np.where(links.column_sums > 0, links.column_sums, 1.0)
    return Output({"rank": trust}, {"iterations": rounds})
