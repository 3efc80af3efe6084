"""HITS (Kleinberg, 1999) by power iteration: O(n + m) a round.

On a large graph, the Lanczos method finds the hub scores that the rounds start from.
"""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.centrality._perron import lanczos
from uql_engine.algorithms.centrality._power import ITERATION_STATS, MaxLoops, Outcome, Stopping, iterate, scale_to_unit
from uql_engine.arrays import Floats
from uql_engine.catalog import GraphView, Output, Param, Shape, Tolerance, Weights, Write, algorithm

_SHAPE = Shape(
    {"authority": float, "hub": float},
    stats=ITERATION_STATS,
    writes={"authority": [Write("authority")], "hub": [Write("hub")], "property": [Write("authority")]},
    direction="out",
)


@algorithm(_SHAPE, example='{order: "desc", limit: 3}')
def hits_centrality(
    graph: GraphView,
    *,
    weight: Weights = None,
    self_loops: Annotated[bool, Param("Let a self-loop count as a link, once.")] = False,
    norm: Annotated[Literal["l1", "l2"], Param("Scale each column to sum to 1 (l1) or to length 1 (l2).")] = "l2",
    max_iterations: MaxLoops = 1000,
    tolerance: Tolerance = 1e-8,
) -> Output:
    """Authorities, to which good hubs point, and hubs, which point to good authorities.

    All hubs start equal. Each round sets a node's authority to the weighted sum of the hub scores that point to it,
    then its hub score to that of the new authorities that it points to, and rescales both. Parallel edges add up. A
    node without in-edges has no authority, and one without out-edges is no hub.
    """
    incoming, outgoing = (Matrix.of(graph, way, int(self_loops)).moderated() for way in ("in", "out"))
    stopping = Stopping(max_iterations, tolerance)

    def step(scores: Floats) -> Floats:
        authorities = scale_to_unit(incoming @ scores[1])
        return np.stack((authorities, scale_to_unit(outgoing @ authorities)))

    start = Outcome(scale_to_unit(np.ones(graph.node_count)))
    if stopping.allows_shortcuts(incoming):
        start = lanczos(lambda hubs: outgoing @ (incoming @ hubs), start.scores, stopping)
    outcome = iterate(step, start._replace(scores=np.stack((np.zeros(graph.node_count), start.scores))), stopping)
    authorities, hubs = (column / (column.sum() or 1.0) if norm == "l1" else column for column in outcome.scores)
    return Output({"authority": authorities, "hub": hubs}, outcome.stats)
