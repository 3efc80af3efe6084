"""All-pairs shortest paths: one search from each source, or back from each goal where those are few.

The searches are those of `sssp`, but small graphs are searched from many sources at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec.structs import replace

from uql_engine import arrays
from uql_engine.algorithms._bfs import UNBOUNDED, ball, forget, hop_scratch
from uql_engine.algorithms._bit_search import LANES
from uql_engine.algorithms._dijkstra import Network, Search, begin, network_of, new_search, settle
from uql_engine.algorithms._reach import (
    in_stages,
    range_capacity,
    sort_nodes,
    sort_scratch,
    split_sources,
)
from uql_engine.algorithms.paths._cost_tables import UNREACHED, cost_tables
from uql_engine.algorithms.paths._costs import AllPaths, Costs, RecordPath, SsspType, checked_network, costs_from
from uql_engine.algorithms.paths._routes import routes
from uql_engine.arrays import Array, Floats, Indices, Mask
from uql_engine.catalog import Columns, Directed, File, GraphView, Nodes, Output, Ref, Shape, algorithm
from uql_engine.graph.paths import paths
from uql_engine.graph.topology import REVERSE, Direction
from uql_engine.runtime import current_job, kernel, signed, spread_ranges

_Pairs = dict[str, Array]
_COLUMNS = {"node1": Ref.NODE, "node2": Ref.NODE, "totalCost": float}
_CELLS_PER_BATCH = 1_100_000  # arrays of this size get huge pages, which are three times as quick to touch first
_MOST_PAIRS_HELD = 10_000_000  # searches back from the goals have to be sorted by source


def _shape(params: Any) -> Shape:
    if params.record_path:
        return Shape(_COLUMNS | {"path": Ref.PATH}, per=None, files={"filename": File(["path"])})
    return Shape(_COLUMNS, per=None)


@algorithm(_shape, example='{ids: ["Ada", "Ben"], weight: "weight", direction: "out"}')
def apsp(
    graph: GraphView,
    *,
    ids: Annotated[Indices | None, Nodes("The sources. Unset, all nodes.", uuid_name="uuids")] = None,
    ids2: Annotated[Indices | None, Nodes("The goals. Unset, all nodes.", uuid_name="uuids2")] = None,
    direction: Directed = "both",
    weight: Costs = None,
    sssp_type: SsspType = "dijkstra",
    record_path: RecordPath = False,
    all_paths: AllPaths = True,
) -> Output:
    """The least cost of a path from each source to each other node that it reaches.

    Paths and costs are those of `sssp`. Pairs are ordered, and come by source and then by goal. They come in batches:
    memory does not grow with their number, and `limit` stops the work.
    """
    network = checked_network(graph, direction, sssp_type)
    sources, goals = (
        arrays.indices(0, graph.node_count) if ends is None else arrays.plain(ends) for ends in (ids, ids2)
    )
    if record_path or network.shortest < 0:
        return Output(partial(_source_by_source, graph, direction, sources, goals, record_path, all_paths))
    if 2 * len(goals) < len(sources) and 0 < len(goals) * len(sources) <= _MOST_PAIRS_HELD:
        return Output(partial(_back_from_goals, graph, direction, sources, goals))
    return Output(partial(_from_sources, graph, direction, sources, goals))


def _from_sources(graph: GraphView, direction: Direction, sources: Indices, goals: Indices) -> Iterator[_Pairs]:
    if (cost_table := cost_tables(graph, direction, sources)) is None:
        return _from_searches(graph, direction, sources, goals)
    work = len(sources) * len(goals)

    def list_range(start: int, stop: int) -> _Pairs:
        columns, found = _empty_columns((stop - start) * len(goals)), 0
        for first in range(start, stop, LANES):
            table = cost_table(some := sources[first : min(first + LANES, stop)])
            found = _list_table.sized(work)(table, UNREACHED[table.dtype.type], some, goals, *columns, found)
        return _filled(columns, found)

    size = max(1, _CELLS_PER_BATCH // graph.node_count // LANES) * LANES
    return spread_ranges(list_range, [0, *range(LANES, len(sources), size), len(sources)])


def _empty_columns(room: int) -> tuple[Indices, Indices, Floats]:
    return np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room)


def _filled(columns: tuple[Array, ...], count: int) -> _Pairs:
    return {name: column[:count] for name, column in zip(_COLUMNS, columns, strict=True)}


def _from_searches(graph: GraphView, direction: Direction, sources: Indices, goals: Indices) -> Iterator[_Pairs]:
    network, count = network_of(graph, direction), graph.node_count
    work = len(sources) * network.size
    wanted = np.zeros(count, np.bool_)
    wanted[goals] = True

    def list_range(stage: Indices, start: int, stop: int, *scratch: Any) -> _Pairs:
        columns = _empty_columns(range_capacity(count, stop - start))
        return _filled(columns, _list_costs.sized(work)(stage[start:stop], network, wanted, *columns, *scratch))

    def scratch() -> tuple[Any, ...]:
        return new_search(network), *hop_scratch(count, len(network.targets)), *sort_scratch(count)

    for stage in in_stages(sources):
        yield from spread_ranges(partial(list_range, stage), split_sources(graph, direction, stage), scratch=scratch)


def _back_from_goals(graph: GraphView, direction: Direction, sources: Indices, goals: Indices) -> Columns:
    batches = list(_from_sources(graph, REVERSE[direction], goals, sources))
    ends, starts, costs = (np.concatenate([batch[name] for batch in batches]) for name in _COLUMNS)
    order = starts.argsort(kind="stable")
    return {"node1": starts[order], "node2": ends[order], "totalCost": costs[order]}


def _source_by_source(
    graph: GraphView, direction: Direction, sources: Indices, goals: Indices, record_path: bool, all_paths: bool
) -> Iterator[Columns]:
    network, edges = network_of(graph, direction), graph.adjacency(direction).edges

    def pairs(source: int, ends: Indices, costs: Floats) -> dict[str, Any]:
        return {"node1": np.full(len(ends), source, np.uint32), "node2": ends, "totalCost": costs[ends]}

    for done, source in enumerate(sources.tolist()):
        current_job().report(done, len(sources))
        with replace(current_job(), on_progress=None):  # progress is counted in sources
            costs = costs_from(graph, direction, source)
        reached = goals[(costs[goals] < np.inf) & (goals != source)]
        if len(reached) and record_path:
            for found in routes(network, edges, costs, source, reached, all_paths=all_paths):
                yield pairs(source, found.goals, costs) | {"path": paths(found.nodes, found.edges, found.lengths)}
        elif len(reached):
            yield pairs(source, reached, costs)


@kernel
def _list_table(
    table: Array,
    unreached: float,
    sources: Indices,
    goals: Indices,
    starts: Indices,
    ends: Indices,
    costs: Floats,
    count: int,
) -> int:
    filled = np.uint64(count)
    for row in range(len(sources)):
        source, row_costs = sources[row], table[row]
        for goal in goals:
            if row_costs[goal] < unreached and goal != source:
                starts[filled], ends[filled], costs[filled] = source, goal, row_costs[goal]
                filled += np.uint64(1)
    return signed(filled)


@kernel
def _list_costs(
    sources: Indices,
    network: Network,
    wanted: Mask,
    starts: Indices,
    ends: Indices,
    costs: Floats,
    search: Search,
    hops: Indices,
    queue: Indices,
    node_bits: Array,
    word_bits: Array,
) -> int:
    weighted, distances = len(network.lengths) > 0, search.distances
    reached = search.order if weighted else queue
    count = 0
    for source in sources:
        if weighted:
            begin(search, source)
            size = settle(network, search, np.inf, len(distances))
        else:
            size = ball(network.offsets, network.targets, source, UNBOUNDED, hops, queue)
        sort_nodes(reached[1:size], node_bits, word_bits)
        for node in reached[1:size]:
            if wanted[node]:
                starts[count], ends[count] = source, node
                costs[count] = distances[node] if weighted else hops[node]
                count += 1
        forget(hops, queue, 0 if weighted else size)
    return count
