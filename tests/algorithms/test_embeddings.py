"""Random walks, and the embeddings."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.algorithms.support import Sample, multigraphs, random_graph, run
from tests.algorithms.test_ranking import directions, graphs, matrix_of, weights
from uql_engine.algorithms.embeddings.fastrp import random_vectors
from uql_engine.catalog.writeback import property_values, write_files
from uql_engine.errors import ArgumentError, DataError, LimitError
from uql_engine.formats.writing import OutputFolder, TextOptions
from uql_engine.runtime.kernel import forced_tier

KITE = Sample(
    5,
    [(0, 1), (1, 0), (1, 2), (2, 0), (1, 3), (1, 1), (3, 4), (2, 4), (4, 1), (0, 3)],
    {"w": [1.0, 2.0, 0.5, 3.0, 1.0, 2.0, 4.0, 0.0, 1.5, 1.0]},
)


def walks_of(answer):
    return [tuple(uuid - 1 for uuid in walk) for walk in answer.rows["uuids"].to_list()]


def vectors_of(answer):
    return np.array(answer.rows["embedding_result"].to_list())


def planted(groups, size):
    return Sample(groups * size, list(nx.planted_partition_graph(groups, size, 0.4, 1 / groups / size, seed=1).edges))


@given(sample=graphs, direction=directions, weight=weights, bias=st.sampled_from([1, 0.3, 1e-300, 1e300]))
def test_walks_follow_edges_and_end_only_where_there_are_none(tier, sample, direction, weight, bias):
    matrix = matrix_of(sample, direction, weight).toarray()
    params = {"direction": direction, "weight": weight, "p": bias, "q": 1 / bias}
    walks = walks_of(run("random_walk_node2vec", sample, walk_length=5, walk_num=2, **params))
    assert [walk[0] for walk in walks] == sorted(2 * list(range(sample.node_count)))
    for walk in walks:
        assert matrix[walk[:-1], walk[1:]].all()
        assert len(walk) == 5 or not matrix[walk[-1]].any()


@pytest.mark.parametrize(("direction", "weight"), [("both", None), ("both", "w"), ("out", "w")])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 2), (3, 1), (2, 0.5), (50, 0.01)])
def test_walks_occur_with_their_exact_probabilities(direction, weight, p, q):
    matrix, joined = (matrix_of(KITE, direction, name).toarray() for name in (weight, None))
    chances = {(0,): 1.0}
    for _ in range(3):
        longer = {}
        for walk, chance in chances.items():
            row = matrix[walk[-1]]
            if len(walk) > 1:
                row = row / np.where(np.arange(5) == walk[-2], p, np.where(joined[walk[-2]], 1, q))
            longer |= {(*walk, node): chance * row[node] / row.sum() for node in np.flatnonzero(row)}
        chances = longer
    name, biases = ("random_walk", {}) if p == q else ("random_walk_node2vec", {"p": p, "q": q})
    seen = Counter(
        walks_of(run(name, KITE, ids=0, walk_length=4, walk_num=40_000, direction=direction, weight=weight, **biases))
    )
    assert seen.keys() <= chances.keys()
    common = [walk for walk, chance in chances.items() if chance > 2e-4]
    observed, expected = np.array([(seen[walk], chances[walk]) for walk in common]).T
    assert stats.chisquare(observed, expected * observed.sum() / expected.sum()).pvalue > 1e-4


def test_a_walk_depends_on_its_seed_and_not_on_the_other_starts():
    every, some, other = (
        walks_of(run("random_walk", KITE, walk_length=20, **params)) for params in ({}, {"ids": [3]}, {"seed": -1})
    )
    assert some == [every[3]]
    assert other != every


def test_a_limit_stops_a_billion_steps():
    assert len(run("random_walk", KITE, walk_length=200, walk_num=1_000_000, limit=3).rows) == 3


@given(
    sample=graphs,
    direction=directions,
    weight=weights,
    strength=st.sampled_from([0, -0.5, 1]),
    steps=st.sampled_from([None, [1], [0.5, 0, 2, 1]]),
)
def test_fastrp_matches_dense_products(tier, sample, direction, weight, strength, steps):
    matrix = matrix_of(sample, direction, weight).toarray()
    degrees = matrix.sum(axis=1)
    transition = matrix / np.where(degrees, degrees, 1)[:, None]
    scales = [(degree / degrees.sum()) ** strength if degree else float(not strength) for degree in degrees]
    start = np.array(scales)[:, None] * random_vectors(sample.node_count, 19, 7)
    expected = sum(
        share * np.linalg.matrix_power(transition, step) @ start for step, share in enumerate(steps or [0, 1, 1], 1)
    )
    params = {"direction": direction, "weight": weight, "normalizationStrength": strength, "iterationWeights": steps}
    assert vectors_of(run("fastRP", sample, dimension=19, seed=7, **params)).reshape(-1, 19) == pytest.approx(expected)


def test_random_vectors_are_sparse_with_mean_0_and_variance_1():
    numbers = random_vectors(1000, 100, 0)
    assert (numbers.mean(), numbers.var(), (numbers == 0).mean()) == pytest.approx((0, 1, 2 / 3), abs=0.02)


def test_fastrp_projects_properties_into_the_last_dimensions():
    sample = Sample(3, [(0, 1), (0, 2)], node_properties={"x": [2.0, 6.0, None]})
    vectors = vectors_of(
        run("fastRP", sample, dimension=30, iterationWeights=1, node_schema_property="x", propertyDimension=20)
    )
    assert vectors[0, 10:] == pytest.approx(1.5 * vectors[1, 10:])
    assert vectors[0, 10:].any()
    assert (vectors[:, :10] == vectors_of(run("fastRP", sample, dimension=10, iterationWeights=1))).all()


@pytest.mark.parametrize(("groups", "size"), [(2, 15), (30, 30)])
@pytest.mark.parametrize("name", ["node2vec", "fastRP"])
def test_the_nearest_vector_is_in_the_same_planted_group(name, groups, size):
    vectors = vectors_of(run(name, planted(groups, size), dimension=32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    assert np.mean(nearest // size == np.arange(len(vectors)) // size) > 0.95


@given(sample=multigraphs())
def test_node2vec_gives_null_to_just_the_isolated_nodes(sample):
    with forced_tier("compiled"):
        answer = run("node2vec", sample, dimension=2, walk_length=3, walk_num=1, neg_num=0, sub_sample_alpha=0)
    assert {node for node, vector in answer.by_node("embedding_result").items() if vector is None} == set(
        nx.isolates(sample.networkx())
    )


def test_node2vec_leaves_out_rare_and_unreached_nodes():
    star = Sample(7, [(0, 1), (0, 2), (0, 3), (0, 4), (5, 6)])
    for least, nulls in ((0, [5, 6]), (300, [1, 2, 3, 4, 5, 6]), (10**6, list(range(7)))):
        rows = run("node2vec", star, ids=0, dimension=2, min_frequency=least, sub_sample_alpha=0).rows
        assert rows["embedding_result"].is_null().arg_true().to_list() == nulls


SMALL_RUNS = [
    ("random_walk_node2vec", {"walk_length": 12, "walk_num": 2, "p": 0.5, "q": 30}),
    ("node2vec", {"walk_length": 6, "walk_num": 2, "dimension": 9, "window_size": 2, "sub_sample_alpha": 0.1}),
    ("fastRP", {"dimension": 20}),
]


@pytest.mark.parametrize(("name", "params"), SMALL_RUNS)
def test_neither_tier_nor_threads_change_the_result(name, params):
    with forced_tier("interpreted"):
        interpreted = run(name, KITE, weight="w", **params).rows
    with forced_tier("compiled"):
        assert run(name, KITE, weight="w", **params).rows.equals(interpreted)
    large = random_graph(8_000, 60_000)
    assert run(name, large, threads=1, **params).rows.equals(run(name, large, threads=3, **params).rows)


def test_files_and_writeback(tmp_path):
    chain = Sample(3, [(0, 1), (1, 2)])
    walks, embedding = run("random_walk", chain, walk_length=3, direction="out"), run("fastRP", chain, dimension=4)
    for answer, name in ((walks, "walks.csv"), (embedding, "vectors.csv")):
        write_files(answer.run, {"filename": name}, OutputFolder(tmp_path), TextOptions())
    assert (tmp_path / "walks.csv").read_text() == "0,1,2\n1,2\n2\n"
    assert (np.loadtxt(tmp_path / "vectors.csv", delimiter=",")[:, 1:] == vectors_of(embedding)).all()
    assert property_values(embedding.run, {"property": "v"})[0].property.type == "double[]"


@pytest.mark.parametrize(
    ("name", "params", "error", "message"),
    [
        ("random_walk", {"walk_length": 10**9}, LimitError, "walk_length"),
        ("random_walk", {"walk_num": 10**15}, LimitError, "walk_num"),
        ("node2vec", {"min_learning_rate": 0.5}, ArgumentError, "min_learning_rate"),
        ("node2vec", {"learning_rate": 0.99, "neg_num": 200, "sub_sample_alpha": 0}, DataError, "diverged"),
        ("fastRP", {"iterationWeights": []}, ArgumentError, "at least one"),
        ("fastRP", {"propertyDimension": 2}, ArgumentError, "both"),
        ("fastRP", {"propertyDimension": 200, "node_schema_property": "_uuid"}, ArgumentError, "at most"),
        ("fastRP", {"normalizationStrength": -1000}, DataError, "overflow"),
    ],
)
def test_bad_parameters_are_named(name, params, error, message):
    with pytest.raises(error, match=message):
        run(name, KITE, **params)
