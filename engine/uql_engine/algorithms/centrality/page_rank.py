"""PageRank (Brin and Page, 1998) by power iteration with extrapolation: O(n + m) a round.

A large graph that falls into small strong components is solved one component at a time.
"""

from __future__ import annotations

from typing import Annotated, cast

from uql_engine.algorithms.centrality._page_rank import Damping, InitValue, LoopNum, RankFlow, SourceIds, Weaken
from uql_engine.algorithms.centrality._power import RANK_SHAPE, Stopping
from uql_engine.arrays import Floats
from uql_engine.catalog import Directed, GraphView, MaxIterations, Output, Param, Tolerance, Weights, algorithm


@algorithm(RANK_SHAPE, example='{order: "desc", limit: 3}')
def page_rank(
    graph: GraphView,
    *,
    damping: Damping = 0.85,
    direction: Directed = "out",
    weight: Weights = None,
    source_ids: SourceIds = None,
    weaken: Weaken = 1,
    normalized: Annotated[
        bool | None, Param("Make the ranks sum to 1. Unset, they do except on the classic scale.")
    ] = None,
    loop_num: LoopNum = None,
    init_value: InitValue = None,
    max_iterations: MaxIterations = 1000,
    tolerance: Tolerance = 1e-8,
) -> Output:
    """How much of its time a random surfer spends at each node.

    Each node gets 1 - `damping`, and passes `damping` times its rank along its out-edges, in proportion to their
    weights. The result is the state that this no longer changes, scaled to sum to 1. In effect, the rank of a node
    without out-edges is spread evenly over all nodes, or over `source_ids`. Parallel edges each count, and a self-loop
    is one out-edge in any direction.

    `loop_num` or `init_value` chooses the classic scale, which is not rescaled: an isolated node ranks 1 - `damping`,
    and a node without out-edges passes nothing on.
    """
    stopping = Stopping(max_iterations, tolerance)

    def compute(last: Floats | None = None) -> tuple[Floats, Output]:
        flow = RankFlow.of(graph, direction, damping, weaken, source_ids)
        flow = flow.resumed(None if init_value else last, are_shares=normalized is not False)
        output = flow.ranks(stopping, loop_num, init_value, normalized)
        return cast("dict[str, Floats]", output.rows)["rank"], output

    if graph.keeper is None:
        return compute()[1]
    sources = None if source_ids is None else source_ids.tobytes()
    key = ("page_rank", damping, direction, sources, weaken, normalized, loop_num, init_value, stopping)
    return graph.keeper.result(graph, key, compute)
