"""Similarity and link prediction."""

import itertools

import numpy as np
from scipy import spatial

from benchmarks.harness import MEDIUM, SMALL, Case

TOP = 10
FIRSTS, SECONDS = list(range(1000)), list(range(1000, 2000))


def same_values(graph, frame, theirs):
    ours = frame[:, -1].to_numpy()
    return len(ours) == len(theirs) and np.allclose(ours, theirs)


def scipy_top_jaccard(graph):
    matrix = graph.scipy()

    def job():
        shared, degrees = matrix @ matrix, np.diff(matrix.indptr)
        values = shared.data / (np.repeat(degrees, np.diff(shared.indptr)) + degrees[shared.indices] - shared.data)
        best = []
        for node, (start, stop) in enumerate(itertools.pairwise(shared.indptr)):
            others = values[start:stop][shared.indices[start:stop] != node]
            best.append(np.sort(others)[: -TOP - 1 : -1])
        return np.concatenate(best)

    return job


def scipy_top_cosine(graph):
    points = graph.node_properties.select("x", "y", "z").to_numpy()

    def job():
        units = points / np.linalg.norm(points, axis=1, keepdims=True)
        distances, _ = spatial.KDTree(units).query(units, TOP + 1, workers=-1)
        return 1 - distances[:, 1:].ravel() ** 2 / 2

    return job


def networkit_adamic_adar(graph):
    from networkit import linkprediction

    index, pairs = linkprediction.AdamicAdarIndex(graph.networkit()), list(itertools.product(FIRSTS, SECONDS))
    return lambda: [score for _, score in index.runOn(pairs)]


CASES = [
    Case(
        "top_jaccard",
        f'algo(similarity).params({{type: "jaccard", top_limit: {TOP}, exclude_pair: false}}) as r return r',
        {"baseline SciPy": scipy_top_jaccard},
        same_values,
        nodes=SMALL,
    ),
    Case(
        "top_cosine",
        f'algo(similarity).params({{node_schema_property: ["x", "y", "z"], top_limit: {TOP}}}) as r return r',
        {"SciPy": scipy_top_cosine},
        same_values,
        nodes=MEDIUM,
        shapes=("communities",),
    ),
    Case(
        "topological_link_prediction",
        f"algo(topological_link_prediction).params({{ids: {FIRSTS}, ids2: {SECONDS}, natural_log: true}})"
        " as r return r",
        {"NetworKit": networkit_adamic_adar},
        same_values,
        nodes=MEDIUM,
        shapes=("communities",),
    ),
]
