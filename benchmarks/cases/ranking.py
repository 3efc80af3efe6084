"""PageRank and the other centralities that come from power iteration."""

import numpy as np
from scipy.sparse import linalg

from benchmarks.harness import LARGE, Case

TOLERANCE = 1e-8
KATZ_ALPHA = 0.02
SYBIL_SEEDS, SYBIL_ROUNDS = list(range(10)), 12


def same_shares(column):
    """Peers scale their scores differently, and an eigenvector may come negated."""

    def agrees(graph, frame, theirs):
        ours, theirs = frame.sort("_uuid")[column].to_numpy(), np.asarray(theirs)
        return np.abs(ours / ours.sum() - theirs / theirs.sum()).sum() < 1e-6

    return agrees


def settled(step, scores):
    while np.abs((following := step(scores)) - scores).sum() > TOLERANCE * following.sum():
        scores = following
    return following


def igraph_page_rank(damping=0.85, weights=None):
    def prepare(graph):
        directed = graph.igraph(directed=True)
        return lambda: directed.pagerank(damping=damping, weights=weights)

    return prepare


def networkit_page_rank(damping=0.85, weighted=False):
    def prepare(graph):
        from networkit import centrality

        directed = graph.networkit(directed=True, weighted=weighted)
        ranks = centrality.PageRank(directed, damping, TOLERANCE, False, centrality.SinkHandling.DistributeSinks)
        ranks.norm = centrality.Norm.L1_NORM
        return lambda: ranks.run().scores()

    return prepare


def scipy_page_rank(damping=0.85, weighted=False):
    def prepare(graph):
        matrix = graph.scipy(directed=True, weighted=weighted)
        incoming = matrix.T.tocsr()

        def job():
            gain = damping / np.maximum(matrix.sum(axis=1), 1)

            def step(ranks):
                received = incoming @ (ranks * gain)
                return received + (1 - received.sum()) / graph.node_count

            return settled(step, np.full(graph.node_count, 1 / graph.node_count))

        return job

    return prepare


def scipy_eigenvector(graph):
    matrix, ones = graph.scipy(), np.ones(graph.node_count)
    return lambda: linalg.eigsh(matrix, 1, which="LA", v0=ones, tol=TOLERANCE / 10)[1][:, 0]


def scipy_katz(graph):
    matrix, ones = graph.scipy(), np.ones(graph.node_count)
    system = linalg.LinearOperator(matrix.shape, lambda scores: scores - KATZ_ALPHA * (matrix @ scores), dtype=float)
    return lambda: linalg.cg(system, ones, rtol=TOLERANCE)[0]


def scipy_hubs(graph):
    matrix, ones = graph.scipy(directed=True), np.ones(graph.node_count)
    return lambda: linalg.svds(matrix, 1, v0=ones, tol=(TOLERANCE / 10) ** 0.5)[0][:, 0]  # it squares the tolerance


def scipy_sybil_rank(graph):
    """Like ours, its rows have an `_id` and come least trusted first."""
    matrix, ids = graph.scipy(), graph.ids

    def job():
        degrees, trust = matrix.sum(axis=1), np.zeros(graph.node_count)
        shares, isolated = 1 / np.maximum(degrees, 1), degrees == 0
        trust[SYBIL_SEEDS] = 1 / len(SYBIL_SEEDS)
        for _ in range(SYBIL_ROUNDS):
            trust = np.where(isolated, trust, matrix @ (trust * shares))
        order = trust.argsort()
        return order, ids.take(order), trust.take(order)

    return job


CASES = [
    Case(
        "page_rank",
        "algo(page_rank).params() as r return r",
        {"igraph": igraph_page_rank(), "NetworKit": networkit_page_rank(), "baseline SciPy": scipy_page_rank()},
        same_shares("rank"),
    ),
    Case(
        "text_rank",
        'algo(text_rank).params({weight: "weight"}) as r return r',
        {
            "igraph": igraph_page_rank(0.8, "weight"),
            "NetworKit": networkit_page_rank(0.8, weighted=True),
            "baseline SciPy": scipy_page_rank(0.8, weighted=True),
        },
        same_shares("rank"),
        shapes=("communities",),
    ),
    Case(
        "eigenvector_centrality",
        "algo(eigenvector_centrality).params() as r return r",
        {"igraph": lambda graph: graph.igraph().eigenvector_centrality, "SciPy": scipy_eigenvector},
        same_shares("rank"),
        nodes=LARGE // 5,
        shapes=("communities",),
    ),
    Case(
        "katz_centrality",
        f"algo(katz_centrality).params({{alpha: {KATZ_ALPHA}}}) as r return r",
        {"SciPy": scipy_katz},
        same_shares("rank"),
        shapes=("communities",),
    ),
    Case(
        "hits_centrality",
        "algo(hits_centrality).params() as r return r",
        {"igraph": lambda graph: graph.igraph(directed=True).hub_score, "SciPy": scipy_hubs},
        same_shares("hub"),
        nodes=LARGE // 5,
        shapes=("communities",),
    ),
    Case(
        "sybil_rank",
        f"algo(sybil_rank).params({{total_trust: 1, trust_seeds: {SYBIL_SEEDS}, loop_num: {SYBIL_ROUNDS}}})"
        " as r return r",
        {"baseline SciPy": scipy_sybil_rank},
        lambda graph, frame, theirs: same_shares("rank")(graph, frame, theirs[2][theirs[0].argsort()]),
        shapes=("communities",),
    ),
]
