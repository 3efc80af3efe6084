from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.algorithms.distance_support import (
    any_graphs,
    chain,
    directions,
    distances_to_others,
    file_lines,
    followed,
    grid,
    shortest_paths,
    weightings,
)
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.algorithms.paths import _cost_tables
from uql_engine.algorithms.paths._landmarks import landmark_table
from uql_engine.catalog.writeback import property_values
from uql_engine.errors import DataError
from uql_engine.graph.view import GraphView

small_graphs = any_graphs(min_nodes=2, max_nodes=6, max_edges=12, weights=(0.0, 0.0, 1.0, 2.0, 5.0))


def path_rows(answer):
    rows = zip(answer.rows["totalCost"], answer.rows["path"].struct.unnest().rows(), strict=True)
    return [(cost, nodes, [edge + 1 for edge in edges]) for cost, (nodes, edges) in rows]


def pair_rows(answer):
    return [(int(a), int(b), cost) for a, b, cost in answer.rows.select("node1_id", "node2_id", "totalCost").rows()]


@given(sample=small_graphs, direction=directions, weight=weightings)
@settings(max_examples=60)
def test_paths_match_enumeration(tier, sample, direction, weight):
    tied = [shortest_paths(sample, direction, 0, goal, weight) for goal in range(sample.node_count)]
    params = {"ids": 0, "direction": direction, "weight": weight}
    assert run("sssp", sample, **params).by_node("totalCost") == {p[0][1][-1]: p[0][0] for p in tied if p}
    every = path_rows(run("sssp", sample, record_path=True, **params))
    assert sorted(every) == sorted(path for paths in tied for path in paths)
    assert [nodes[-1] for _, nodes, _ in every] == sorted(nodes[-1] for _, nodes, _ in every)
    assert path_rows(run("sssp", sample, record_path=True, all_paths=False, **params)) == [p[0] for p in tied if p]
    assert path_rows(run("apsp", sample, record_path=True, **params)) == every[1:]


@given(sample=multigraphs(min_nodes=1, max_edges=14, weights=(-2.0, 0.0, 1.0, 2.0, 3.0)), direction=directions)
@settings(max_examples=60)
def test_negative_weights_match_networkx(tier, sample, direction):
    params = {"ids": 0, "direction": direction, "weight": "w", "impl_type": "spfa"}
    oracle = followed(sample, direction).to_directed()
    reached = oracle.subgraph({0} | nx.descendants(oracle, 0)).copy()
    if nx.negative_edge_cycle(reached, "w"):
        with pytest.raises(DataError, match="negative cycle"):
            run("sssp", sample, **params)
        return
    expected = nx.single_source_bellman_ford_path_length(reached, 0, "w")
    assert run("sssp", sample, **params).by_node("totalCost") == expected
    assert pair_rows(run("apsp", sample, **params)) == [(0, goal, expected[goal]) for goal in sorted(expected)[1:]]
    tied = [path for goal in expected for path in shortest_paths(sample, direction, 0, goal, "w")]
    assert sorted(path_rows(run("sssp", sample, record_path=True, **params))) == sorted(tied)


@given(sample=any_graphs(weights=(0.0, 0.5, 3.0)), direction=directions, weight=weightings)
def test_all_pairs_match_networkx(tier, sample, direction, weight):
    rows = distances_to_others(sample, direction, weight)
    expected = sorted((node, other, cost) for node, row in rows.items() for other, cost in row.items())
    assert pair_rows(run("apsp", sample, direction=direction, weight=weight)) == expected
    for goals in ([], list(range(sample.node_count))[1:3]):
        found = pair_rows(run("apsp", sample, direction=direction, weight=weight, ids2=goals))
        assert found == [row for row in expected if row[1] in goals]


@given(
    sample=small_graphs,
    direction=directions,
    weight=weightings,
    max_hop=st.sampled_from([-1, 0, 1, 2, 3]),
    landmarks=st.sampled_from([0, 2, 50]),
)
@settings(max_examples=50)
def test_shortest_path_matches_enumeration(tier, sample, direction, weight, max_hop, landmarks):
    params = {"direction": direction, "weight": weight, "max_hop": max_hop, "landmark_num": landmarks}
    for goal in range(sample.node_count):
        expected = shortest_paths(sample, direction, 0, goal, weight, None if max_hop < 0 else max_hop)[:1]
        answer = run("shortest_path", sample, ids=0, ids2=goal, **params)
        assert path_rows(answer) == expected
        assert answer.rows.select("hops", "ids").rows() == [(len(e), list(map(str, n))) for _, n, e in expected]


WEIGHTS = {
    "integers": lambda random, count: random.integers(0, 4, count) * 1.0,
    "tenths": lambda random, count: random.integers(1, 4, count) / 10,
    "uniform": lambda random, count: random.random(count),
    "heavy tail": lambda random, count: 1 + random.pareto(0.5, count),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize(("sample", "direction"), [(grid(30), "both"), (random_graph(900, 3000), "out")])
def test_larger_searches_agree_with_networkx_and_each_other(sample, direction, kind):
    sample = Sample(900, sample.edges, {"w": WEIGHTS[kind](np.random.default_rng(1), len(sample.edges))})
    params = {"ids": 7, "direction": direction, "weight": "w"}
    answer = run("sssp", sample, record_path=True, all_paths=False, **params)
    assert answer.by_node("totalCost") == nx.shortest_path_length(followed(sample, direction), 7, weight="w")
    for cost, nodes, edges in path_rows(answer)[::150]:
        for landmarks in (0, 3):
            found = path_rows(run("shortest_path", sample, ids2=nodes[-1], landmark_num=landmarks, **params))
            assert found == [(pytest.approx(cost), nodes, edges)]


@pytest.mark.parametrize("direction", ["in", "both"])
def test_hops_between_few_nodes_of_a_graph_too_large_for_tables(direction):
    sample, sources = random_graph(17_000, 30_000), [3, 4000, 16_999]
    oracle = followed(sample, direction)
    rows = ((source, *row) for source in sources for row in nx.shortest_path_length(oracle, source).items())
    assert pair_rows(run("apsp", sample, ids=sources, direction=direction)) == sorted(row for row in rows if row[2])


def test_a_hop_bound_keeps_the_tie_rule(tier):
    edges = [(0, 1), (1, 2), (2, 3), (0, 4), (5, 3), (4, 3), (0, 5), (0, 5), (0, 3)]
    sample = Sample(6, edges, {"w": [1, 1, 1, 2, 2, 2, 2, 2, 9]})
    assert path_rows(run("shortest_path", sample, ids=0, ids2=3, weight="w", max_hop=2)) == [(4, [0, 5, 3], [7, 5])]


def test_landmarks_are_kept_for_each_filter():
    snapshot = random_graph(20, 60).snapshot()

    def table(mask):
        return landmark_table(GraphView.of(snapshot, edges=mask).weighted(("w",)), "out", 2)

    masks = [None, np.arange(60) > 10, np.arange(60) > 40]
    assert all(table(mask) is table(mask) for mask in masks)
    assert not any(np.array_equal(table(one), table(other)) for one, other in combinations(masks, 2))


def test_limit_stops_exponentially_many_paths():
    doubled = Sample(80, chain(80).edges * 2)
    assert len(set(map(str, path_rows(run("apsp", doubled, ids=0, ids2=79, record_path=True, limit=500))))) == 500


def test_dead_ends_of_cost_zero_are_not_searched_again():
    edges = [(0, 1), *combinations(range(1, 30), 2)]
    clique = Sample(30, edges, {"w": [0.0] * len(edges)})
    assert path_rows(run("apsp", clique, ids=0, ids2=1, weight="w", record_path=True)) == [(0, [0, 1], [1])]


def test_rounding_makes_ties_and_no_negative_cycles(tier):
    triangle = Sample(3, [(0, 1), (1, 2), (0, 2)], {"w": [0.1, 0.2, 0.3]})
    assert len(run("apsp", triangle, ids=0, ids2=2, weight="w", record_path=True).rows) == 2
    cycle = Sample(3, [(0, 1), (1, 2), (2, 0)], {"w": [0.3, -0.1, -0.2]})
    answer = run("sssp", cycle, ids=0, weight="w", direction="out", sssp_type="spfa")
    assert answer.by_node("totalCost") == pytest.approx({0: 0, 1: 0.3, 2: 0.2})


@pytest.mark.parametrize(
    ("name", "params", "cause"),
    [("sssp", {}, "negative.*spfa"), ("apsp", {}, "negative.*spfa"), ("shortest_path", {"ids2": 1}, "negative")],
)
def test_negative_weights_are_refused_even_out_of_reach(name, params, cause):
    with pytest.raises(DataError, match=cause):
        run(name, Sample(4, [(0, 1), (2, 3)], {"w": [1, -1]}), ids=0, weight="w", **params)


def test_files_and_writeback(tmp_path):
    sample = Sample(3, [(0, 1), (1, 2), (1, 2)])
    assert file_lines(run("sssp", sample, ids=1, direction="out"), tmp_path) == ["1,0.0", "2,1.0"]
    with_paths = run("sssp", sample, ids=1, direction="out", record_path=True)
    assert file_lines(with_paths, tmp_path) == ["1", "1--[2]--2", "1--[3]--2"]
    assert property_values(with_paths.run, {"property": "cost"})[0].values.to_list() == [0, 1]
    assert file_lines(run("apsp", sample, direction="out"), tmp_path) == ["0,1,1.0", "0,2,2.0", "1,2,1.0"]
    assert file_lines(run("shortest_path", sample, ids=0, ids2=2), tmp_path) == ["0--[1]--1--[2]--2"]
    assert file_lines(run("shortest_path", sample, ids=2, ids2=0, direction="out"), tmp_path) == []


def test_all_pairs_come_in_bounded_batches_with_any_number_of_threads():
    sample = random_graph(1700, 6000)
    one, three = (run("apsp", sample, weight="w", threads=threads) for threads in (1, 3))
    assert one.rows.equals(three.rows)
    assert max(map(len, one.run.batches())) < len(one.rows) / 2
    assert len(run("apsp", chain(100_000), limit=5).rows) == 5


@pytest.mark.parametrize("unit", [None, 1, 10**4, 10**9, 0.1])
@pytest.mark.parametrize("direction", ["out", "in", "both"])
@pytest.mark.parametrize("edge_count", [75, 400])
def test_tables_hold_the_very_costs_of_single_searches(tier, unit, direction, edge_count):
    sample = random_graph(70, edge_count)
    sample.edges[:40] = [(node, node + 1) for node in range(40)]
    sample.edge_properties["w"] = [(weight - 1) * (unit or 1) for weight in sample.edge_properties["w"]]
    weight = unit and "w"
    rows = distances_to_others(sample, direction, weight)
    expected = sorted((node, other, cost) for node, row in rows.items() for other, cost in row.items())
    assert pair_rows(run("apsp", sample, direction=direction, weight=weight)) == expected


def test_sources_that_need_more_sweeps_than_the_trial_did(tier, monkeypatch):
    monkeypatch.setattr(_cost_tables, "_MOST_SWEEPS", 2)
    monkeypatch.setattr(_cost_tables, "_LEAST_REACHED", 0)
    sample = random_graph(64, 120)
    sample.edges = [(start | 1, end | 1) for start, end in sample.edges]  # the trial takes the even nodes
    view = GraphView.of(sample.snapshot()).weighted(("w",))
    sources = np.arange(64, dtype=np.uint32)
    table = _cost_tables.cost_tables(view, "out", sources)(sources)
    assert _cost_tables.cost_tables(view, "out", sources[1::2]) is None
    for node, row in distances_to_others(sample, "out", "w").items():
        assert {other: cost for other, cost in enumerate(table[node]) if cost < 2**15} == row | {node: 0}
