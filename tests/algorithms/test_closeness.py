import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from tests.algorithms.distance_support import (
    any_graphs,
    chain,
    directions,
    distances_to_others,
    followed,
    grid,
    weightings,
)
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine import arrays
from uql_engine.algorithms._bfs import eccentricities, hop_distances
from uql_engine.algorithms.centrality._sampling import draw_sample
from uql_engine.errors import ArgumentError, DataError
from uql_engine.graph.view import GraphView
from uql_engine.runtime.random import generator


def scores(name, sample, **params):
    return run(f"{name}_centrality", sample, **params).by_node("centrality")


@given(sample=any_graphs(), direction=directions, weight=weightings)
def test_scores_follow_their_definitions(tier, sample, direction, weight):
    rows = {node: list(row.values()) for node, row in distances_to_others(sample, direction, weight).items()}
    definitions = {
        "closeness": lambda row: len(row) / sum(row),
        "harmonic": lambda row: sum(1 / far for far in row) / (sample.node_count - 1),
        "graph": lambda row: 1 / max(row),
    }
    for name, define in definitions.items():
        expected = {node: define(row) if row else 0 for node, row in rows.items()}
        assert scores(name, sample, direction=direction, weight=weight) == pytest.approx(expected)


@given(sample=multigraphs(), weight=weightings)
def test_options_match_networkx(sample, weight):
    oracle, inward = sample.networkx(), {"direction": "in", "weight": weight}
    closeness, harmonic = nx.closeness_centrality(oracle, distance=weight), nx.harmonic_centrality(oracle, None, weight)
    assert scores("closeness", sample, wf_improved=True, **inward) == pytest.approx(closeness)
    assert scores("harmonic", sample, normalized=False, **inward) == pytest.approx(harmonic)


@given(sample=any_graphs(min_nodes=6), direction=directions, weight=weightings, size=st.integers(1, 6))
def test_a_sample_limits_the_nodes_that_count(tier, sample, direction, weight, size):
    drawn = set(draw_sample(sample.node_count, size, generator(5)).tolist())
    params = {"direction": direction, "weight": weight, "sample_size": size, "seed": 5}
    closeness = scores("closeness", sample, wf_improved=True, **params)
    harmonic = scores("harmonic", sample, normalized=False, **params)
    for node, row in distances_to_others(sample, direction, weight).items():
        found, others = [far for other, far in row.items() if other in drawn], len(drawn - {node})
        assert closeness[node] == pytest.approx((found and len(found) ** 2 / sum(found) / others) or 0)
        assert harmonic[node] == pytest.approx(sum(1 / far for far in found) * (sample.node_count - 1) / (others or 1))


@pytest.mark.parametrize("sample", [random_graph(900, 1500), random_graph(900, 9000), grid(30), chain(900)])
@pytest.mark.parametrize("direction", ["out", "both"])
def test_many_words_of_searches_match_scipy(sample, direction):
    far = csgraph.shortest_path(nx.to_scipy_sparse_array(followed(sample, direction)), unweighted=True)
    reciprocals = np.divide(1, far, out=np.zeros_like(far), where=far > 0).sum(axis=1)
    for params in ({}, {"sample_size": 900}, {"ids": [5]}, {"ids": list(range(0, 900, 7))}):
        found = scores("harmonic", sample, direction=direction, normalized=False, **params)
        assert list(found.values()) == pytest.approx(reciprocals[params.get("ids", slice(None))])
    view = GraphView.of(sample.snapshot())
    assert (eccentricities(view, direction, arrays.indices(0, 900)) == far.max(1, where=far < np.inf, initial=0)).all()
    assert (hop_distances(view, direction, 3) == np.minimum(far[3], arrays.MISSING)).all()


@pytest.mark.parametrize("params", [{}, {"weight": "w"}, {"sample_size": 1200}, {"weight": "w", "sample_size": 1200}])
def test_threads_change_no_bit(params):
    sample = random_graph(1500, 4000)
    assert scores("harmonic", sample, threads=1, **params) == scores("harmonic", sample, threads=4, **params)


def test_sample_sizes():
    assert [len(draw_sample(count, -1, generator(0))) for count in (0, 1, 10, 11, 1000)] == [0, 1, 1, 2, 3]
    assert scores("closeness", chain(3), sample_size=1, ids=[0]) == {0: 2 / 3}
    for size in (0, 4):
        with pytest.raises(ArgumentError, match="sample_size"):
            scores("closeness", chain(3), sample_size=size)


@pytest.mark.parametrize(
    ("weight", "cause"), [(0.0, "above 0"), (-1.0, "negative"), (1e308, "large"), (1e-320, "small")]
)
def test_unusable_lengths_are_refused(weight, cause):
    with pytest.raises(DataError, match=cause):
        scores("closeness", Sample(3, [(0, 1), (1, 2)], {"w": [weight, weight]}), weight="w")
