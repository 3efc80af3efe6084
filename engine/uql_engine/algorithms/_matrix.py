"""A graph as a sparse matrix that multiplies vectors on all threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from uql_engine.algorithms._product import Product
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import Floats, Indices
from uql_engine.catalog import GraphView
from uql_engine.graph.topology import Direction
from uql_engine.runtime import kernel, run_ranges, split_evenly
from uql_engine.runtime.ranges import Bounds, split_rows

_LARGEST_WITHOUT_LAYOUT = 10_000  # so tiny graphs neither load Numba nor loop in Python


class Matrix(Struct, frozen=True, eq=False, dict=True):
    """A square matrix by rows. Entries in the same place add up, and each is 1 where `weights` is empty."""

    offsets: Indices
    columns: Indices
    weights: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, graph: GraphView, direction: Direction, loops: int = 1) -> Matrix:
        """Row v holds the arcs that leave v (`out`), enter it (`in`) or both. It is kept with the edges."""
        adjacency = graph.adjacency(direction, loops)
        if (weights := graph.arc_weights(adjacency)) is None:
            return graph.derived(("matrix", adjacency), lambda: cls(adjacency.offsets, adjacency.targets))
        return graph.arc_weight_memo(("matrix", adjacency), lambda: cls(adjacency.offsets, adjacency.targets, weights))

    @property
    def arrays(self) -> tuple[Indices, Indices, Floats]:
        return self.offsets, self.columns, self.weights

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        return self.row_count + len(self.columns)

    @cached_property
    def column_sums(self) -> Floats:
        sums = np.zeros(self.row_count)
        bounds = split_evenly(len(self.columns), 4_000_000)
        run_ranges(_add_to_columns, bounds, self.columns, self.weights, sums, serial=True)
        return sums

    @property
    def bounds(self) -> Bounds:
        return split_rows(self.offsets)

    @cached_property
    def _product(self) -> Product:
        return Product.of(*self.arrays)

    def moderated(self) -> Matrix:
        """Rescale extreme weights, for scores that do not depend on their unit."""
        largest = self.weights.max(initial=0.0)
        return self if largest == 0 or 1e-2 <= largest <= 1e50 else replace(self, weights=self.weights / largest)

    def multiplier(self) -> Callable[[Floats], Floats]:
        return self._without_layout if self.size <= _LARGEST_WITHOUT_LAYOUT else self._product.multiplier()

    def __matmul__(self, vector: Floats) -> Floats:
        return self.multiplier()(vector)

    def row_sums(self) -> Floats:
        return self._sums_by_row(self.weights) if len(self.weights) else np.diff(self.offsets).astype(np.float64)

    def _without_layout(self, vector: Floats) -> Floats:
        terms = vector.take(self.columns)
        with np.errstate(all="ignore"):
            return self._sums_by_row(terms * self.weights if len(self.weights) else terms)

    def _sums_by_row(self, terms: Floats) -> Floats:
        rows = np.arange(self.row_count).repeat(np.diff(self.offsets))
        return np.bincount(rows, terms, self.row_count).astype(np.float64, copy=False)


def divide(amount: Floats | float, divisors: Floats) -> Floats:
    """Divide, with 0 where the divisor is 0."""
    with np.errstate(over="ignore"):
        return amount * (divisors != 0) / (divisors + (divisors == 0))


@kernel
def _add_to_columns(start: int, stop: int, columns: Indices, weights: Floats, sums: Floats) -> None:
    for arc in range(start, stop):
        sums[columns[arc]] += weight_at(weights, arc)
