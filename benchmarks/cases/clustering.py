"""Clusters and votes by node properties."""

import numpy as np

from benchmarks.harness import Case

FEATURES = 'node_schema_property: ["x", "y", "z"]'
CLUSTERS, ROUNDS, VOTERS = 8, 20, 25


def _points(graph):
    return graph.node_properties.select("x", "y", "z").to_numpy(order="c")


def _scipy_k_means(graph):
    from scipy.cluster.vq import kmeans2

    points = _points(graph)
    return lambda: kmeans2(points, points[:CLUSTERS], ROUNDS, minit="matrix")[1]


def _same_clusters(_, frame, labels):
    return frame["uuids"].to_list() == [(np.flatnonzero(labels == cluster) + 1).tolist() for cluster in range(CLUSTERS)]


def _scipy_knn(graph):
    from scipy.spatial.distance import cdist

    points, groups = _points(graph), graph.node_properties["group"].to_numpy()

    def vote():
        votes = np.bincount(groups[1:][np.argpartition(cdist(points[:1], points[1:], "cosine")[0], VOTERS)[:VOTERS]])
        return votes.argmax(), votes.max()

    return vote


CASES = [
    Case(
        "k_means",
        f"algo(k_means).params({{{FEATURES}, start_ids: {list(range(CLUSTERS))}, loop_num: {ROUNDS}}}) as r return r",
        {"SciPy": _scipy_k_means},
        _same_clusters,
        shapes=("communities",),
    ),
    Case(
        "knn",
        f'algo(knn).params({{{FEATURES}, node_id: "0", top_k: {VOTERS}, target_schema_property: "group"}}) '
        "as r return r",
        {"SciPy": _scipy_knn},
        lambda _, frame, theirs: frame.row(0) == theirs,
        shapes=("communities",),
    ),
]
