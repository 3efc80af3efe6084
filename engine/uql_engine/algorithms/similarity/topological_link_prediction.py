"""Link prediction from neighbourhoods (Liben-Nowell and Kleinberg, 2003): O(pairs + their shared neighbours)."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

import numpy as np

from uql_engine.algorithms._matrix import Matrix, divide
from uql_engine.algorithms.similarity._pairs import all_pairs, pair_shape
from uql_engine.algorithms.similarity._shared_neighbors import Comparison
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import GraphView, Nodes, Output, Param, algorithm

Index = Literal["Adamic_Adar", "Common_Neighbors", "Preferential_Attachment", "Resource_Allocation", "Total_Neighbors"]


@algorithm(pair_shape("num"), example='{ids: "Ada", ids2: ["Cy", "Dee", "Eli"], type: "Common_Neighbors"}')
def topological_link_prediction(
    graph: GraphView,
    *,
    ids: Annotated[Indices, Nodes("The first node of each pair.", uuid_name="uuids", keep_order=True)],
    ids2: Annotated[Indices, Nodes("The second node of each pair.", uuid_name="uuids2", keep_order=True)],
    type: Annotated[Index, Param("The score to give.")] = "Adamic_Adar",
    natural_log: Annotated[bool, Param("Use the natural logarithm in Adamic_Adar, in place of log₁₀.")] = False,
) -> Output:
    """How likely a link between two nodes is, judging by their neighbours.

    Every node of `ids` is paired with every other node of `ids2`, joined or not. `Common_Neighbors` counts the
    neighbours that they share. `Adamic_Adar` counts each of those as 1 over the logarithm of its degree, and
    `Resource_Allocation` as 1 over its degree. `Preferential_Attachment` multiplies the two nodes' degrees, and
    `Total_Neighbors` counts the nodes that neighbour either. Direction, parallel edges and self-loops are ignored.
    """
    simple = graph.simple()
    degrees = simple.degrees.astype(np.float64)
    if type == "Preferential_Attachment":
        products = partial(all_pairs, "num", ids, ids2, np.zeros(len(ids)))
        return Output(lambda: products(lambda some: np.outer(degrees[some], degrees[ids2])))
    credits = None
    if type == "Adamic_Adar":
        credits = divide(1.0, (np.log if natural_log else np.log10)(np.maximum(degrees, 1.0)))
    elif type == "Resource_Allocation":
        credits = divide(1.0, degrees)
    comparison = Comparison.to(Matrix(simple.offsets, simple.targets), ids2)
    steps = comparison.steps(ids)
    work = steps.sum() + degrees[ids].sum()

    def measure(some: Indices) -> Floats:
        shared = comparison.between(some, work, credits)[0]
        return np.add.outer(degrees[some], degrees[ids2]) - shared if type == "Total_Neighbors" else shared

    return Output(partial(all_pairs, "num", ids, ids2, steps, measure))
