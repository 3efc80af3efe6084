"""The sample of nodes from which the distance-based centralities can be estimated."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from uql_engine.arrays import Indices
from uql_engine.catalog import Param
from uql_engine.errors import ArgumentError

EXACT, AUTOMATIC = -2, -1

SampleSize = Annotated[
    int,
    Param(
        "Estimate from this many nodes, drawn at random; -1 draws ⌈log₁₀ n⌉, and -2 is exact.",
        ge=1,
        also=(AUTOMATIC, EXACT),
    ),
]


def draw_sample(node_count: int, sample_size: int, random: np.random.Generator) -> Indices:
    """Return distinct nodes in random order."""
    if sample_size == AUTOMATIC:
        sample_size = min(node_count, math.ceil(math.log10(max(node_count, 2))))
    if sample_size > node_count:
        raise ArgumentError(f'"sample_size" is {sample_size}, but the graph has only {node_count} nodes.')
    return random.choice(node_count, sample_size, replace=False).astype(np.uint32)
