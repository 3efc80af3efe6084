"""Searches and shortest paths, from node 0 and to node 1."""

import networkit as nk
import numpy as np
from scipy.sparse import csgraph

from benchmarks.cases.distances import COMMUNITIES, statement
from benchmarks.harness import TINY, Case


def same_by_node(column):
    def agrees(graph, frame, answer):
        ours = np.full(graph.node_count, np.inf)
        ours[frame["_uuid"].to_numpy() - 1] = frame[column].to_numpy()
        return np.array_equal(ours, finite_or_infinite(answer))

    return agrees


def finite_or_infinite(distances):
    """NetworKit marks what it cannot reach with the greatest float."""
    distances = np.asarray(distances, float)
    return np.where(distances > 1e300, np.inf, distances)


def networkit_search(algorithm, *, weighted=False):
    def prepare(graph):
        peer = graph.networkit(weighted=weighted)
        return lambda: algorithm(peer, 0, storePaths=False).run().getDistances(asarray=True).copy()

    return prepare


def igraph_distances(**options):
    def prepare(graph):
        peer = graph.igraph()
        return lambda: peer.distances(**options)

    return prepare


def scipy_call(function, *, weighted=False, **options):
    def prepare(graph):
        matrix = graph.scipy(weighted=weighted)
        return lambda: function(matrix, **options)

    return prepare


def igraph_tree(graph):
    peer = graph.igraph()
    return lambda: peer.bfs(0)[::2]


def same_levels(graph, frame, answer):
    """Peers give the nodes in the order of their visits, and their parents."""
    nodes, parents = map(np.asarray, answer)
    depths = np.full(graph.node_count, -1)
    depths[frame["_uuid"].to_numpy() - 1] = frame["depth"].to_numpy()
    return len(frame) == len(nodes) and depths[0] == 0 and (depths[nodes[1:]] == depths[parents[nodes[1:]]] + 1).all()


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
    return lambda: nk.distance.BidirectionalDijkstra(peer, 0, 1).run().getDistance()


def igraph_path_cost(graph):
    peer = graph.igraph()
    return lambda: graph.weights[peer.get_shortest_path(0, 1, "weight", output="epath")].sum()


CASES = [
    Case(
        "traverse",
        statement("traverse", 'ids: "0"'),
        {"igraph": igraph_tree, "SciPy": scipy_call(csgraph.breadth_first_order, i_start=0)},
        same_levels,
    ),
    Case(
        "sssp",
        statement("sssp", 'ids: "0", weight: "weight"'),
        {
            "NetworKit": networkit_search(nk.distance.Dijkstra, weighted=True),
            "SciPy": scipy_call(csgraph.dijkstra, weighted=True, indices=0),
        },
        same_by_node("totalCost"),
    ),
    Case(
        "sssp_unweighted",
        statement("sssp", 'ids: "0"'),
        {"NetworKit": networkit_search(nk.distance.BFS)},
        same_by_node("totalCost"),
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
        {"NetworKit": networkit_all_pairs(weighted=False), "igraph": igraph_distances()},
        same_pairs,
        TINY,
    ),
    Case(
        "shortest_path",
        statement("shortest_path", 'ids: "0", ids2: "1", weight: "weight"'),
        {"NetworKit": networkit_path_cost, "igraph": igraph_path_cost},
        lambda graph, frame, cost: frame["totalCost"].to_list() == [cost],
        shapes=COMMUNITIES,
    ),
]
