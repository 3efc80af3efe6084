"""Core numbers and the k-core (Seidman, 1983), in O(n + m). `_cores` has the method."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms.connectivity._cores import core_numbers, without_repeats
from uql_engine.algorithms.connectivity._pairs import ParallelEdges
from uql_engine.catalog import ROW, Columns, File, GraphView, Output, Param, Shape, algorithm
from uql_engine.errors import ArgumentError

_EDGES = 2


def _shape(params: Any) -> Shape:
    if params.k is not None and (params.kmin is not None or params.kmax is not None):
        raise ArgumentError('Give either "k", or "kmin" and "kmax", not both.')
    if params.kmax is not None and params.kmax < (params.kmin or 0):
        raise ArgumentError(f'"kmax" ({params.kmax}) must be at least "kmin" ({params.kmin}).')
    by_edge = params.result_type == _EDGES
    file = File(("edge",) if by_edge else ("_id",) if params.k else None)
    return Shape({"core": int}, per="edge" if by_edge else "node", stats=("max_core",), files={"filename": file})


@algorithm(_shape, example="{k: 2}")
def k_core(
    graph: GraphView,
    *,
    k: Annotated[int | None, Param("Give only the members of the k-core.", ge=1)] = None,
    kmin: Annotated[int | None, Param("Give only core numbers of at least this.", ge=0)] = None,
    kmax: Annotated[int | None, Param("Give only core numbers of at most this.", ge=0)] = None,
    parallel_edges: ParallelEdges = False,
    result_type: Annotated[Literal[1, 2], Param("1 gives a row per node, 2 a row per edge.")] = 1,
) -> Output:
    """How deep in the graph each node lies: its core number.

    The k-core is what remains when nodes with fewer than k neighbours are removed again and again; it need not be
    connected. A node's `core` is the largest k whose core holds it, and 0 if it is isolated. An edge's is the lower
    of its ends'. Direction is ignored, and loops neither count nor have a row.
    """
    if parallel_edges:
        adjacency = graph.adjacency("both", loops=0)
        cores = core_numbers(adjacency.offsets, adjacency.targets)
    else:
        cores = core_numbers(*graph.derived("without repeats", lambda: without_repeats(graph.adjacency("both"))))
    least, most = k or kmin or 0, np.inf if kmax is None else kmax

    def rows() -> Columns:
        values = np.minimum(cores.take(graph.sources), cores.take(graph.targets)) if result_type == _EDGES else cores
        keep = (values >= least) & (values <= most)
        if result_type == _EDGES:
            keep &= graph.sources != graph.targets
        return {"core": values} if keep.all() else {ROW: arrays.indices_of(keep), "core": values[keep]}

    return Output(rows, {"max_core": cores.max(initial=0)})
