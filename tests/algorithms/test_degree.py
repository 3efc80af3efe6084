from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.support import Sample, multigraphs, run
from uql_engine.errors import ArgumentError


@given(sample=multigraphs(weights=(-1.0, 0.5, 2.0)), weight=st.sampled_from([None, "w"]))
def test_degrees_match_networkx(tier, sample, weight):
    oracle = sample.networkx()
    answer = run("degree", sample, split=True, weight=weight)
    for column in ("degree", "in_degree", "out_degree"):
        assert answer.by_node(column) == pytest.approx(dict(getattr(oracle, column)(weight=weight)))
    assert answer.stats["total_degree"] == pytest.approx(2 * oracle.size(weight))


@given(sample=multigraphs(directed=False), direction=st.sampled_from(["in", "out", "both"]))
def test_undirected_edges_count_once_at_each_end(sample, direction):
    assert run("degree", sample, direction=direction).by_node("degree") == dict(sample.networkx().degree())


def test_time_window_includes_both_ends_and_drops_nulls():
    times = [datetime(2024, 1, 1), datetime(2024, 1, 2), datetime(2024, 1, 3), None]
    sample = Sample(2, [(0, 1)] * 4, {"at": times, "n": [1, 2, 3, None]})
    assert run("degree", sample, time_property="at", begin_time="2024-1-2").by_node("degree") == {0: 2, 1: 2}
    assert run("degree", sample, time_property="n", begin_time=2, end_time=2.5).by_node("degree") == {0: 1, 1: 1}
    with pytest.raises(ArgumentError, match="begin_time"):
        run("degree", sample, time_property="at", begin_time="soon")


def test_statistics_cover_the_chosen_nodes_before_limit():
    answer = run("degree", Sample(3, [(0, 1), (0, 2)]), ids=[1, 0], limit=1, order="asc")
    assert answer.by_node("degree") == {1: 1}
    assert answer.stats == {"total_degree": 3, "average_degree": 1.5}
