import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.vq import kmeans2
from scipy.spatial import distance

from tests.algorithms.communities import stored, written
from tests.algorithms.support import Sample, run
from uql_engine.errors import ArgumentError, DataError

XY = {"node_schema_property": ["x", "y"]}


def points(rows, **properties):
    columns = {name: [row[place] for row in rows] for place, name in enumerate("xy")}
    return Sample(len(rows), [], node_properties=columns | properties)


def clusters(answer):
    return stored(answer)["p"][1]


@given(seed=st.integers(0, 1000), k=st.integers(1, 5), rounds=st.integers(1, 6))
def test_euclidean_rounds_match_scipy(tier, seed, k, rounds):
    rows = np.random.default_rng(seed).normal(size=(300, 2))
    starts = list(range(k))[::-1]
    with warnings.catch_warnings(action="ignore"):  # of empty clusters
        _, expected = kmeans2(rows, rows[starts], rounds, minit="matrix")
    assert clusters(run("k_means", points(rows), start_ids=starts, loop_num=rounds, **XY)) == expected.tolist()


@given(seed=st.integers(0, 1000), k=st.integers(1, 5))
def test_cosine_rounds_move_centres_to_the_mean_of_raw_vectors(tier, seed, k):
    rows = np.random.default_rng(seed).normal(size=(40, 2))
    centres = rows[:k].copy()
    for _ in range(3):
        expected = distance.cdist(rows, centres, "cosine").argmin(axis=1)
        for cluster in set(expected):
            centres[cluster] = rows[expected == cluster].mean(axis=0)
    answer = run("k_means", points(rows), start_ids=list(range(k)), distance_type=2, loop_num=3, **XY)
    assert clusters(answer) == expected.tolist()


def test_a_zero_vector_has_cosine_zero():
    sample = points([(1, 3), (0, 0), (-1, -2), (1, 0), (-3, 1)])
    assert clusters(run("k_means", sample, start_ids=[0, 1], distance_type=2, loop_num=1, **XY)) == [0, 0, 1, 0, 0]


def test_ties_empty_clusters_and_nulls(tmp_path):
    sample = points([(0, 0), (None, 1), (0, 0), (4, 4), (5, 5)])
    answer = run("k_means", sample, start_uuids=[4, 3, 1], **XY)
    assert answer.rows.rows() == [(0, [4, 5], ["3", "4"]), (1, [1, 3], ["0", "2"]), (2, [], [])]
    assert answer.stats == {"iterations": 2, "converged": True}
    assert written(answer, tmp_path) == ["0:3,4", "1:0,2", "2:"]


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e300])
def test_drawn_starts_find_distant_groups_in_any_unit(unit):
    rows = [((node % 3 * 1000 + node / 30) * unit, 0.0) for node in range(30)]
    for seed in range(5):
        found = run("k_means", points(rows), k=3, seed=seed, **XY).rows["uuids"].to_list()
        assert sorted(found) == [list(range(first, 31, 3)) for first in (1, 2, 3)]


def test_more_clusters_than_different_points():
    assert run("k_means", points([(1, 1)] * 3), k=3, **XY).rows["uuids"].to_list() == [[1, 2, 3], [], []]


def test_threads_do_not_change_the_clusters():
    sample = points(np.random.default_rng(0).normal(size=(40_000, 2)))
    one, four = (run("k_means", sample, k=100, max_iterations=3, threads=threads, **XY) for threads in (1, 4))
    assert one.rows.equals(four.rows)
    assert "max_iterations" in one.warnings[0]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"k": 3}, ArgumentError, "only 2 nodes"),
        ({"k": 2, "start_ids": [0, 0]}, ArgumentError, "2 different nodes, not 1"),
        ({"start_ids": []}, ArgumentError, "not 0"),
        ({"start_ids": [0, 2]}, DataError, 'node "2", which has a null'),
    ],
)
def test_impossible_starts_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        run("k_means", points([(0, 0), (1, 1), (None, 2)]), **settings, **XY)


def knn(sample, top_k):
    return run("knn", sample, node_id=0, top_k=top_k, target_schema_property="label", **XY)


coordinates = st.integers(-2, 3)


@given(
    target=st.tuples(coordinates, coordinates),
    others=st.lists(st.tuples(coordinates, coordinates | st.none(), st.sampled_from(["a", "b", "c", None]))),
    top_k=st.integers(1, 8),
)
def test_knn_matches_a_full_sort(target, others, top_k):
    rows = [(*target, "own"), *others]
    similarity = {
        node: 1 - distance.cosine(target, row[:2]) if any(target) and any(row[:2]) else 0
        for node, row in enumerate(rows)
        if node and None not in row
    }
    nearest = sorted(similarity, key=lambda node: -round(similarity[node], 9))[:top_k]
    votes = [rows[node][2] for node in nearest]
    label = max(votes, key=votes.count, default=None)
    answer = knn(points(rows, label=[row[2] for row in rows]), top_k)
    assert answer.rows.to_dicts() == [answer.stats] == [{"attribute_value": label, "count": votes.count(label)}]
    expected = [(node + 1, str(node), node + 1, pytest.approx(similarity[node])) for node in nearest]
    assert next(answer.run.batches("nearest")).rows() == expected


def test_knn_picks_from_many_nodes_of_any_length():
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 2))
    expected = np.argsort(distance.cdist(rows[:1], rows, "cosine")[0])[1:6]
    answer = knn(points(rows * random.choice([1e-300, 1, 1e300], (2000, 1)), label=[1] * 2000), 5)
    assert (next(answer.run.batches("nearest"))["node"] - 1).to_list() == expected.tolist()


def test_knn_file_starts_with_the_label(tmp_path):
    answer = knn(points([(1, 0), (0, 2), (3, 0)], label=[None, 5, 6]), 2)
    assert written(answer, tmp_path) == ["6", "2,1.0", "1,0.0"]


def test_knn_needs_the_features_of_its_node():
    with pytest.raises(DataError, match='node "0"'):
        knn(points([(None, 0), (1, 2)], label=["a", "b"]), 1)
