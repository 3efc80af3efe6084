"""The result of the algorithms that give each node a vector."""

from __future__ import annotations

from typing import Annotated

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import Floats, Mask
from uql_engine.catalog import Output, Param, Shape
from uql_engine.runtime.memory import require_memory

Dimension = Annotated[int, Param("The length of each node's vector.", ge=2, le=65_536)]

EMBEDDING_SHAPE = Shape({"embedding_result": list[float]})


def require_room(node_count: int, dimension: int) -> None:
    """The result and the working copies take about two floats for each number."""
    require_memory(16 * node_count * dimension, "The embedding", 'Lower "dimension".')


def embedding_output(vectors: Floats, known: Mask | None = None) -> Output:
    column = arrays.lists(vectors.ravel(), np.full(len(vectors), vectors.shape[1]))
    if known is not None and not known.all():
        column = arrays.keep_where(column, pl.Series(known))
    return Output({"embedding_result": column})
