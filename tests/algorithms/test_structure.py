"""The algorithms that take one pass over the graph: forests, cuts, orders and summaries."""

import statistics
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.structure import any_multigraphs, file_lines, simple_graph, written_values
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.errors import DataError, UnknownNameError
from uql_engine.graph.snapshot import Graph


def undirected(sample):
    return replace(sample, directed=False).networkx()


class Shop:
    """Two people and two products, in schemas of their own."""

    def snapshot(self):
        graph = Graph()
        graph = graph.with_elements(graph.nodes.with_schema("person").with_schema("product"))
        graph = graph.with_elements(graph.edges.with_schema("buys").with_schema("knows"))
        graph = graph.with_nodes("person", pl.Series(["Ada", "Ben"])).with_nodes("product", pl.Series(["pen", "ink"]))
        for schema, starts, ends in (("buys", [0, 1], [2, 2]), ("knows", [0], [1]), ("buys", [0, 2], [3, 3])):
            graph = graph.with_edges(schema, np.array(starts), np.array(ends))
        return graph


def spanning_edges(sample, weighted):
    graph = undirected(sample)
    for *_, uuid, data in graph.edges(keys=True, data=True):
        data["tie_broken"] = (data["w"] if weighted else 1) * 10**6 + uuid
    return sorted(uuid for *_, uuid in nx.minimum_spanning_edges(graph, weight="tie_broken", data=False))


@given(sample=any_multigraphs(weights=(-2.0, -1.0, -0.0, 0.0, 2.0, 3.5)), weight=st.sampled_from([None, "w"]))
def test_spanning_forest_matches_networkx(tier, sample, weight):
    expected, answer = spanning_edges(sample, weight), run("mst", sample, weight=weight)
    assert answer.rows["edge"].to_list() == expected
    assert answer.stats == {
        "total_weight": sum(sample.edge_properties["w"][uuid - 1] if weight else 1 for uuid in expected),
        "tree_count": sum(len(nodes) > 1 for nodes in nx.connected_components(simple_graph(sample))),
    }


def test_spanning_forest_of_many_tied_edges():
    sample = random_graph(3_000, 20_000)
    assert run("mst", sample, weight="w").rows["edge"].to_list() == spanning_edges(sample, True)


@pytest.mark.parametrize("sign", [1, -1])
def test_spanning_forest_tells_apart_weights_that_differ_in_the_last_bit(sign):
    sample = Sample(2, [(0, 1)] * 3, {"w": [np.nextafter(sign, 2), sign * 1.0, sign * 1.0]})
    assert run("mst", sample, weight="w").rows["edge"].to_list() == [2]


def test_spanning_forest_takes_the_least_weight_and_the_chosen_components(tmp_path):
    sample = Sample(5, [(0, 1), (1, 0), (2, 3), (1, 4)], {"a": [5, 2, 1, None], "b": [1, 2, None, None]})
    answer = run("mst", sample, weight=["a", "b"], ids=[1, 4])
    assert answer.stats == {"total_weight": 1, "tree_count": 1}
    assert file_lines(answer, tmp_path) == ["0--[1]--1"]
    assert written_values(answer) == {0: True}


@given(sample=any_multigraphs(max_edges=9), two_sided=st.booleans())
def test_bipartite_matches_networkx(tier, sample, two_sided):
    sample = replace(sample, edges=[(a, b) for a, b in sample.edges if (a + b) % 2 or not two_sided])
    answer = run("bipartite", replace(sample, edge_properties={}))
    assert answer.rows.item() == answer.stats["bipartite_result"] == nx.is_bipartite(undirected(sample))


@given(sample=any_multigraphs(min_nodes=1), data=st.data())
def test_subgraph_matches_networkx(sample, data):
    nodes = data.draw(st.lists(st.integers(0, sample.node_count - 1)))
    expected = sorted(uuid for *_, uuid in sample.networkx().subgraph(nodes).edges(keys=True))
    assert run("subgraph", sample, ids=nodes).rows["edge"].to_list() == expected


@given(sample=multigraphs(max_nodes=12, max_edges=14), acyclic=st.booleans())
def test_topological_levels_match_networkx(tier, sample, acyclic):
    if acyclic:
        sample = Sample(sample.node_count, [(a, b) for a, b in sample.edges if a % 5 < b % 5])
    graph = sample.networkx()
    on_cycles = {node for cycle in nx.simple_cycles(graph) for node in cycle}
    skipped = on_cycles.union(*(nx.descendants(graph, node) for node in on_cycles))
    levels = nx.topological_generations(graph.subgraph(set(graph) - skipped))
    answer = run("topological_sort", sample, skip_cycles=bool(skipped))
    assert list(answer.by_node("level").items()) == [(v, level) for level, vs in enumerate(levels) for v in sorted(vs)]
    assert answer.stats == {"skipped": len(skipped)}
    if skipped:
        with pytest.raises(DataError, match="cycle") as raised:
            run("topological_sort", sample)
        cycle = [int(name) for name in str(raised.value).split('"')[1::2]]
        assert cycle[0] == cycle[-1] and len(cycle) > 1
        assert all(graph.has_edge(*edge) for edge in pairwise(cycle))


def test_a_long_cycle_is_shortened_in_the_error():
    with pytest.raises(DataError, match=r'"19" -> \(80 more\) -> "0"'):
        run("topological_sort", Sample(100, [(node, (node + 1) % 100) for node in range(100)]))


def test_topological_file_lists_the_nodes_in_order(tmp_path):
    assert file_lines(run("topological_sort", Sample(3, [(2, 0)])), tmp_path) == ["1", "2", "0"]


def test_schema_overview_counts_each_combination(tier):
    assert run("schema_overview", Shop()).rows.rows() == [
        ("person", "buys", "product", 3),
        ("person", "knows", "person", 1),
        ("product", "buys", "product", 1),
    ]
    assert run("schema_overview", Sample(2, [])).rows.is_empty()


@given(sample=any_multigraphs(max_nodes=12, max_edges=14))
def test_bridges_and_articulation_points_match_networkx(tier, sample):
    graph = undirected(sample)
    bridges = run("bridges", sample)
    assert bridges.rows["edge"].to_list() == sorted(uuid for a, b in nx.bridges(graph) for uuid in graph[a][b])
    assert bridges.stats == {"bridge_count": len(bridges.rows)}
    blocks = Counter(node for block in nx.biconnected_components(simple_graph(sample)) for node in block)
    points = run("articulation_points", sample)
    assert points.by_node("pieces") == {node: blocks[node] for node in nx.articulation_points(simple_graph(sample))}
    assert points.stats == {"articulation_point_count": len(points.rows)}


def test_searches_resume_along_a_chain_of_a_million_nodes():
    nodes = np.arange(1_000_000)
    chain = Sample(len(nodes), np.column_stack((nodes[:-1], nodes[1:])))
    assert run("bridges", chain, limit=0).stats == {"bridge_count": 999_999}
    assert run("articulation_points", chain, limit=0).stats == {"articulation_point_count": 999_998}
    assert run("topological_sort", chain, order="desc", limit=1).by_node("level") == {999_999: 999_999}
    assert run("bipartite", chain).rows.item() == 1
    assert run("schema_overview", chain).rows["count"].to_list() == [999_999]


@given(
    sample=any_multigraphs(min_nodes=2, max_nodes=10),
    weighting=st.sampled_from(["count", "newman"]),
    min_weight=st.sampled_from([0, 1.4]),
)
def test_projection_matches_networkx(tier, sample, weighting, min_weight):
    sample = Sample(sample.node_count, [(a, b) for a, b in sample.edges if (a + b) % 2], directed=sample.directed)
    side = list(range(0, sample.node_count, 2))
    oracles = {
        "count": nx.bipartite.weighted_projected_graph,
        "newman": nx.bipartite.collaboration_weighted_projected_graph,
    }
    projected = oracles[weighting](simple_graph(sample), side).edges(data="weight")
    rows = run("bipartite_projection", sample, ids=side, weighting=weighting, min_weight=min_weight).rows
    found = {(a - 1, b - 1): weight for a, b, weight in rows.select("node1", "node2", "weight").rows()}
    assert len(found) == len(rows)
    assert found == pytest.approx({(min(a, b), max(a, b)): w for a, b, w in projected if w >= min_weight})


@pytest.mark.parametrize(
    ("params", "lines"),
    [
        ({"node_schema": "@person"}, ["Ada,Ben,1"]),
        ({"direction": "out"}, ["Ada,Ben,1", "Ada,pen,1"]),
        ({"direction": "in", "node_schema": "product"}, ["pen,ink,1"]),
    ],
)
def test_projection_onto_a_schema_or_an_end_of_the_edges(tmp_path, params, lines):
    assert file_lines(run("bipartite_projection", Shop(), **params), tmp_path) == lines


def test_projection_names_an_unknown_schema():
    with pytest.raises(UnknownNameError, match='Did you mean "person"'):
        run("bipartite_projection", Shop(), node_schema="persons")


def test_projection_is_streamed_and_does_not_depend_on_threads():
    star = Sample(100_000, [(leaf, 0) for leaf in range(1, 100_000)])
    assert len(run("bipartite_projection", star, limit=3).rows) == 3
    one, three = (run("bipartite_projection", random_graph(300, 25_000), threads=threads) for threads in (1, 3))
    assert one.rows.equals(three.rows)


def longest_distance(graph):
    return max(nx.diameter(graph.subgraph(nodes).copy()) for nodes in nx.connected_components(graph))


@given(sample=any_multigraphs(min_nodes=1))
def test_summary_matches_networkx(tier, sample):
    graph, simple = sample.networkx(), simple_graph(sample)
    degrees, arcs = [degree for _, degree in graph.degree], nx.DiGraph(graph.to_directed())
    arcs.remove_edges_from(list(nx.selfloop_edges(arcs)))
    varied = len({degree for _, degree in simple.degree if degree}) > 1
    expected = {
        "node_count": len(graph),
        "edge_count": graph.size(),
        "loop_count": nx.number_of_selfloops(graph),
        "parallel_edge_count": simple.size("count") - simple.size(),
        "isolated_count": nx.number_of_isolates(graph),
        "density": nx.density(arcs),
        "min_degree": min(degrees),
        "median_degree": statistics.median(degrees),
        "average_degree": statistics.mean(degrees),
        "max_degree": max(degrees),
        "degree_deviation": statistics.pstdev(degrees),
        "reciprocity": nx.overall_reciprocity(arcs) if arcs.size() else None,
        "assortativity": nx.degree_assortativity_coefficient(simple) if varied else None,
        "weak_component_count": nx.number_weakly_connected_components(arcs),
        "largest_weak_component": max(map(len, nx.weakly_connected_components(arcs))),
        "strong_component_count": nx.number_strongly_connected_components(arcs),
        "largest_strong_component": max(map(len, nx.strongly_connected_components(arcs))),
        "diameter": longest_distance(simple),
    }
    answer = run("graph_summary", sample, diameter=True)
    assert answer.rows.row(0, named=True) == answer.stats == pytest.approx(expected, abs=1e-9)


def test_summary_of_no_nodes():
    stats = run("graph_summary", Sample(0, []), diameter=True).stats
    assert (stats["node_count"], stats["density"], stats["max_degree"], stats["diameter"]) == (0, 0, None, None)


@given(seed=st.integers(0, 999), edge_count=st.sampled_from([60, 120, 200, 400]))
def test_diameter_where_bounds_leave_nodes_in_doubt(monkeypatch, seed, edge_count):
    monkeypatch.setattr("uql_engine.algorithms.connectivity._diameter._BATCH_SIZE", 2)
    monkeypatch.setattr("uql_engine.algorithms.connectivity._diameter._FEWEST_ROUNDS", 1)
    sample = random_graph(100, edge_count, seed)
    assert run("graph_summary", sample, diameter=True).stats["diameter"] == longest_distance(simple_graph(sample))
