"""Searches and shortest paths."""

from dataclasses import replace

import networkit as nk
import numpy as np
from scipy.sparse import csgraph

from benchmarks.cases.distances import COMMUNITIES, igraph_method, statement
from benchmarks.harness import TINY, Case

SOURCE, GOAL = 1, 2


def ends_in_largest_component(graph):
    """Swap the numbers of nodes where needed, so that SOURCE and GOAL lie in the largest component."""
    _, components = csgraph.connected_components(graph.scipy(), directed=False)
    inside = components == np.bincount(components).argmax()
    outside = [end for end in (SOURCE, GOAL) if not inside[end]]
    if not outside:
        return graph
    numbers, stand_ins = (
        np.arange(graph.node_count),
        np.setdiff1d(np.flatnonzero(inside), [SOURCE, GOAL])[: len(outside)],
    )
    numbers[outside], numbers[stand_ins] = stand_ins, outside
    return replace(graph, sources=numbers[graph.sources], targets=numbers[graph.targets])


def is_real_work(graph, frame):
    """A search that starts outside the largest component would give a meaningless ratio."""
    return len(frame) > graph.node_count / 4


def same_by_node(column):
    def agrees(graph, frame, answer):
        ours = np.full(graph.node_count, np.inf)
        ours[frame["_uuid"].to_numpy() - 1] = frame[column].to_numpy()
        return is_real_work(graph, frame) and np.array_equal(ours, finite_or_infinite(answer))

    return agrees


def finite_or_infinite(distances):
    """NetworKit marks what it cannot reach with the greatest float."""
    distances = np.asarray(distances, float)
    return np.where(distances > 1e300, np.inf, distances)


def networkit_search(algorithm, *, weighted=False):
    def prepare(graph):
        peer = graph.networkit(weighted=weighted)
        return lambda: algorithm(peer, SOURCE, storePaths=False).run().getDistances(asarray=True).copy()

    return prepare


def scipy_call(function, *, weighted=False, **options):
    def prepare(graph):
        matrix = graph.scipy(weighted=weighted)
        return lambda: function(matrix, **options)

    return prepare


def igraph_tree(graph):
    peer = graph.igraph()
    return lambda: peer.bfs(SOURCE)[::2]


def igraph_costs(graph):
    peer = graph.igraph()
    return lambda: peer.distances(SOURCE, weights="weight")[0]


def same_levels(graph, frame, answer):
    """Peers give the nodes in the order of their visits, and their parents."""
    nodes, parents = map(np.asarray, answer)
    depths = np.full(graph.node_count, -1)
    depths[frame["_uuid"].to_numpy() - 1] = frame["depth"].to_numpy()
    one_level_down = (depths[nodes[1:]] == depths[parents[nodes[1:]]] + 1).all()
    return is_real_work(graph, frame) and len(frame) == len(nodes) and depths[SOURCE] == 0 and one_level_down


def networkit_all_pairs(*, weighted):
    def prepare(graph):
        peer = graph.networkit(weighted=weighted)
        return lambda: nk.distance.APSP(peer).run().getDistances(asarray=True)

    return prepare


def same_pairs(graph, frame, answer):
    ours = np.where(np.eye(graph.node_count), 0, np.inf)
    ours[frame["node1"].to_numpy() - 1, frame["node2"].to_numpy() - 1] = frame["totalCost"].to_numpy()
    return np.array_equal(ours, finite_or_infinite(answer))


def networkit_path_cost(graph):
    peer = graph.networkit(weighted=True)
    return lambda: nk.distance.BidirectionalDijkstra(peer, SOURCE, GOAL).run().getDistance()


def igraph_path_cost(graph):
    peer = graph.igraph()
    return lambda: graph.weights[peer.get_shortest_path(SOURCE, GOAL, "weight", output="epath")].sum()


CASES = [
    Case(
        "traverse",
        statement("traverse", f"ids: {SOURCE}"),
        {"igraph": igraph_tree, "SciPy": scipy_call(csgraph.breadth_first_order, i_start=SOURCE)},
        same_levels,
        reshape=ends_in_largest_component,
    ),
    Case(
        "sssp",
        statement("sssp", f'ids: {SOURCE}, weight: "weight"'),
        {
            "NetworKit": networkit_search(nk.distance.Dijkstra, weighted=True),
            "SciPy": scipy_call(csgraph.dijkstra, weighted=True, indices=SOURCE),
            "igraph": igraph_costs,
        },
        same_by_node("totalCost"),
        reshape=ends_in_largest_component,
    ),
    Case(
        "sssp_unweighted",
        statement("sssp", f"ids: {SOURCE}"),
        {"NetworKit": networkit_search(nk.distance.BFS)},
        same_by_node("totalCost"),
        reshape=ends_in_largest_component,
    ),
    Case(
        "apsp",
        statement("apsp", 'weight: "weight"'),
        {"NetworKit": networkit_all_pairs(weighted=True), "SciPy": scipy_call(csgraph.dijkstra, weighted=True)},
        same_pairs,
        TINY,
    ),
    Case(
        "apsp_unweighted",
        statement("apsp"),
        {"NetworKit": networkit_all_pairs(weighted=False), "igraph": igraph_method("distances")},
        same_pairs,
        TINY,
    ),
    Case(
        "shortest_path",
        statement("shortest_path", f'ids: {SOURCE}, ids2: {GOAL}, weight: "weight"'),
        {"NetworKit": networkit_path_cost, "igraph": igraph_path_cost},
        lambda graph, frame, cost: frame["totalCost"].to_list() == [cost],
        shapes=COMMUNITIES,
        reshape=ends_in_largest_component,
    ),
]
