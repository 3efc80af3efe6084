"""Random walks and embeddings. Their answers are random, so they are compared by what they are for."""

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.harness import MEDIUM, TINY, Case

WALK_LENGTH, RETURN_BIAS, OUTWARD_BIAS = 40, 0.5, 2.0
DIMENSION, TRAINING_WALKS, SCORED_EDGES = 128, 4, 20_000


def walk_profile(graph, walks):
    """The shares of steps that follow an edge, that go straight back, and that close a triangle."""
    walks, matrix = np.asarray(walks)[:5000], graph.scipy()
    along, across = (matrix[walks[:, :-gap].ravel(), walks[:, gap:].ravel()].mean() for gap in (1, 2))
    return along, (walks[:, :-2] == walks[:, 2:]).mean(), across


def walks_are_alike(graph, frame, theirs):
    ours = frame["uuids"].list.to_array(WALK_LENGTH).to_numpy() - 1
    return np.allclose(walk_profile(graph, ours), walk_profile(graph, theirs[0]), atol=0.01)


def igraph_walks(graph):
    undirected = graph.igraph()
    return lambda: ([undirected.random_walk(start, WALK_LENGTH - 1) for start in range(graph.node_count)], None)


def numpy_walks(p=1.0, q=1.0):
    """All walks advance together, and a biased step is drawn again until it is kept. Like ours, they list `_id`s."""

    def prepare(graph):
        matrix, random = graph.scipy(), np.random.default_rng(0)
        degrees, ids = np.diff(matrix.indptr), graph.ids

        def step(nodes):
            return matrix.indices[matrix.indptr[nodes] + (random.random(len(nodes)) * degrees[nodes]).astype(np.int32)]

        def biased_step(previous, nodes):
            following, waiting = np.empty_like(nodes), np.arange(len(nodes))
            while len(waiting):
                following[waiting] = drawn = step(nodes[waiting])
                before = previous[waiting]
                bias = np.where(drawn == before, 1 / p, np.where(matrix[before, drawn], 1, 1 / q))
                waiting = waiting[random.random(len(waiting)) * max(1 / p, 1, 1 / q) >= bias]
            return following

        def job():
            walks = [np.arange(graph.node_count)]
            while len(walks) < WALK_LENGTH:
                walks.append(step(walks[-1]) if len(walks) == 1 or p == q == 1 else biased_step(*walks[-2:]))
            walks = np.column_stack(walks)
            return walks, ids.take(walks)

        return job

    return prepare


def link_score(graph, vectors):
    """How often the ends of an edge have a higher cosine than its start and a random node."""
    vectors = np.asarray(vectors)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    starts, ends = graph.sources[:SCORED_EDGES], graph.targets[:SCORED_EDGES]
    strangers = np.random.default_rng(0).integers(0, graph.node_count, len(starts))
    return np.mean(np.einsum("ij,ij->i", units[starts], units[ends] - units[strangers]) > 0)


def predicts_links_as_well(graph, frame, theirs):
    """Both scores vary from run to run, and more so on a graph with few edges to score."""
    slack = 0.01 * max(SCORED_EDGES / len(graph.sources), 1) ** 0.5
    ours = frame["embedding_result"].cast(pl.Array(pl.Float64, DIMENSION)).to_numpy()
    return link_score(graph, ours) > link_score(graph, theirs) - slack


def networkit_node2vec(graph):
    """Its one pass predicts links as well as two of ours, so the case asks for two."""
    from networkit import embedding

    model = embedding.Node2Vec(graph.networkit(), RETURN_BIAS, OUTWARD_BIAS, WALK_LENGTH, TRAINING_WALKS, DIMENSION)
    return lambda: model.run().getFeatures()


def scipy_fastrp(graph):
    matrix, random = graph.scipy(), np.random.default_rng(0)

    def job():
        transition = sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix
        faces = np.array([1, -1, 0, 0, 0, 0]) * 3**0.5
        second = transition @ (transition @ faces[random.integers(0, 6, (graph.node_count, DIMENSION), np.uint8)])
        return second + transition @ second

    return job


BIASED = f"walk_length: {WALK_LENGTH}, p: {RETURN_BIAS}, q: {OUTWARD_BIAS}"
CASES = [
    Case(name, f"algo({name}).params({{{params}}}) as r return r", peers, agrees, nodes, ("communities",))
    for name, params, peers, agrees, nodes in [
        (
            "random_walk",
            f"walk_length: {WALK_LENGTH}",
            {"igraph": igraph_walks, "baseline NumPy": numpy_walks()},
            walks_are_alike,
            MEDIUM,
        ),
        (
            "random_walk_node2vec",
            BIASED,
            {"baseline NumPy": numpy_walks(RETURN_BIAS, OUTWARD_BIAS)},
            walks_are_alike,
            MEDIUM,
        ),
        (
            "node2vec",
            f"{BIASED}, walk_num: {TRAINING_WALKS}, loop_num: 2, sub_sample_alpha: 0",
            {"NetworKit": networkit_node2vec},
            predicts_links_as_well,
            TINY,
        ),
        ("fastRP", "", {"baseline SciPy": scipy_fastrp}, predicts_links_as_well, MEDIUM),
    ]
]
