"""Weights as kernels take them: an array that is empty where all are 1."""

from __future__ import annotations

from uql_engine.arrays import Floats
from uql_engine.runtime import inline_kernel


@inline_kernel
def weight_at(weights: Floats, index: int) -> float:
    return weights[index] if len(weights) else 1.0
