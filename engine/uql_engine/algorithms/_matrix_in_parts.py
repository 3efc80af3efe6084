"""A matrix whose rows lie on the workers of a cluster. A product sends each of them the vector once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from uql_engine.algorithms._product import Product
from uql_engine.arrays import Array, Floats
from uql_engine.cluster.view import PartitionedView
from uql_engine.graph.topology import Direction

if TYPE_CHECKING:
    from uql_engine.cluster.layout import Rows


class MatrixInParts(Struct, frozen=True):
    """It has what an iteration needs of a `Matrix`."""

    graph: PartitionedView
    direction: Direction

    @property
    def size(self) -> int:
        return self.graph.node_count + self.graph.edge_count * (
            2 if self.direction == "both" or self.graph.topology.symmetric else 1
        )

    @property
    def column_sums(self) -> Floats:
        count = self.graph.node_count

        def sums(product: Product) -> Array:
            columns = product.copied.take(product.places) if len(product.copied) else product.places
            return np.bincount(columns, product.weights if len(product.weights) else None, count)

        return sum(self.graph.map_rows(sums, self.direction, prepare=_laid_out), np.zeros(count))

    def multiplier(self) -> Callable[[Floats], Floats]:
        return self.__matmul__

    def __matmul__(self, vector: Floats) -> Floats:
        return np.concatenate(
            [*self.graph.map_rows(lambda product: product(vector), self.direction, prepare=_laid_out)]
        )


def _laid_out(rows: Rows) -> Product:
    return Product.of(rows.offsets, rows.targets, rows.weights)
