"""Greedy colouring: O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.community._tally import Links, prefetch_links
from uql_engine.arrays import Indices, Ints
from uql_engine.runtime import kernel, run_ranges, split_by_load


def greedy_colors(links: Links, order: Indices) -> Indices:
    """Give each node in turn the smallest colour that no neighbour has. The links must run both ways."""
    uncolored = int(links.degrees.max(initial=0)) + 1
    colors = np.full(len(order), uncolored, np.uint32)
    barred_at = np.full(uncolored + 1, -1, np.int64)
    run_ranges(
        _color,
        split_by_load(links.load_before(order), 4_000_000),
        order,
        links,
        colors,
        barred_at,
        serial=True,
        work=len(order) + len(links.targets),
    )
    return colors


@kernel
def _color(start: int, stop: int, order: Indices, links: Links, colors: Indices, barred_at: Ints) -> None:
    for position in range(start, stop):
        node = order[position]
        prefetch_links(links, order, position)
        for arc in range(links.starts[node], links.stops[node]):
            barred_at[colors[links.targets[arc]]] = position
        color = 0
        while barred_at[color] == position:
            color += 1
        colors[node] = color
