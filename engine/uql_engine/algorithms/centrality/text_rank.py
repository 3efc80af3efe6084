"""TextRank (Mihalcea and Tarau, 2004): weighted PageRank on the classic scale. O(n + m) a round."""

from __future__ import annotations

from typing import Annotated

from uql_engine.algorithms.centrality._page_rank import Damping, InitValue, LoopNum, RankFlow, SourceIds, Weaken
from uql_engine.algorithms.centrality._power import RANK_SHAPE, Stopping
from uql_engine.arrays import Floats
from uql_engine.catalog import Directed, GraphView, MaxIterations, Output, Param, Tolerance, Weight, algorithm


@algorithm(RANK_SHAPE, example='{weight: "weight", order: "desc", limit: 3}')
def text_rank(
    graph: GraphView,
    *,
    weight: Annotated[Floats, Weight("The strength of each edge, 0 or more.", ge=0)],
    damping: Damping = 0.8,
    direction: Directed = "out",
    source_ids: SourceIds = None,
    weaken: Weaken = 1,
    normalized: Annotated[bool, Param("Make the ranks sum to 1.")] = False,
    loop_num: LoopNum = None,
    init_value: InitValue = None,
    max_iterations: MaxIterations = 1000,
    tolerance: Tolerance = 1e-8,
    max_change: Annotated[float, Param("Also stop once every rank moves by less than this; 0 is off.", ge=0)] = 0.0,
) -> Output:
    """Weighted PageRank, as used to rank the words or sentences of a text.

    Each node gets 1 - `damping`, and passes `damping` times its rank along its out-edges, in proportion to their
    weights. Parallel edges add up, and a self-loop counts once. The rank that reaches a sink goes no further, and an
    isolated node ranks 1 - `damping`.
    """
    flow = RankFlow.of(graph, direction, damping, weaken, source_ids)
    return flow.ranks(Stopping(max_iterations, tolerance, max_change), loop_num, init_value, normalized)
