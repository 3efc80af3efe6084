"""rustworkx as a peer. Each job returns a function, which is not timed, that puts its answer in the common form."""

import numpy as np
import rustworkx as rx

from benchmarks.cases.paths import SOURCE
from benchmarks.cases.ranking import TOLERANCE


def _peer(job, convert, *, directed=False):
    def prepare(graph):
        theirs = graph.rustworkx(directed=directed)

        def timed():
            answer = job(theirs)
            return lambda: convert(graph, answer)

        return timed

    return {"rustworkx": prepare}


def _by_node(graph, mapping):
    values = np.full(graph.node_count, np.inf)
    values[list(mapping.keys())] = list(mapping.values())
    return values


def _labels(graph, groups):
    return _by_node(graph, {node: label for label, group in enumerate(groups) for node in group})


def _costs(graph, lengths, source=SOURCE):
    return _by_node(graph, {source: 0, **lengths})


def _tree(graph, layers):
    """It gives no parents, so the first node of the level above stands in."""
    above = {node: layers[max(depth - 1, 0)][0] for depth, layer in enumerate(layers) for node in layer}
    return list(above), _by_node(graph, above).clip(max=graph.node_count).astype(int)


def _page_rank(theirs):
    return rx.pagerank(theirs, tol=TOLERANCE / theirs.num_nodes(), max_iter=1000)  # it multiplies by the node count


def _triangles(graph, transitivity):
    degrees = np.diff(graph.scipy().indptr).astype(np.int64)
    return round(transitivity * np.dot(degrees, degrees - 1) / 6)


PEERS = {
    "page_rank": _peer(_page_rank, _by_node, directed=True),
    "connected_component": _peer(rx.connected_components, _labels),
    "strong_components": _peer(rx.strongly_connected_components, _labels, directed=True),
    "traverse": _peer(lambda theirs: rx.bfs_layers(theirs, [SOURCE]), _tree),
    "sssp": _peer(lambda theirs: rx.dijkstra_shortest_path_lengths(theirs, SOURCE, float), _costs),
    "k_core": _peer(rx.core_number, _by_node),
    "triangle_counting": _peer(rx.transitivity, _triangles),
    "mst": _peer(
        lambda theirs: rx.minimum_spanning_edges(theirs, float), lambda _, edges: np.array([edge[2] for edge in edges])
    ),
    "betweenness_centrality": _peer(lambda theirs: rx.betweenness_centrality(theirs, normalized=False), _by_node),
    "closeness_centrality": _peer(lambda theirs: rx.closeness_centrality(theirs, wf_improved=False), _by_node),
    "apsp": _peer(
        lambda theirs: rx.all_pairs_dijkstra_path_lengths(theirs, float),
        lambda graph, rows: np.array([_costs(graph, rows[node], node) for node in range(graph.node_count)]),
    ),
    "apsp_unweighted": _peer(lambda theirs: rx.distance_matrix(theirs, null_value=np.inf), lambda _, table: table),
}
