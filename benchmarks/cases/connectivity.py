"""Components, cuts, forests, orders and cycles."""

from dataclasses import replace

import networkit as nk
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.cases.distances import COMMUNITIES, statement
from benchmarks.harness import MEDIUM, SMALL, Case

SUBGRAPH_NODES = 1_000


def igraph_call(use, *, directed=False):
    """igraph remembers properties such as connectedness, so each timing gets a copy that has none yet."""

    def prepare(graph):
        fresh = graph.igraph(directed=directed).copy()
        return lambda: use(fresh)

    return prepare


def networkit_call(use, **form):
    def prepare(graph):
        peer = graph.networkit(**form)
        return lambda: use(peer)

    return prepare


def networkit_components(algorithm, **form):
    return networkit_call(lambda peer: algorithm(peer).run().getPartition().getVector(), **form)


def scipy_components(connection):
    def prepare(graph):
        matrix = graph.scipy(directed=True)
        return lambda: csgraph.connected_components(matrix, connection=connection)[1]

    return prepare


def same_partition(graph, frame, labels):
    _, lowest, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.array_equal(frame["community_id"], lowest[groups] + 1)


def same_set(column):
    """Peers give indices, which are one below the `_uuid`s."""
    return lambda graph, frame, indices: np.array_equal(frame[column] - 1, np.sort(indices))


def same_value(graph, frame, value):
    return frame.item() == value


def same_forest_weight(graph, frame, forest):
    if isinstance(forest, nk.Graph):
        count, weight = forest.numberOfEdges(), forest.totalEdgeWeight()
    else:
        weights = graph.weights[forest] if isinstance(forest, list) else np.asarray(forest.data)
        count, weight = len(weights), weights.sum()
    return (len(frame), frame["weight"].sum()) == (count, weight)


def scipy_forest(graph):
    matrix = graph.scipy(directed=True, weighted=True)
    return lambda: csgraph.minimum_spanning_tree(matrix)


def two_sided(graph):
    """Keep the edges between even and odd nodes, turned to start at the even one."""
    kept, flipped = graph.sources % 2 != graph.targets % 2, graph.sources % 2 == 1
    sources, targets = np.where(flipped, (graph.targets, graph.sources), (graph.sources, graph.targets))[:, kept]
    return replace(graph, sources=sources, targets=targets, weights=graph.weights[kept])


def acyclic(graph):
    """Turn every edge to agree with one random order of the nodes."""
    places = np.random.default_rng(0).permutation(graph.node_count)
    flipped = places[graph.sources] > places[graph.targets]
    sources, targets = np.where(flipped, (graph.targets, graph.sources), (graph.sources, graph.targets))
    return replace(graph, sources=sources, targets=targets)


def both_in_order(graph, frame, order):
    orders = (frame["_uuid"].to_numpy() - 1, np.asarray(order))
    places = [np.argsort(nodes) for nodes in orders if len(nodes) == graph.node_count]
    return len(places) == 2 and all((place[graph.sources] < place[graph.targets]).all() for place in places)


def igraph_projection(graph):
    peer, is_odd = graph.igraph(), (np.arange(graph.node_count) % 2 == 1).tolist()
    return lambda: peer.bipartite_projection(is_odd, which=0).es["weight"]


def scipy_projection(graph):
    matrix = graph.scipy(directed=True)
    return lambda: sparse.triu(matrix @ matrix.T, 1).data


def same_weights(graph, frame, weights):
    return np.array_equal(frame["weight"].sort(), np.sort(weights))


def same_cycles(graph, frame, cycles):
    def edge_sets(found):
        return sorted(sorted(zip(nodes, [*nodes[1:], nodes[0]], strict=True)) for nodes in found)

    return edge_sets(frame["uuids"].list.eval(pl.element() - 1).to_list()) == edge_sets(cycles)


def igraph_summary(peer):
    degrees = np.array(peer.degree())
    weak, strong = (peer.connected_components(mode).sizes() for mode in ("weak", "strong"))
    return {
        "density": peer.density(),
        "median_degree": np.median(degrees),
        "degree_deviation": degrees.std(),
        "reciprocity": peer.reciprocity(),
        "assortativity": peer.assortativity(degrees.tolist(), directed=False),
        "weak_component_count": len(weak),
        "largest_strong_component": max(strong),
    }


def networkit_diameter(peer):
    return {"diameter": nk.distance.Diameter(peer, nk.distance.DiameterAlgo.EXACT).run().getDiameter()[0]}


def same_figures(graph, frame, figures):
    return all(np.isclose(frame[name].item(), value) for name, value in figures.items())


def numpy_schema_counts(graph):
    nodes, edges = np.zeros(graph.node_count, np.uint16), np.zeros(len(graph.sources), np.uint16)
    return lambda: np.bincount((nodes.take(graph.sources) * 16 + edges) * 16 + nodes.take(graph.targets))


def sparse_case(name, peers, agrees):
    """The community graph has hardly a cut, so these run on roads too."""
    return Case(name, statement(name), peers, agrees, shapes=("communities", "roads"))


def first_nodes(count_of):
    return igraph_call(lambda peer: peer.induced_subgraph(range(count_of(peer.vcount()))).get_edgelist(), directed=True)


def same_ends(graph, frame, ends):
    return sorted((frame.select("node1", "node2") - 1).rows()) == sorted(ends)


CASES = [
    Case(
        "connected_component",
        statement("connected_component"),
        {
            "NetworKit": networkit_components(nk.components.ConnectedComponents),
            "NetworKit parallel": networkit_components(nk.components.ParallelConnectedComponents),
            "igraph": igraph_call(lambda peer: peer.connected_components().membership),
            "SciPy": scipy_components("weak"),
        },
        same_partition,
    ),
    Case(
        "strong_components",
        statement("connected_component", "cc_type: 2"),
        {
            "NetworKit": networkit_components(nk.components.StronglyConnectedComponents, directed=True),
            "igraph": igraph_call(lambda peer: peer.connected_components("strong").membership, directed=True),
            "SciPy": scipy_components("strong"),
        },
        same_partition,
    ),
    Case(
        "mst",
        statement("mst", 'weight: "weight"'),
        {
            "NetworKit": networkit_call(lambda peer: nk.graph.KruskalMSF(peer).run().getForest(), weighted=True),
            "igraph": igraph_call(lambda peer: peer.spanning_tree("weight", return_tree=False)),
            "SciPy": scipy_forest,
        },
        same_forest_weight,
    ),
    sparse_case("bridges", {"igraph": igraph_call(lambda peer: peer.bridges())}, same_set("edge")),
    sparse_case(
        "articulation_points", {"igraph": igraph_call(lambda peer: peer.articulation_points())}, same_set("_uuid")
    ),
    Case(
        "bipartite",
        statement("bipartite"),
        {"igraph": igraph_call(lambda peer: peer.is_bipartite())},
        same_value,
        shapes=COMMUNITIES,
        reshape=two_sided,
    ),
    Case(
        "bipartite_projection",
        statement("bipartite_projection", 'direction: "out"'),
        {"igraph": igraph_projection, "SciPy": scipy_projection},
        same_weights,
        MEDIUM,
        COMMUNITIES,
        reshape=two_sided,
    ),
    Case(
        "topological_sort",
        statement("topological_sort"),
        {
            "NetworKit": networkit_call(nk.graphtools.topologicalSort, directed=True),
            "igraph": igraph_call(lambda peer: peer.topological_sorting(), directed=True),
        },
        both_in_order,
        shapes=COMMUNITIES,
        reshape=acyclic,
    ),
    Case(
        "cycles",
        statement("cycles", "max_length: 4"),
        {"igraph": igraph_call(lambda peer: peer.simple_cycles(max=4), directed=True)},
        same_cycles,
        SMALL,
        COMMUNITIES,
    ),
    Case(  # it finds a few dozen edges, so most of the time is that of any statement
        "subgraph",
        statement("subgraph", f"uuids: {list(range(1, SUBGRAPH_NODES + 1))}"),
        {"igraph": first_nodes(lambda _: SUBGRAPH_NODES)},
        same_ends,
        shapes=COMMUNITIES,
    ),
    Case(
        "subgraph_tenth",
        statement("subgraph", "uuids: $nodes"),
        {"igraph": first_nodes(lambda count: count // 10)},
        same_ends,
        shapes=COMMUNITIES,
        parameters=lambda graph: {"nodes": list(range(1, graph.node_count // 10 + 1))},
    ),
    Case(
        "schema_overview",
        statement("schema_overview"),
        {"baseline NumPy": numpy_schema_counts},
        lambda graph, frame, counts: np.array_equal(frame["count"], counts),
        shapes=COMMUNITIES,
    ),
    Case(
        "graph_summary",
        statement("graph_summary"),
        {"igraph": igraph_call(igraph_summary, directed=True)},
        same_figures,
        shapes=COMMUNITIES,
    ),
    Case(
        "diameter",
        statement("graph_summary", "diameter: true"),
        {"NetworKit": networkit_call(networkit_diameter)},
        same_figures,
        SMALL,
    ),
]
