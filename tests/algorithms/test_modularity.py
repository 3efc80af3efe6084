"""Measures of a given partition, and colouring."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.communities import groups_of, modularity_by_definition, written
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.errors import ArgumentError


@st.composite
def labelled(draw, values=("b", "a", "é", None)):
    sample = draw(multigraphs(weights=(0.0, 0.5, 1.0, 3.0), directed=draw(st.booleans())))
    return replace(sample, node_properties={"c": [draw(st.sampled_from(values)) for _ in range(sample.node_count)]})


@given(
    sample=labelled() | labelled((7, -2, 2**62, 2**62 + 1, None)) | labelled((3, 0, 1)) | labelled((0.5, -1.0, None)),
    weight=st.sampled_from([None, "w"]),
    gamma=st.sampled_from([0.5, 1.0]),
    direction=st.sampled_from(["both", "in", "out"]),
    self_loops=st.sampled_from([1, 2]),
)
def test_modularity_follows_its_definition(tier, sample, weight, gamma, direction, self_loops):
    settings = {"weight": weight, "gamma": gamma, "direction": direction, "self_loops": self_loops}
    labels = sample.node_properties["c"]
    answer = run("modularity", sample, community_property="c", **settings)
    expected = modularity_by_definition(sample, labels, **settings)
    assert answer.stats == {"community_count": len(groups_of(labels)), "modularity": pytest.approx(expected)}
    assert answer.rows.to_dicts() == [answer.stats]


@pytest.mark.parametrize(("directed", "settings"), [(False, {"self_loops": 2}), (True, {"direction": "out"})])
def test_modularity_matches_networkx(directed, settings):
    labels = [node % 5 for node in range(40)]
    sample = replace(random_graph(40, 300), node_properties={"c": labels}, directed=directed)
    expected = nx.community.modularity(sample.networkx(), groups_of(labels), "w")
    answer = run("modularity", sample, community_property="c", weight="w", **settings)
    assert answer.stats["modularity"] == pytest.approx(expected)


def test_sums_over_several_ranges_cover_every_edge():
    ends = np.random.default_rng(0).integers(0, 4, (1_200_000, 2))
    sample = Sample(4, ends, node_properties={"c": [0, 0, 1, 1]})
    crossing = np.count_nonzero(ends[:, 0] // 2 != ends[:, 1] // 2)
    expected = crossing / np.bincount(ends.ravel() // 2).min()
    assert run("conductance", sample, community_property="c").rows["conductance"].to_list() == [expected] * 2


@pytest.mark.parametrize("unit", [1e-320, 1e308])
def test_modularity_does_not_depend_on_the_unit_of_weight(unit):
    sample = Sample(4, [(0, 1), (2, 3)], {"w": [unit, unit]}, {"c": [1, 1, 2, 2]})
    assert run("modularity", sample, community_property="c", weight="w").stats["modularity"] == 0.5


@given(sample=labelled() | labelled((3, 0, 1)), weight=st.sampled_from([None, "w"]))
def test_conductance_matches_networkx(tier, sample, weight):
    oracle, labels = replace(sample, directed=False).networkx(), sample.node_properties["c"]

    def conductance(label):
        inside = {node for node in oracle if labels[node] == label}
        outside = set(oracle) - inside
        if not nx.volume(oracle, inside, weight) or not nx.volume(oracle, outside, weight):
            return None
        return pytest.approx(nx.conductance(oracle, inside, outside, weight))

    expected = [(label, conductance(label)) for label in sorted(set(labels) - {None})]
    assert run("conductance", sample, community_property="c", weight=weight).rows.rows() == expected


def test_conductance_keeps_a_tiny_volume_beside_a_huge_one():
    sample = Sample(3, [(0, 1), (1, 2)], {"w": [1e20, 1.0]}, {"c": [1, 1, 2]})
    assert run("conductance", sample, community_property="c", weight="w").rows["conductance"].to_list() == [1, 1]


def test_conductance_sorts_by_its_value_and_writes_both_columns(tmp_path):
    sample = Sample(5, [(0, 1), (1, 2), (3, 3), (3, 3)], node_properties={"c": ["x", "x", "y", "a", "z"]})
    answer = run("conductance", sample, community_property="c", order="desc")
    assert written(answer, tmp_path) == ["y,1.0", f"x,{1 / 3}", "a,0.0", "z,"]


def test_labels_must_be_numbers_or_text_and_nan_is_null():
    sample = Sample(2, [(0, 1)], node_properties={"flag": [True, False], "c": [np.nan, np.nan]})
    with pytest.raises(ArgumentError, match='"flag" must hold numbers or text'):
        run("modularity", sample, community_property="flag")
    assert run("modularity", sample, community_property="c").stats["community_count"] == 2


@given(sample=multigraphs(max_edges=40), version=st.sampled_from([1, 2]))
def test_coloring_matches_networkx(tier, sample, version):
    oracle = nx.Graph(sample.networkx())
    oracle.remove_edges_from(list(nx.selfloop_edges(oracle)))
    order = sorted(oracle, key=lambda node: (-oracle.degree(node) * (version == 2), node))
    expected = nx.greedy_color(oracle, lambda *_: order)
    answer = run("k1_coloring", sample, version=version)
    assert answer.by_node("community_id") == expected
    colors = answer.rows["community_id"].to_list()
    modularity = pytest.approx(modularity_by_definition(sample, colors))
    assert answer.stats == {"community_count": len(set(colors)), "modularity": modularity}
