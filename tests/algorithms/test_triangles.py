from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.structure import any_multigraphs, file_lines, simple_graph, written_values
from tests.algorithms.support import Sample, random_graph, run
from uql_engine.errors import LimitError

TRIANGLE = [(0, 1), (1, 2), (0, 2)]


def edge_triangles(sample):
    """Each triangle's edge `_uuid`s, with its nodes."""
    sides = [(uuid, frozenset(edge)) for uuid, edge in enumerate(sample.edges, 1) if edge[0] != edge[1]]
    triples = (zip(*triple, strict=True) for triple in combinations(sides, 3))
    return {uuids: a | b | c for uuids, (a, b, c) in triples if len({a, b, c}) == len(a | b | c) == 3}


@given(sample=any_multigraphs(max_nodes=7))
def test_triangles_by_nodes_match_networkx(tier, sample):
    expected = nx.triangles(simple_graph(sample))
    total = sum(expected.values()) // 3
    per_node = run("triangle_counting", sample, result_type=3)
    assert per_node.by_node("triangle_count") == expected
    assert per_node.stats["triangle_count"] == run("triangle_counting", sample).rows.item() == total
    listed = run("triangle_counting", sample, result_type=2).rows.select("node1", "node2", "node3") - 1
    assert sorted(listed.rows()) == sorted({tuple(sorted(nodes)) for nodes in edge_triangles(sample).values()})


@given(sample=any_multigraphs(max_nodes=6))
def test_triangles_by_edges_match_enumeration(tier, sample):
    expected = edge_triangles(sample)
    listing = run("triangle_counting", sample, type=1, result_type=2)
    assert sorted(listing.rows.rows()) == sorted(expected)
    assert listing.stats == {"triangle_count": len(expected)}
    per_node = run("triangle_counting", sample, type=1, result_type=3).by_node("triangle_count")
    assert Counter(per_node) == Counter(node for nodes in expected.values() for node in nodes)


def test_many_ranges_give_the_same_rows_with_any_number_of_threads():
    sample = random_graph(1_000, 60_000)
    expected = nx.triangles(simple_graph(sample))
    assert run("triangle_counting", sample, result_type=3, threads=3).by_node("triangle_count") == expected
    one, three = (run("triangle_counting", sample, result_type=2, threads=threads) for threads in (1, 3))
    assert one.rows.equals(three.rows)
    assert len(one.rows) == three.stats["triangle_count"] == sum(expected.values()) // 3


def test_limit_stops_the_listing_of_one_triangle_of_many_parallel_edges():
    answer = run("triangle_counting", Sample(3, TRIANGLE * 10_000), type=1, result_type=2, limit=5)
    assert len(answer.rows.unique()) == 5
    assert answer.stats == {"triangle_count": 10**12}


def test_a_count_past_64_bits_is_refused():
    assert run("triangle_counting", Sample(3, np.tile(TRIANGLE, (2_000_000, 1))), type=1).rows.item() == 8 * 10**18
    with pytest.raises(LimitError, match="type: 2"):
        run("triangle_counting", Sample(3, np.tile(TRIANGLE, (2_100_000, 1))), type=1)


@pytest.mark.parametrize(
    ("params", "lines"),
    [
        ({}, ["1"]),
        ({"result_type": 2}, ["0,1,2"]),
        ({"result_type": 2, "type": 1}, ["1,2,3"]),
        ({"result_type": 3}, ["0,1", "1,1", "2,1", "3,0"]),
    ],
)
def test_files_and_writeback(tmp_path, params, lines):
    answer = run("triangle_counting", Sample(4, TRIANGLE), **params)
    assert file_lines(answer, tmp_path) == lines
    assert written_values(answer) == {0: 1, 1: 1, 2: 1, 3: 0}


@given(sample=any_multigraphs(min_nodes=1))
def test_clustering_matches_networkx(tier, sample):
    oracle, answer = simple_graph(sample), run("clustering_coefficient", sample)
    assert answer.by_node("centrality") == pytest.approx(nx.clustering(oracle))
    expected = {"global_coefficient": nx.transitivity(oracle), "average_coefficient": nx.average_clustering(oracle)}
    assert answer.stats == pytest.approx(expected)


@given(sample=any_multigraphs(max_nodes=6), parallel_edges=st.booleans(), self_loops=st.booleans())
def test_clustering_flags_match_enumeration(sample, parallel_edges, self_loops):
    joined, expected = simple_graph(sample), {}
    for node in range(sample.node_count):
        ends = [a + b - node for a, b in sample.edges if node in (a, b) and (self_loops or a != b)]
        pairs = list(combinations(ends if parallel_edges else set(ends), 2))
        expected[node] = sum(node not in pair and joined.has_edge(*pair) for pair in pairs) / max(len(pairs), 1)
    answer = run("clustering_coefficient", sample, parallel_edges=parallel_edges, self_loops=self_loops)
    assert answer.by_node("centrality") == pytest.approx(expected)
