from collections import Counter
from itertools import permutations
from unittest.mock import patch

import igraph
import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.distance_support import any_graphs, chain, directions, file_lines, shortest_paths, weightings
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.algorithms.centrality import _betweenness
from uql_engine.algorithms.centrality._sampling import draw_sample
from uql_engine.errors import ArgumentError
from uql_engine.runtime.random import generator


def node_scores(sample, **params):
    return run("betweenness_centrality", sample, **params).rows["centrality"].to_list()


def edge_scores(sample, **params):
    return run("edge_betweenness", sample, **params).rows["centrality"].to_list()


def diamonds(count):
    tips = range(0, 3 * count, 3)
    return Sample(
        3 * count + 1, [edge for tip in tips for side in (1, 2) for edge in ((tip, tip + side), (tip + side, tip + 3))]
    )


@given(sample=multigraphs(), direction=directions, weight=weightings)
def test_raw_scores_match_igraph(tier, sample, direction, weight):
    oracle = igraph.Graph(sample.node_count, sample.edges, directed=direction != "both")
    weights = sample.edge_properties["w"] if weight and sample.edges else None
    params = {"direction": direction, "weight": weight, "normalized": False}
    assert node_scores(sample, **params) == pytest.approx(oracle.betweenness(weights=weights))
    assert edge_scores(sample, **params) == pytest.approx(oracle.edge_betweenness(weights=weights))


@given(sample=any_graphs(), weight=weightings, normalized=st.booleans())
def test_simple_scores_match_networkx(tier, sample, weight, normalized):
    oracle, options = sample.networkx(), {"weight": weight, "normalized": normalized}
    nodes, edges = nx.betweenness_centrality(oracle, **options), nx.edge_betweenness_centrality(oracle, **options)
    assert node_scores(sample, simple=True, direction="out", **options) == pytest.approx(list(nodes.values()))
    by_uuid = [edges[edge] for edge in sorted(edges, key=lambda edge: edge[2])]
    assert edge_scores(sample, simple=True, direction="out", **options) == pytest.approx(by_uuid)


@given(sample=multigraphs(min_nodes=3, max_nodes=6, max_edges=10), weight=weightings, most=st.integers(1, 3))
def test_sampled_sources_and_a_bound_on_length(sample, weight, most):
    sources, count = draw_sample(sample.node_count, 2, generator(3)).tolist(), sample.node_count
    expected = Counter()
    for source, goal in permutations(range(count), 2):
        tied = shortest_paths(sample, "out", source, goal, weight) if source in sources else []
        for cost, nodes, _ in tied:
            expected.update(dict.fromkeys(nodes[1:-1], (cost <= most) / len(tied) * count / 2))
    found = node_scores(sample, direction="out", weight=weight, max_path_length=most, sample_size=2, seed=3)
    assert found == pytest.approx([expected[node] / ((count - 1) * (count - 2)) for node in range(count)])


def test_sampling_ends_once_the_chosen_node_has_enough():
    star = Sample(100, [(0, leaf) for leaf in range(1, 100)])
    assert 0 not in draw_sample(100, 50, generator(0))[:6]  # so that each source adds 98 to the hub

    def answer(**params):
        return run("betweenness_centrality", star, sample_size=50, **params)

    assert answer(chosen=0).stats == {"source_count": 3}
    assert answer(chosen=0, constant=5).stats == {"source_count": 6}
    assert answer(chosen=1).stats == answer().stats == {"source_count": 50}
    assert answer(chosen=0).rows["centrality"][0] == pytest.approx(100 / 99)
    with pytest.raises(ArgumentError, match="sample_size"):
        node_scores(star, constant=2)


@pytest.mark.parametrize("count", [70, 1100])
def test_path_counts_past_any_integer_or_float(count):
    scores = node_scores(diamonds(count), direction="out", normalized=False)
    assert scores[::3] == pytest.approx([3 * before * 3 * (count - before) for before in range(count + 1)])
    assert scores[1::3] == pytest.approx([(3 * before + 1) * (3 * (count - before) - 2) / 2 for before in range(count)])


def test_lengths_tie_within_a_tolerance(tier):
    triangle = Sample(3, [(0, 1), (1, 2), (0, 2)], {"w": [0.1, 0.2, 0.3]})
    assert node_scores(triangle, weight="w", normalized=False) == [0, 0.5, 0]
    line = Sample(4, chain(4).edges, {"w": [1, 1e-20, 1]})
    assert node_scores(line, weight="w", normalized=False) == [0, 2, 2, 0]


@pytest.mark.parametrize("weight", [None, "w"])
def test_threads_change_no_bit(weight):
    sample = random_graph(1300, 3000)
    assert edge_scores(sample, weight=weight, threads=1) == edge_scores(sample, weight=weight, threads=3)
    oracle = igraph.Graph(1300, sample.edges).betweenness(weights=sample.edge_properties.get(weight))
    assert node_scores(sample, weight=weight, normalized=False) == pytest.approx(oracle)


def test_edge_file(tmp_path):
    answer = run("edge_betweenness", chain(3), normalized=False)
    assert file_lines(answer, tmp_path) == ["0--[1]--1,2.0", "1--[2]--2,2.0"]


def in_lanes(sample, **params):
    with patch.object(_betweenness, "suits_lanes", return_value=True):
        return node_scores(sample, normalized=False, **params)


@given(
    sample=multigraphs(max_nodes=40, max_edges=90),
    direction=directions,
    most=st.sampled_from([None, 1, 2, 4]),
    simple=st.booleans(),
)
def test_scores_in_lanes_match_igraph(tier, sample, direction, most, simple):
    oracle = igraph.Graph(sample.node_count, sample.edges, directed=direction != "both").simplify(simple, False)
    found = in_lanes(sample, direction=direction, max_path_length=most, simple=simple)
    assert found == pytest.approx(oracle.betweenness(cutoff=most))


@pytest.mark.parametrize("count", [15, 16, 17, 40])
def test_searches_too_deep_for_the_lanes_run_one_by_one(tier, count):
    sample = diamonds(count)
    assert in_lanes(sample) == pytest.approx(igraph.Graph(sample.node_count, sample.edges).betweenness())
