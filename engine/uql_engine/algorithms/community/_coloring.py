"""Greedy colouring: O(n + m)."""

from __future__ import annotations

import numpy as np

from uql_engine.algorithms.community._tally import Links, prefetch_links
from uql_engine.arrays import Indices, Ints
from uql_engine.runtime import kernel, run_ranges, split_by_load, trailing_zeros

_BIT_COLORS = np.uint32(63)


def greedy_colors(links: Links, order: Indices) -> Indices:
    """Give each node in turn the smallest colour that no neighbour has. The links must run both ways."""
    uncolored = max(int(links.degrees.max(initial=0)) + 1, int(_BIT_COLORS))
    colors = np.full(len(links.starts), uncolored, np.uint32)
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
        taken = np.uint64(0)  # the first colours as bits, which is several times quicker than marks in memory
        for arc in range(links.starts[node], links.stops[node]):
            taken |= np.uint64(1) << np.uint64(min(colors[links.targets[arc]], _BIT_COLORS))
        color = trailing_zeros(~taken | np.uint64(1) << np.uint64(_BIT_COLORS))
        if color == _BIT_COLORS:
            for arc in range(links.starts[node], links.stops[node]):
                barred_at[colors[links.targets[arc]]] = position
            while barred_at[color] == position:
                color += 1
        colors[node] = color
