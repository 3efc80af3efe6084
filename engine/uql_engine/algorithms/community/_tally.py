"""Sums the weight of a node's arcs by the label at their far end, in time that does not grow with the label count."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from threading import get_ident
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from uql_engine.algorithms._weights import weight_at
from uql_engine.algorithms.community._modularity import safe_weights
from uql_engine.arrays import Array, Floats, Indices, Ints
from uql_engine.catalog import GraphView
from uql_engine.graph.topology import Adjacency, Memo
from uql_engine.runtime import inline_kernel, prefetch, signed
from uql_engine.runtime.gathering import gathered

_ARCS_PER_CACHE_LINE = 16
_CACHED_NODES = 50_000  # up to here, their labels and totals stay near the processor
_SHORT_LIST = 6
_MOST_COUNT = 2**32 - 1


class Links(NamedTuple):
    """Node v's arcs are `starts[v]:stops[v]`. `weights` is empty if all are 1."""

    starts: Indices
    stops: Indices
    targets: Indices
    weights: Floats

    @property
    def degrees(self) -> Indices:
        return self.stops - self.starts

    def load_before(self, nodes: Indices) -> Ints:
        """Return the running total of arcs along a list of nodes, from 0."""
        load = np.zeros(len(nodes) + 1, np.int64)
        np.cumsum(gathered(self.degrees, nodes), out=load[1:])
        return load


class Tally(NamedTuple):
    """`met` lists the labels that have a total, perhaps more than once. Whoever fills a tally clears it.

    Links without weights are quicker to count in `counts`, which need no clearing: see `count_floor`.
    """

    totals: Floats
    counts: Indices
    met: Indices


def with_positive_weights(graph: GraphView) -> GraphView:
    """Make the weights safe, and leave out those of 0: a tally takes a total of 0 for a label that it has not met."""
    if graph.weights is None:
        return graph
    if (weights := safe_weights(graph.weights)) is not graph.weights:
        graph = replace(graph, weights=weights, arc_weight_memo=Memo())
    return graph.where_edges(weights > 0)


def links_of(adjacency: Adjacency, weighed_by: GraphView | None = None) -> Links:
    offsets, weights = adjacency.offsets, None if weighed_by is None else weighed_by.arc_weights(adjacency)
    return Links(offsets[:-1], offsets[1:], adjacency.targets, np.empty(0) if weights is None else weights)


def empty_tally(label_count: int, links: Links) -> Tally:
    met = np.empty(max(label_count, int(links.degrees.max(initial=0))) + 1, np.uint32)
    return Tally(np.zeros(label_count), np.zeros(label_count + 1, np.uint32), met)


def tally_by_thread(label_count: int, links: Links) -> Callable[[], tuple[Tally]]:
    """Return a `scratch` that gives each thread the same tally in every call of `run_ranges`."""
    tally_of = cache(lambda _: empty_tally(label_count, links))
    return lambda: (tally_of(get_ident()),)


@inline_kernel
def count_floor(tally: Tally, link_count: int) -> np.uint32:
    """Start to count some links. Return the floor to count from, which no earlier count exceeds."""
    if tally.counts[-1] > _MOST_COUNT - link_count:
        tally.counts[:] = 0
    floor = tally.counts[-1]
    tally.counts[-1] += link_count
    return floor


@inline_kernel
def add_weight(tally: Tally, met_count: int, label: int, weight: float) -> int:
    """Add to a label's total, and list the label if that was 0. Return the new `met_count`."""
    total = tally.totals[label]
    tally.totals[label] = total + weight
    tally.met[np.uint32(met_count)] = label
    return met_count + int(total == 0)


@inline_kernel
def count_links(tally: Tally, links: Links, node: int, labels: Indices) -> int:
    """Tally a node's links, and return their number. Each lists its label: weeding out repeats would cost more."""
    first = links.starts[node]
    degree = np.uint32(links.stops[node] - first)
    for slot in range(degree):  # apart from the additions, so that the cache misses overlap
        label = labels[links.targets[first + slot]]
        tally.met[slot] = label
        prefetch(tally.totals, label)
    for slot in range(degree):
        tally.totals[tally.met[slot]] += weight_at(links.weights, first + slot)
    return int(degree)


@inline_kernel
def clear(tally: Tally, met_count: int) -> None:
    for slot in range(np.uint32(met_count)):
        tally.totals[tally.met[slot]] = 0.0


@inline_kernel
def prefetch_links(links: Links, nodes: Indices, position: int) -> None:
    """Fetch the arcs of the nodes that come a little after `position`."""
    last = len(nodes) - 1
    prefetch(links.starts, nodes[min(position + 12, last)])
    first_arc = links.starts[nodes[min(position + 4, last)]]
    prefetch(links.targets, first_arc)
    prefetch(links.targets, first_arc + _ARCS_PER_CACHE_LINE)
    prefetch(links.targets, first_arc + 2 * _ARCS_PER_CACHE_LINE)
    if len(links.weights):
        prefetch(links.weights, first_arc)
        prefetch(links.weights, first_arc + _ARCS_PER_CACHE_LINE // 2)


@inline_kernel
def prefetch_labels(links: Links, nodes: Indices, position: int, labels: Indices, values: Array, more: Array) -> None:
    """Like `prefetch_links`. Short lists have too few cache misses to overlap, so also fetch what they lead to."""
    if len(labels) < _CACHED_NODES or len(links.targets) > _SHORT_LIST * len(labels):
        prefetch_links(links, nodes, position)
        return
    prefetch_links(links, nodes, position + 4)
    near, far = nodes[min(position + 2, len(nodes) - 1)], nodes[min(position + 4, len(nodes) - 1)]
    for slot in range(4):
        prefetch(labels, _target(links, far, slot))
        label = labels[_target(links, near, slot)]
        prefetch(values, label)
        prefetch(more, label)


@inline_kernel
def _target(links: Links, node: int, slot: int) -> np.uint32:
    """Return the far end of one of a node's links, or of its last. A node without links stands for itself."""
    if links.starts[node] == links.stops[node]:
        return np.uint32(node)
    return links.targets[np.uint32(min(signed(links.starts[node]) + slot, signed(links.stops[node]) - 1))]
