"""Degrees, neighbourhoods, and the centralities that rest on distances."""

import networkit as nk
import numpy as np

from benchmarks.harness import MEDIUM, SMALL, TINY, Case

COMMUNITIES = ("communities",)


def same(column):
    return lambda graph, frame, answer: np.allclose(frame[column].to_numpy(), np.nan_to_num(answer), rtol=1e-9)


def igraph_method(name, **options):
    def prepare(graph):
        method = getattr(graph.igraph(), name)
        return lambda: method(**options)

    return prepare


def networkit_scores(algorithm, *arguments, weighted=False):
    def prepare(graph):
        peer = graph.networkit(weighted=weighted)
        return lambda: algorithm(peer, *arguments).run().scores()

    return prepare


def networkit_closeness(graph):
    """Its generalised closeness is the one that `wf_improved` gives, so the share that is reached is divided out."""
    peer = graph.networkit()
    components = np.array(graph.igraph().connected_components().membership)
    reached = np.maximum(np.bincount(components)[components] - 1, 1) / (graph.node_count - 1)
    variant = nk.centrality.ClosenessVariant.GENERALIZED
    return lambda: nk.centrality.Closeness(peer, True, variant).run().scores() / reached


def networkit_betweenness(graph):
    """It counts each pair in both orders."""
    scores = networkit_scores(nk.centrality.Betweenness)(graph)
    return lambda: np.divide(scores(), 2)


def networkit_edge_betweenness(graph):
    peer = nk.Graph(graph.networkit())
    peer.indexEdges()
    ids = [peer.edgeId(*ends) for ends in zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)]
    return lambda: np.array(nk.centrality.Betweenness(peer, computeEdgeCentrality=True).run().edgeScores())[ids] / 2


def scipy_degree(graph):
    matrix = graph.scipy()
    return lambda: matrix.sum(axis=1)


def inverse_of(graph, frame, eccentricities):
    return same("centrality")(graph, frame, [far and 1 / far for far in eccentricities])


def networkit_mean_distance(graph):
    """Its estimate uses Flajolet-Martin counters; 64 of them have about the error of 2^7 HyperLogLog registers."""
    peer = graph.networkit()

    def estimate():
        pairs = nk.distance.NeighborhoodFunctionApproximation(peer, 64).run().getNeighborhoodFunction()
        return np.average(np.arange(1, len(pairs) + 1), weights=np.diff(pairs, prepend=0))

    return estimate


def statement(name, params=""):
    return f"algo({name}).params({{{params}}}) as r return r"


CASES = [
    Case(
        "degree",
        statement("degree"),
        {
            "igraph": igraph_method("degree"),
            "NetworKit": networkit_scores(nk.centrality.DegreeCentrality),
            "SciPy": scipy_degree,
        },
        same("degree"),
    ),
    Case(
        "closeness_centrality",
        statement("closeness_centrality"),
        {"igraph": igraph_method("closeness"), "NetworKit": networkit_closeness},
        same("centrality"),
        SMALL,
    ),
    Case(
        "closeness_centrality_weighted",
        statement("closeness_centrality", 'weight: "weight"'),
        {"igraph": igraph_method("closeness", weights="weight")},
        same("centrality"),
        TINY,
        COMMUNITIES,
    ),
    Case(
        "harmonic_centrality",
        statement("harmonic_centrality"),
        {
            "igraph": igraph_method("harmonic_centrality"),
            "NetworKit": networkit_scores(nk.centrality.HarmonicCloseness),
        },
        same("centrality"),
        4_000,
        COMMUNITIES,
    ),
    Case(
        "graph_centrality",
        statement("graph_centrality"),
        {"igraph": igraph_method("eccentricity")},
        inverse_of,
        4_000,
        COMMUNITIES,
    ),
    Case(
        "khop_all",
        statement("khop_all", "k_start: 1, k_end: 3"),
        {"igraph": igraph_method("neighborhood_size", order=3, mindist=1)},
        same("count"),
        SMALL,
    ),
    Case(
        "khop_all_two_hops",
        statement("khop_all", "k_start: 2"),
        {"igraph": igraph_method("neighborhood_size", order=2, mindist=2)},
        same("count"),
        nodes=200_000,
        shapes=("communities", "roads"),
    ),
    Case(
        "nstep_degree",
        statement("nstep_degree"),
        {"igraph": igraph_method("neighborhood_size", order=3, mindist=1)},
        same("degree"),
        2 * SMALL,
        COMMUNITIES,
    ),
    Case(
        "betweenness_centrality",
        statement("betweenness_centrality", "normalized: false"),
        {"igraph": igraph_method("betweenness"), "NetworKit": networkit_betweenness},
        same("centrality"),
        3_000,
    ),
    Case(
        "edge_betweenness",
        statement("edge_betweenness", "normalized: false"),
        {"igraph": igraph_method("edge_betweenness"), "NetworKit": networkit_edge_betweenness},
        same("centrality"),
        TINY,
        COMMUNITIES,
    ),
    Case(
        "hyperANF",
        statement("hyperANF", "register_num: 7"),
        {"NetworKit": networkit_mean_distance},
        lambda graph, frame, mean: np.isclose(frame.item(), mean, rtol=0.05),
        MEDIUM,
        COMMUNITIES,
    ),
]
