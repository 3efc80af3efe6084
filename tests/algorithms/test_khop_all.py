import statistics

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.distance_support import any_graphs, chain, directions, distances_to_others, file_lines
from tests.algorithms.support import Sample, random_graph, run
from uql_engine.errors import ArgumentError

AGGREGATES = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "sum": sum,
    "var": statistics.pvariance,
    "dev": statistics.pstdev,
}


def listed(answer):
    pairs = pl.concat(answer.run.batches("members")).select("_id", "neighbor_id").cast(pl.Int64)
    return pairs.rows()


@given(
    sample=any_graphs(),
    direction=directions,
    hops=st.sampled_from([(1, None), (2, None), (1, 2), (2, 3), (1, -1), (2, -1), (20, None)]),
    include=st.booleans(),
)
def test_sets_and_aggregates_match_networkx(tier, sample, direction, hops, include):
    values = [None if node % 3 == 1 else 1e9 + node**2 for node in range(sample.node_count)]
    sample.node_properties = {"p": values}
    first, last = hops[0], 99 if hops[1] == -1 else hops[1] or hops[0]
    sets = {
        node: sorted([other for other, far in row.items() if first <= far <= last] + [node] * include)
        for node, row in distances_to_others(sample, direction).items()
    }
    params = {"k_start": first, "k_end": hops[1], "direction": direction, "src_include": include}
    plain = run("khop_all", sample, **params)
    summarized = run("khop_all", sample, node_property=["p"] * 6, aggregate_opt=list(AGGREGATES), **params)
    assert plain.by_node("count") == summarized.by_node("count") == {node: len(sets[node]) for node in sets}
    assert listed(plain) == [(node, other) for node in sets for other in sets[node]]
    for name, aggregate in AGGREGATES.items():
        for node, found in summarized.by_node(name).items():
            known = [values[other] for other in sets[node] if values[other] is not None]
            assert found == (pytest.approx(aggregate(known)) if known or name == "sum" else None)


@pytest.mark.parametrize("direction", ["in", "both"])
def test_unbounded_counts_go_by_components(direction):
    sample = random_graph(200, 260)
    expected = {node: len(row) for node, row in distances_to_others(sample, direction).items()}
    assert run("khop_all", sample, k_end=-1, direction=direction).by_node("count") == expected


def test_small_searches_in_a_large_graph_are_listed_in_order():
    sample = Sample(40_000, [(node, node ^ 1) for node in range(0, 40_000, 2)] + [(0, node) for node in range(2, 200)])
    answer = run("khop_all", sample, k_end=-1)
    hub = [(node, other) for node in range(200) for other in range(200) if other != node]
    assert listed(answer) == hub + [(node, node ^ 1) for node in range(200, 40_000)]


def test_files_and_repeated_aggregates(tmp_path):
    sample = Sample(3, chain(3).edges, node_properties={"a": [1, 2, 3], "b": [0.5, None, None]})
    answer = run("khop_all", sample, direction="out", node_property=["a", "b"], aggregate_opt=["max", "max"])
    assert answer.rows.columns == ["_uuid", "_id", "count", "max", "max1"]
    assert file_lines(answer, tmp_path) == ["0,2.0,,1", "1,3.0,,1", "2,,,0"]
    assert file_lines(answer, tmp_path, "filename_ids") == ["0,1", "1,2"]
    assert file_lines(answer, tmp_path, "filename_num") == ["0,1", "1,1", "2,0"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"k_start": 3, "k_end": 2}, "at least"), ({"aggregate_opt": "sum"}, "equal length"), ({"k_end": 0}, "k_end")],
)
def test_parameters_that_do_not_go_together(params, cause):
    with pytest.raises(ArgumentError, match=cause):
        run("khop_all", chain(3), **params)
