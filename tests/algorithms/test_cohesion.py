"""k_core, k_truss, kcc and p_cohesion."""

import math
from fractions import Fraction
from itertools import combinations

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.structure import any_multigraphs, edges_within, file_lines, simple_graph, written_values
from tests.algorithms.support import Sample, random_graph, run
from uql_engine.algorithms.connectivity import k_truss, kcc
from uql_engine.errors import ArgumentError

KITE = Sample(5, [(0, 1), (1, 2), (2, 0), (2, 3), (3, 3)])


def sample_of(graph):
    return Sample(len(graph), list(nx.convert_node_labels_to_integers(graph).edges()))


@given(sample=any_multigraphs(), parallel_edges=st.booleans())
def test_core_numbers_match_the_oracles(tier, sample, parallel_edges):
    expected = nx.core_number(simple_graph(sample))
    if parallel_edges:
        expected = dict(
            enumerate(igraph.Graph(sample.node_count, [(a, b) for a, b in sample.edges if a != b]).coreness())
        )
    answer = run("k_core", sample, parallel_edges=parallel_edges)
    assert answer.by_node("core") == expected
    assert answer.stats == {"max_core": max(expected.values(), default=0)}


@given(sample=any_multigraphs(), least=st.integers(1, 3), spread=st.integers(0, 2))
def test_core_ranges_pick_nodes_and_edges(sample, least, spread):
    cores = nx.core_number(simple_graph(sample))
    assert run("k_core", sample, k=least).by_node("core") == {v: core for v, core in cores.items() if core >= least}
    by_edge = [(uuid, min(cores[a], cores[b])) for uuid, (a, b) in enumerate(sample.edges, 1) if a != b]
    rows = run("k_core", sample, kmin=least, kmax=least + spread, result_type=2).rows
    assert rows.select("edge", "core").rows() == [row for row in by_edge if least <= row[1] <= least + spread]


@pytest.mark.parametrize("params", [{"k": 2, "kmin": 0}, {"k": 2, "kmax": 3}, {"kmin": 3, "kmax": 2}])
def test_core_bounds_must_go_together(params):
    with pytest.raises(ArgumentError, match="kmax"):
        run("k_core", KITE, **params)


def naive_truss(graph, k):
    def support(a, b):
        return sum(graph[a][c]["count"] * graph[b][c]["count"] for c in nx.common_neighbors(graph, a, b))

    while weak := [edge for edge in graph.edges if support(*edge) < k - 2]:
        graph.remove_edges_from(weak)
    return graph


@pytest.mark.parametrize("recount_above", [0, 1], ids=["recounting", "peeling"])
@given(sample=any_multigraphs(max_nodes=8, max_edges=40), k=st.integers(2, 6), parallel_edges=st.booleans())
def test_truss_matches_the_oracles(tier, monkeypatch, recount_above, sample, k, parallel_edges):
    monkeypatch.setattr(k_truss, "_RECOUNT_ABOVE", recount_above)
    expected = (naive_truss if parallel_edges else nx.k_truss)(simple_graph(sample), k)
    rows = run("k_truss", sample, k=k, parallel_edges=parallel_edges).rows
    assert rows["edge"].to_list() == edges_within(sample, expected)


def test_truss_with_a_long_cascade():
    strip = [(node, node + step) for node in range(30_000) for step in (1, 2, 3)]
    sample = Sample(30_003, strip + list(combinations(range(5), 2)))
    assert run("k_truss", sample, k=5).rows["edge"].to_list() == edges_within(sample, nx.complete_graph(5))


def split_at_small_cuts(graph, k):
    for nodes in nx.connected_components(graph):
        if len(nodes) > 1:
            size, sides = nx.stoer_wagner(graph.subgraph(nodes), weight="count")
            yield from (
                [nodes] if size >= k else (p for side in sides for p in split_at_small_cuts(graph.subgraph(side), k))
            )


def assert_kcc_matches(sample, k, parallel_edges):
    graph = simple_graph(sample)
    groups = split_at_small_cuts(graph, k) if parallel_edges else nx.k_edge_subgraphs(graph, k) if graph else []
    groups = [group for group in groups if len(group) > 1]
    answer = run("kcc", sample, k=k, parallel_edges=parallel_edges)
    assert answer.by_node("community_id") == {node: min(group) + 1 for group in groups for node in group}
    assert answer.stats == {"community_count": len(groups)}


@given(sample=any_multigraphs(), k=st.integers(1, 5), parallel_edges=st.booleans())
def test_kcc_matches_the_oracles(tier, sample, k, parallel_edges):
    assert_kcc_matches(sample, k, parallel_edges)


@pytest.mark.parametrize("slow_scan", [0, 1], ids=["flows", "scans"])
@given(seed=st.integers(0, 999), k=st.integers(3, 4), parallel_edges=st.booleans())
def test_kcc_of_loosely_joined_clusters(tier, monkeypatch, slow_scan, seed, k, parallel_edges):
    monkeypatch.setattr(kcc, "_SLOW_SCAN", slow_scan)
    random = np.random.default_rng(seed)
    inside = random.integers(0, 6, (4, 24, 2)) + 6 * np.arange(4)[:, None, None]
    edges = np.concatenate((*inside, random.integers(0, 24, (9, 2))))
    assert_kcc_matches(Sample(24, random.permutation(24)[edges].tolist()), k, parallel_edges)


def test_kcc_of_graphs_with_no_edge_to_spare():
    ring = sample_of(nx.circular_ladder_graph(10_000))
    assert run("kcc", ring, k=3).rows["community_id"].to_list() == [1] * 20_000
    assert run("kcc", ring, k=2**62).stats == {"community_count": 0}
    cliques = [(4 * index + a, 4 * index + b) for index in range(3_000) for a, b in combinations(range(4), 2)]
    links = [(4 * index + side, 4 * index + 4 + side) for index in range(2_999) for side in (0, 1)]
    assert run("kcc", Sample(12_000, cliques + links), k=3).stats == {"community_count": 3_000}


def defined_cohesion(graph, seed, p):
    def inside(node, members):
        return len(members & set(graph[node]))

    def lack(node, members):
        return max(math.ceil(Fraction(str(p)) * len(graph[node])) - inside(node, members), 0)

    members = {seed}
    while short := [node for node in members if lack(node, members)]:
        outside = set(graph[min(short)]) - members
        members.add(min(outside, key=lambda node: (lack(node, members), -inside(node, members), node)))
    for tried in sorted(members - {seed}, reverse=True):
        rest = members - {tried}
        while short := {node for node in rest if lack(node, rest)}:
            rest -= short
        if seed in rest:
            members = nx.node_connected_component(graph.subgraph(rest), seed)
    return sorted(members)


@given(sample=any_multigraphs(max_nodes=14, max_edges=36), p=st.sampled_from([0.1, 0.34, 0.5, 0.6, 0.75]))
def test_cohesions_follow_their_definition(tier, sample, p):
    graph, answer = simple_graph(sample), run("p_cohesion", sample, p=p)
    expected = {node: [member + 1 for member in defined_cohesion(graph, node, p)] for node in graph}
    assert answer.by_node("uuids") == expected
    assert answer.stats == {"subgraph_count": len(graph), "max_size": max(map(len, expected.values()), default=0)}


@pytest.mark.parametrize("seed", range(6))
def test_cohesions_around_hubs_follow_their_definition(seed):
    random = np.random.default_rng(seed)
    spokes = [(hub, other) for hub in random.choice(260, 4) for other in random.choice(260, random.integers(90, 200))]
    sample = Sample(260, np.concatenate((spokes, random.integers(0, 260, (60 * seed, 2)))).tolist())
    graph, seeds, p = simple_graph(sample), sorted({int(spokes[0][0]), 7, 259}), [0.3, 0.5, 0.7][seed % 3]
    expected = {node: [member + 1 for member in defined_cohesion(graph, node, p)] for node in seeds}
    assert run("p_cohesion", sample, p=p, ids=seeds).by_node("uuids") == expected


@pytest.mark.parametrize("hub", [0, 400_000])
def test_a_hub_is_not_scanned_for_each_of_its_leaves(hub):
    star = Sample(400_001, [(hub, leaf) for leaf in range(400_001)])
    assert run("p_cohesion", star, p=0.5, ids=9).by_node("size") == {9: 200_001}


def test_cohesions_do_not_depend_on_threads_or_limit():
    sample = random_graph(200, 500)
    one, three = (run("p_cohesion", sample, p=0.5, threads=threads) for threads in (1, 3))
    assert one.rows.equals(three.rows)
    assert run("p_cohesion", sample, p=0.5, limit=1).stats == one.stats


@pytest.mark.parametrize(("p", "leaves", "needed"), [(0.28, 25, 7), (5 / 6, 6, 5), (1e-15, 3, 1)])
def test_rounding_does_not_change_the_bound_of_a_cohesion(p, leaves, needed):
    assert run("p_cohesion", sample_of(nx.star_graph(leaves)), p=p, ids=0).by_node("size") == {0: needed + 1}


@pytest.mark.parametrize(
    ("name", "params", "lines", "written"),
    [
        ("k_core", {"k": 2}, ["0", "1", "2"], {0: 2, 1: 2, 2: 2}),
        ("k_core", {"kmax": 1}, ["3,1", "4,0"], {3: 1, 4: 0}),
        ("k_core", {"kmax": 1, "result_type": 2}, ["2--[4]--3"], {3: 1}),
        ("k_truss", {"k": 3}, ["0--[1]--1", "1--[2]--2", "2--[3]--0"], {0: True, 1: True, 2: True}),
        ("kcc", {"k": 2}, ["0,1,2"], {0: 1, 1: 1, 2: 1}),
        ("p_cohesion", {"p": 0.5, "ids": [0, 4]}, ["subgraph0:0,1", "subgraph1:4"], None),
    ],
)
def test_files_and_writeback(tmp_path, name, params, lines, written):
    answer = run(name, KITE, **params)
    assert file_lines(answer, tmp_path) == lines
    assert (written_values(answer) if answer.run.shape.writebacks else None) == written
