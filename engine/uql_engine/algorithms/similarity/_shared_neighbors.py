"""Compares neighbourhoods by walking two steps, so that pairs with nothing in common cost nothing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uql_engine import arrays
from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms._weights import weight_at
from uql_engine.arrays import Floats, Indices, Ints
from uql_engine.graph.topology import Topology
from uql_engine.runtime import kernel, run_ranges, signed, split_evenly


class Comparison(NamedTuple):
    """Compares any nodes with a fixed list. Row z of `holders` has the places in it of z's neighbours."""

    neighbors: Matrix
    holders: Matrix
    width: int

    @classmethod
    def to(cls, neighbors: Matrix, nodes: Indices) -> Comparison:
        arcs, degrees = arcs_of(neighbors, nodes)
        places = np.repeat(np.arange(len(nodes), dtype=np.uint32), degrees)
        holders = Topology(neighbors.row_count, neighbors.columns[arcs], places).adjacency("out")
        weights = neighbors.weights[arcs[holders.edges]] if len(neighbors.weights) else neighbors.weights
        return cls(neighbors, Matrix(holders.offsets, holders.targets, weights), len(nodes))

    def steps(self, nodes: Indices) -> Floats:
        """Count the two-step walks from each node to the list."""
        return two_step_walks(nodes, self.neighbors, self.holders)

    def between(self, nodes: Indices, work: float, credits: Floats | None = None) -> tuple[Floats, Floats]:
        """Return what each node shares with each of the list, and the weight that joins the two.

        A shared neighbour counts with the lesser of its two weights, times its entry in `credits`.
        """
        shared, joined = np.zeros((2, len(nodes), self.width))
        credits = np.empty(0) if credits is None else credits
        _compare.sized(work)(nodes, *self.neighbors.arrays, *self.holders.arrays, credits, shared, joined)
        return shared, joined


def arcs_of(matrix: Matrix, rows: Indices) -> tuple[Ints, Ints]:
    """List the entries of some rows, end to end, and how many each has."""
    starts = matrix.offsets[rows].astype(np.int64)
    lengths = matrix.offsets[1:][rows] - starts
    return np.arange(lengths.sum()) + np.repeat(starts - arrays.starts_of(lengths), lengths), lengths


def two_step_walks(nodes: Indices, first: Matrix, second: Matrix) -> Floats:
    """Count the walks from each node that follow an entry of one matrix and then one of the other."""
    walks, work = np.empty(len(nodes)), len(nodes) * first.size / max(first.row_count, 1)
    arguments = (nodes, first.offsets, first.columns, second.offsets, walks)
    run_ranges(_count_walks, split_evenly(len(nodes), 50_000), *arguments, work=work)
    return walks


@kernel
def _count_walks(
    start: int, stop: int, nodes: Indices, offsets: Indices, middles: Indices, onward_offsets: Indices, walks: Floats
) -> None:
    for row in range(start, stop):
        count = 0
        for middle in middles[offsets[nodes[row]] : offsets[nodes[row] + 1]]:
            count += signed(onward_offsets[middle + 1] - onward_offsets[middle])
        walks[row] = count


@kernel
def _compare(
    nodes: Indices,
    offsets: Indices,
    neighbors: Indices,
    weights: Floats,
    holder_offsets: Indices,
    holders: Indices,
    holder_weights: Floats,
    credits: Floats,
    shared: Floats,
    joined: Floats,
) -> None:
    for row in range(len(nodes)):
        node = nodes[row]
        for arc in range(offsets[node], offsets[node + 1]):
            middle = neighbors[arc]
            credit = credits[middle] if len(credits) else 1.0
            for onward in range(holder_offsets[middle], holder_offsets[middle + 1]):
                lesser = min(weights[arc], holder_weights[onward]) if len(weights) else 1.0
                shared[row, holders[onward]] += credit * lesser
        for arc in range(holder_offsets[node], holder_offsets[node + 1]):
            joined[row, holders[arc]] = weight_at(holder_weights, arc)
