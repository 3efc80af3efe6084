"""The mean distance, from how fast the balls around the nodes grow (Boldi, Rosa and Vigna, 2011)."""

from __future__ import annotations

from typing import Annotated

from uql_engine.algorithms._hyperloglog import Balls
from uql_engine.catalog import GraphView, Output, Param, Seed, Shape, algorithm
from uql_engine.runtime import current_job

_SHAPE = Shape({"hyperANF_result": float}, per=None, stats=("hyperANF_result", "converged"), files={})


@algorithm(_SHAPE, name="hyperANF", example="{register_num: 8}")
def hyperanf(
    graph: GraphView,
    *,
    register_num: Annotated[int, Param("Use 2 to this power registers, of two bytes, per node.", ge=4, le=30)] = 10,
    loop_num: Annotated[int | None, Param("Count only pairs within this many hops. Unset, all pairs.", ge=1)] = None,
    seed: Seed = 0,
) -> Output:
    """An estimate of the mean number of hops between two distinct nodes that are connected.

    Direction, self-loops and parallel edges do not matter. The relative error is of the order of 1.04 / √registers.
    The result is null if no two nodes are joined. `converged` is false if `loop_num` left pairs out.
    """
    balls = Balls(graph, "both", register_num, seed, "register_num")
    first = last = float(balls.sizes.sum())
    radius, total = 0, 0.0
    while (growing := balls.grow()) and radius != loop_num:
        radius, pairs = radius + 1, float(balls.sizes.sum())
        total, last = total + radius * (pairs - last), pairs
    if growing:
        current_job().warn(f"hyperANF stopped at loop_num ({loop_num}) before it converged.")
    # In a tiny graph, joined nodes can have the same counter, so that nothing seems to grow.
    mean = total / (last - first) if last > first else 1.0 if (graph.sources != graph.targets).any() else None
    return Output({"hyperANF_result": [mean]}, {"hyperANF_result": mean, "converged": not growing})
