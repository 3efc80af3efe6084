"""The paths that only large graphs take, forced on graphs that an oracle can still check."""

import random

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import uql
from uql_engine.algorithms import _product
from uql_engine.algorithms._counting import sort_on_threads
from uql_engine.algorithms.community import leiden
from uql_engine.algorithms.community._coloring import greedy_colors
from uql_engine.algorithms.community._tally import links_of
from uql_engine.algorithms.connectivity import _union_find
from uql_engine.algorithms.connectivity._components import lowest_members, strong_components, weak_components
from uql_engine.graph.topology import Topology
from uql_engine.runtime import Job
from uql_engine.runtime.kernel import forced_tier


def random_ends(nodes, edges, seed):
    return np.random.default_rng(seed).integers(0, nodes, (2, edges), np.uint32)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("nodes", [50, 40_000])
def test_a_product_in_two_passes_has_the_same_bits(nodes, weighted, monkeypatch):
    draw = np.random.default_rng(nodes)
    rows = (draw.random(5 * nodes) ** 4 * nodes).astype(np.uint32)
    lists = Topology(nodes, rows, draw.integers(0, nodes, len(rows), np.uint32)).adjacency("out")
    weights, vector = draw.random(len(rows) * weighted), draw.random(nodes)
    direct = _product.Product.of(lists.offsets, lists.targets, weights)(vector)
    monkeypatch.setattr(_product, "CACHED_COLUMNS", 10)
    monkeypatch.setattr(_product, "_RANGE_LOAD", 3_000)
    staged = _product.Product.of(lists.offsets, lists.targets, weights)
    assert len(staged.copied) and np.array_equal(staged(vector), direct)
    entries = weights if weighted else np.ones(len(rows))
    assert np.allclose(direct, sparse.csr_array((entries, lists.targets, lists.offsets), (nodes, nodes)) @ vector)


@pytest.mark.parametrize("edges", [150_000, 330_000, 2_000_000])
@pytest.mark.parametrize("connection", ["weak", "strong"])
def test_components_on_racing_threads_match_scipy(edges, connection):
    nodes = 300_000
    starts, ends = random_ends(nodes, edges, edges)
    matrix = sparse.csr_array((np.ones(edges), (starts, ends)), (nodes, nodes))
    _, firsts, groups = np.unique(csgraph.connected_components(matrix, connection=connection)[1], True, True)
    with Job(threads=6):
        topology = Topology(nodes, starts, ends)
        labels = weak_components(topology) if connection == "weak" else strong_components(topology)
    assert np.array_equal(lowest_members(labels), firsts[groups])
    assert (labels[starts] <= labels[ends]).all()


@pytest.mark.parametrize("repeats", [1, 3])
def test_threads_that_join_one_tree_lose_no_edge(repeats, monkeypatch):
    monkeypatch.setattr(_union_find, "_RANGE_SIZE", 20_000)
    draw, nodes = np.random.default_rng(repeats), np.arange(1, 100_000)
    for _ in range(15):
        parents, order = (nodes * draw.random(len(nodes)) ** 3).astype(int), draw.permutation(repeats * len(nodes))
        ends = (np.tile(side, repeats)[order] for side in (nodes, parents))
        with forced_tier("compiled"), Job(threads=4):
            assert not weak_components(Topology(100_000, *((99_999 - side).astype(np.uint32) for side in ends))).any()


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_sorting_on_threads(threads):
    keys = np.random.default_rng(0).integers(-1000, 1000, 500_001)
    expected = np.sort(keys)
    with Job(threads=threads):
        sort_on_threads(keys)
    assert np.array_equal(keys, expected)


def test_leiden_ends_with_connected_communities_after_one_descent(monkeypatch):
    monkeypatch.setattr(leiden, "_MOST_EDGES_FOR_TWO_DESCENTS", 0)
    for seed in range(20):
        starts, ends = (np.random.default_rng(seed).random((2, 700)) ** 2 * 400).astype(int)
        db = uql.connect()
        db.load_edges(pl.DataFrame({"src": starts, "dst": ends}))
        graph = nx.MultiGraph(zip(map(str, starts), map(str, ends), strict=True))
        groups = db.algo.leiden(seed=seed).groups().values()
        assert all(nx.is_connected(graph.subgraph(group)) for group in groups)
        expected = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
        assert nx.community.modularity(graph, groups) > expected - 0.02


def test_colours_beyond_the_bits_of_a_word():
    starts, ends = np.triu_indices(70, 1)
    links = links_of(Topology(70, starts.astype(np.uint32), ends.astype(np.uint32)).adjacency("both"))
    assert greedy_colors(links, np.arange(70, dtype=np.uint32)).tolist() == list(range(70))


@pytest.mark.parametrize("nodes", [2_000, 25_000])
def test_louvain_moves_single_nodes_again_and_so_beats_the_plain_method(nodes):
    graph = nx.powerlaw_cluster_graph(nodes, 4, 0.3, seed=1)
    db = uql.connect()
    db.load_edges(pl.DataFrame(list(graph.edges), ["src", "dst"], orient="row"))
    random.seed(0)  # igraph draws from it
    plain = igraph.Graph(list(graph.edges)).community_multilevel().modularity
    assert db.algo.louvain().stats["modularity"] > plain + 0.002
