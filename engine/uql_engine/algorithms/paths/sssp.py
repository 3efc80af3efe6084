"""Single-source shortest paths.

Without weights, a direction-optimising breadth-first search, O(m). With weights, stepping through the nearest nodes,
O(m) on most inputs and O(m log n) on all. If any is negative, Bellman and Ford's with a queue, O(nm) at worst.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.paths._costs import AllPaths, Costs, RecordPath, SsspType, checked_network, costs_from
from uql_engine.algorithms.paths._costs_in_parts import costs_in_parts
from uql_engine.algorithms.paths._routes import routes
from uql_engine.catalog import (
    ROW,
    Columns,
    Directed,
    File,
    GraphView,
    Node,
    Output,
    Param,
    Ref,
    Shape,
    Write,
    algorithm,
)
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.paths import paths

_COSTS = Shape({"totalCost": float})
_PATHS = Shape(
    {"totalCost": float, "path": Ref.PATH},
    files={"filename": File(["path"])},
    writes={"property": [Write("totalCost", table="costs")]},
    tables={"costs": _COSTS},
)


def _shape(params: Any) -> Shape:
    return _PATHS if params.record_path else _COSTS


@algorithm(_shape, example='{ids: "Ada", weight: "weight", record_path: true}')
def sssp(
    graph: GraphView,
    *,
    ids: Annotated[int, Node("The source.", uuid_name="uuids")],
    direction: Directed = "both",
    weight: Costs = None,
    sssp_type: SsspType = "dijkstra",
    delta: Annotated[float, Param("Has no effect: the size of a step follows from the weights.", gt=0)] = 2,
    record_path: RecordPath = False,
    all_paths: AllPaths = True,
) -> Output:
    """The least cost of a path from one node to each node that it reaches, itself included.

    A path repeats no node, and parallel edges make distinct paths. Costs may be 0, and they tie within a relative
    1e-10. A negative cycle that the source reaches is an error; a negative self-loop is one, and so is a negative edge
    that is followed both ways. Tied paths come in batches, as there may be exponentially many.
    """
    if isinstance(graph, PartitionedView):
        costs = costs_in_parts(graph, direction, ids)
    else:
        network = checked_network(graph, direction, sssp_type)
        costs = costs_from(graph, direction, ids)
    reached = arrays.indices_of(costs < np.inf)
    cost_rows: Columns = {ROW: reached, "totalCost": costs if len(reached) == len(costs) else costs.take(reached)}

    def path_rows() -> Iterator[Columns]:
        for found in routes(network, graph.adjacency(direction).edges, costs, ids, reached, all_paths=all_paths):
            column = paths(found.nodes, found.edges, found.lengths)
            yield {ROW: found.goals, "totalCost": costs[found.goals], "path": column}

    return Output(path_rows if record_path else cost_rows, tables={"costs": cost_rows})
