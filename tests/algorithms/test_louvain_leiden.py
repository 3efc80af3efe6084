import random
from dataclasses import replace
from itertools import combinations

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.communities import groups_of, modularity_by_definition, stored, weight_matrix, written
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.algorithms.community import _levels, _sweeps
from uql_engine.algorithms.community.leiden import _drawn
from uql_engine.errors import DataError
from uql_engine.runtime.kernel import forced_tier

both = pytest.mark.parametrize("name", ["louvain", "leiden"])
samples = st.booleans().flatmap(lambda directed: multigraphs(max_nodes=12, weights=(0.0, 0.5, 3.0), directed=directed))
objectives = st.fixed_dictionaries(
    {
        "weight": st.sampled_from([None, "w"]),
        "gamma": st.sampled_from([0.3, 1.0, 2.0]),
        "self_loops": st.sampled_from([1, 2]),
    }
)
TWO_TRIANGLES = Sample(7, [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)])


def check_partition(sample, answer, objective):
    """The statistics describe the rows, and no two communities would gain by merging."""
    labels = answer.rows["community_id"].to_list()
    groups, score = groups_of(labels), modularity_by_definition(sample, labels, **objective)
    assert all(labels[node] == min(group) + 1 for group in groups for node in group)
    assert answer.stats["community_count"] == len(groups)
    assert answer.stats["modularity"] == pytest.approx(score)
    assert answer.stats["converged"]
    for kept, absorbed in combinations(set(labels), 2):
        merged = [kept if label == absorbed else label for label in labels]
        assert modularity_by_definition(sample, merged, **objective) <= score + 1e-9
    linked = {node for edge in sample.edges for node in edge}
    assert all({node} in groups for node in set(range(sample.node_count)) - linked)


@given(sample=samples, objective=objectives, direction=st.sampled_from(["both", "in", "out"]), seed=st.integers(-2, 2))
def test_louvain_ends_at_a_local_optimum(tier, sample, objective, direction, seed):
    objective = {**objective, "direction": direction}
    check_partition(sample, run("louvain", sample, seed=seed, **objective), objective)


@given(sample=samples, objective=objectives, theta=st.sampled_from([0, 0.01, 100]), seed=st.integers(-2, 2))
def test_leiden_ends_at_a_local_optimum(tier, sample, objective, theta, seed):
    check_partition(sample, run("leiden", sample, theta=theta, seed=seed, **objective), objective)


@pytest.mark.parametrize("settings", [{}, {"max_iterations": 2}, {"phase1_loop_num": 1, "theta": 5}, {"gamma": 3}])
def test_leiden_communities_are_connected(settings):
    for seed in range(5):
        sample = random_graph(600, 1200, seed)
        sample.edge_properties["w"][::7] = [0.0] * len(sample.edges[::7])
        linked = nx.from_numpy_array(weight_matrix(sample, "w"))
        labels = run("leiden", sample, weight="w", **settings).rows["community_id"]
        assert all(nx.is_connected(linked.subgraph(group)) for group in groups_of(labels))


@pytest.mark.parametrize(
    "graph", [nx.karate_club_graph(), nx.gnm_random_graph(300, 900, seed=1), nx.barabasi_albert_graph(500, 3, seed=1)]
)
def test_median_modularity_is_near_that_of_igraph(graph):
    sample, peer = Sample(len(graph), list(graph.edges)), igraph.Graph(list(graph.edges))
    random.seed(0)  # igraph draws from it
    for name, theirs in (
        ("louvain", peer.community_multilevel),
        ("leiden", lambda: peer.community_leiden("modularity")),
    ):
        ours = np.median([run(name, sample, seed=seed).stats["modularity"] for seed in range(10)])
        assert ours >= np.median([theirs().modularity for _ in range(10)]) - 0.01


@both
def test_threads_do_not_change_the_result(name):
    ring = Sample(12, [(node, (node + 1) % 12) for node in range(12)])
    large = Sample(40_000, np.random.default_rng(0).integers(0, 40_000, (320_000, 2)))
    for sample in (ring, large):
        assert run(name, sample, threads=1).rows.equals(run(name, sample, threads=4).rows)


@both
@pytest.mark.parametrize("settings", [{}, {"weight": "w", "min_modularity_increase": 0}])
def test_sweeps_in_lanes_find_planted_groups(name, settings):
    draw = np.random.default_rng(0)
    sources = draw.integers(0, 12_000, 320_000)
    near, anywhere = sources // 200 * 200 + draw.integers(0, 200, len(sources)), draw.permutation(sources)
    edges = np.column_stack((sources, np.where(draw.random(len(sources)) < 0.8, near, anywhere)))
    sample = Sample(12_000, edges, {"w": draw.uniform(1, 2, len(edges)).tolist()})
    assert run(name, sample, **settings).rows["community_id"].to_list() == (np.arange(12_000) // 200 * 200 + 1).tolist()


@pytest.mark.parametrize("direction", ["both", "out"])
def test_lanes_that_undo_each_others_moves_still_end(tier, direction, monkeypatch):
    monkeypatch.setattr(_sweeps, "_LEAST_LOAD_FOR_LANES", 0)
    monkeypatch.setattr(_sweeps, "_LEAST_DEGREE_FOR_LANES", 0)
    for sample in (Sample(2, [(0, 1)]), TWO_TRIANGLES, random_graph(30, 70)):
        answer = run("louvain", sample, direction=direction, min_modularity_increase=0)
        check_partition(sample, answer, {"direction": direction})


@both
def test_sparse_graphs_with_isolated_nodes_and_many_levels(name):
    ends = np.random.default_rng(0).integers(0, 150_000, 100_000)
    edges = np.column_stack((ends, ends + np.random.default_rng(1).integers(1, 9, len(ends))))
    answer = run(name, Sample(150_020, edges))
    labels = np.unique(answer.rows["community_id"], return_inverse=True)[1]
    assert igraph.Graph(150_020, edges).modularity(labels.tolist()) > 0.998


def test_parts_are_drawn_with_the_odds_of_their_gains(tier):
    offers = np.array([[1.0, 2.0], [1.0, 3.0], [1.0, 1.0]])
    drawn = [_drawn(offers, 3, 3.0, 1.0, np.uint64(key)) for key in range(3000)]
    assert np.bincount(drawn) / 3000 == pytest.approx(np.exp(offers[:, 1]) / np.exp(offers[:, 1]).sum(), abs=0.03)


@both
def test_tiers_agree_and_seeds_differ(name):
    sample = random_graph(150, 500)
    with forced_tier("interpreted"):
        interpreted = run(name, sample, weight="w").rows
    with forced_tier("compiled"):
        assert run(name, sample, weight="w").rows.equals(interpreted)
        assert not run(name, sample, weight="w", seed=1).rows.equals(interpreted)


@both
@pytest.mark.parametrize("unit", [1e-320, 1e308])
def test_the_unit_of_weight_does_not_matter(name, unit):
    sample = replace(TWO_TRIANGLES, edge_properties={"w": [unit] * 7})
    assert run(name, sample, weight="w").stats == pytest.approx(run(name, sample).stats)


@both
def test_sweeps_end_on_either_bound(name):
    sample = random_graph(300, 1200)
    one_sweep = run(name, sample, phase1_loop_num=1).rows
    assert one_sweep.equals(run(name, sample, min_modularity_increase=1).rows)
    assert not one_sweep.equals(run(name, sample, min_modularity_increase=0).rows)


@both
def test_the_cap_on_levels_is_reported(name):
    answer = run(name, random_graph(100, 200), max_iterations=1)
    assert (answer.stats["iterations"], answer.stats["converged"]) == (1, False)
    assert "max_iterations" in answer.warnings[0]


@both
@pytest.mark.parametrize("bad", [-1.0, float("nan")])
def test_bad_weights_are_refused(name, bad):
    with pytest.raises(DataError, match=r'"w".*edge 1'):
        run(name, Sample(2, [(0, 1)], {"w": [bad]}), weight="w")


@both
def test_groups_files_and_writeback(name, tmp_path):
    answer = run(name, TWO_TRIANGLES, mode=2)
    assert answer.rows.rows() == [(1, 3), (4, 3), (7, 1)]
    assert written(answer, tmp_path, "filename_ids") == ["1,0,1,2", "4,3,4,5", "7,6"]
    assert written(answer, tmp_path, "filename_num") == ["1,3", "4,3", "7,1"]
    assert written(answer, tmp_path, "filename_community_id")[2:4] == ["2,1", "3,4"]
    assert stored(answer) == {"p": ("int64", [1, 1, 1, 4, 4, 4, 7])}


def test_leiden_moves_merged_nodes_in_one_lane(monkeypatch):
    """In two, ten million citations lost up to 0.035 of modularity, which no graph of a test's size shows."""
    sweeps, calls = _levels.sweeps, set()

    def noted(standing, order, load, work, in_lanes):
        calls.add((len(standing.communities) < 500, in_lanes))
        return sweeps(standing, order, load, work, in_lanes)

    monkeypatch.setattr(_levels, "sweeps", noted)
    run("leiden", random_graph(500, 3000))
    assert calls >= {(False, True), (True, False)} and (True, True) not in calls
