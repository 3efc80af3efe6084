"""One side of a two-sided graph, joined through the other. It takes a step for each two edges that meet at a node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np

from uql_engine import arrays
from uql_engine.arrays import Array, Floats, Indices, Mask
from uql_engine.catalog import Columns, Directed, GraphView, Nodes, Output, Param, Ref, Shape, algorithm
from uql_engine.graph.topology import REVERSE
from uql_engine.runtime import kernel, map_ranges, signed, split_by_load

_STEPS_PER_BATCH = 250_000


def _shape(params: Any) -> Shape:
    return Shape(
        {"node1": Ref.NODE, "node2": Ref.NODE, "weight": int if params.weighting == "count" else float}, per=None
    )


@algorithm(_shape, example='{order: "desc", limit: 3}')
def bipartite_projection(
    graph: GraphView,
    *,
    ids: Annotated[Indices | None, Nodes("Project onto these nodes only.", uuid_name="uuids")] = None,
    node_schema: Annotated[str | None, Param("Project onto the nodes of this schema only.")] = None,
    direction: Directed = "both",
    weighting: Annotated[
        Literal["count", "newman"], Param("A shared neighbour of d nodes adds 1 (count), or 1 / (d − 1) (newman).")
    ] = "count",
    min_weight: Annotated[float, Param("Leave out pairs that weigh less.", ge=0)] = 0,
) -> Output:
    """The pairs of nodes that share a neighbour, such as customers who bought the same product.

    Choose the side with `ids`, `node_schema` or `direction`: `out` pairs the nodes that point to the same node, and
    `in` those that the same node points to. Otherwise both sides are projected. The graph need not be bipartite.
    Each pair has one row, in which `node1` has the lower `_uuid`. Loops and parallel edges are ignored, and a node
    that shares no neighbour has no row. Rows are streamed, by `node1`.
    """
    chosen = _side(graph, ids, node_schema)
    forward, back = graph.simple(direction), graph.simple(REVERSE[direction])
    shares = np.ones(graph.node_count) if weighting == "count" else 1 / np.maximum(back.degrees - 1, 1)
    steps_by_arc = arrays.offsets_of(back.degrees.take(forward.targets))
    steps = arrays.offsets_of(np.diff(steps_by_arc[forward.offsets]) * chosen)
    project = _project.sized(steps[-1] + graph.node_count)

    def batch(start: int, stop: int, totals: Floats) -> Columns:
        room = steps[stop] - steps[start] + 1
        ends, weights = np.empty((2, room), np.uint32), np.empty(room)
        count = project(start, stop, *forward[:2], *back[:2], chosen, shares, float(min_weight), totals, ends, weights)
        return {"node1": ends[0, :count], "node2": ends[1, :count], "weight": weights[:count]}

    def rows() -> Iterator[Columns]:
        return map_ranges(batch, split_by_load(steps, _STEPS_PER_BATCH), scratch=lambda: (np.zeros(graph.node_count),))

    return Output(rows)


def _side(graph: GraphView, ids: Indices | None, schema: str | None) -> Mask:
    chosen = np.full(graph.node_count, ids is None)
    if ids is not None:
        chosen[ids] = True
    if schema is not None:
        chosen &= (graph.schema_names("node") == graph.snapshot.nodes.schema(schema.removeprefix("@")).name).to_numpy()
    return chosen


@kernel
def _project(
    start: int,
    stop: int,
    offsets: Indices,
    targets: Indices,
    back_offsets: Indices,
    back_targets: Indices,
    chosen: Mask,
    shares: Floats,
    min_weight: float,
    totals: Floats,
    ends: Array,
    weights: Floats,
) -> int:
    count = 0
    for node in range(start, stop):
        if not chosen[node]:
            continue
        first, met = count, count
        for shared in targets[offsets[node] : offsets[node + 1]]:
            arc = signed(back_offsets[shared + 1]) - 1
            while back_targets[arc] != node:  # the list ascends and holds the node, so this visits the higher ones
                ends[1, met] = other = back_targets[arc]
                met += totals[other] == 0
                totals[other] += shares[shared]
                arc -= 1
        for index in range(first, met):
            other = ends[1, index]
            ends[0, count], ends[1, count], weights[count] = node, other, totals[other]
            count += chosen[other] & (totals[other] >= min_weight)
            totals[other] = 0
    return count
