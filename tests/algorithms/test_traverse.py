from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.sparse import csgraph

from tests.algorithms.distance_support import any_graphs, chain, directions, file_lines, followed
from tests.algorithms.support import Sample, random_graph, run


def tree_rows(sample, **params):
    rows = run("traverse", sample, ids=0, **params).rows.select("_id", "parent_id", "depth").rows()
    return [tuple(map(int, row)) for row in rows]


def check_both_searches(sample, direction):
    oracle = followed(sample, direction).to_directed()
    depths = nx.single_source_shortest_path_length(oracle, 0)
    assert tree_rows(sample, direction=direction) == [
        (node, min((up for up in oracle.pred[node] if depths.get(up) == depth - 1), default=0), depth)
        for depth, node in sorted((depth, node) for node, depth in depths.items())
    ]
    rows = {0: (0, 0, 0)}
    for parent, node in nx.dfs_edges(oracle, 0, sort_neighbors=sorted):
        rows[node] = (node, parent, rows[parent][2] + 1)
    assert tree_rows(sample, direction=direction, traverse_type="dfs") == list(rows.values())


@given(sample=any_graphs(min_nodes=1), direction=directions)
def test_trees_match_networkx(tier, sample, direction):
    check_both_searches(sample, direction)


@pytest.mark.parametrize("direction", ["out", "both"])
def test_a_search_that_changes_direction(direction):
    check_both_searches(random_graph(3000, 12_000), direction)


def test_a_search_that_reaches_few_blocks_of_nodes(tier):
    check_both_searches(Sample(3000, [(0, 2999), (0, 767), (2999, 1024), (767, 1024), (1024, 2815), (5, 600)]), "out")


def test_an_edge_back_from_256_levels_down_makes_no_parent():
    order = [0, *range(299, 0, -1)]
    check_both_searches(Sample(300, [*pairwise(order), (order[260], order[5])]), "out")


@pytest.mark.parametrize("kind", ["bfs", "dfs"])
def test_a_very_long_chain(kind):
    answer = run("traverse", chain(600_000), ids=0, traverse_type=kind, order="desc", limit=1)
    assert answer.by_node("depth") == {599_999: 599_999}


def test_statistics_and_file(tmp_path):
    answer = run("traverse", chain(3), uuids=2, direction="in")
    assert answer.stats == {"root": 2, "root_id": "1", "visited": 2}
    assert file_lines(answer, tmp_path) == ["1,1", "0,1"]


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("edge_count", [130_000, 700_000])
def test_a_large_tree_in_several_slices_matches_scipy(threads, edge_count):
    sample = random_graph(110_000, edge_count)
    sample.edges[:50] = [(0, node) for node in range(50)]
    starts, ends = np.array(sample.edges).T
    starts, ends = np.append(starts, ends), np.append(ends, starts)
    hops = csgraph.dijkstra(sparse.csr_array((np.ones(len(ends)), (starts, ends))), indices=0, unweighted=True)
    parents, down = np.full(len(hops), len(hops)), hops[ends] == hops[starts] + 1
    np.minimum.at(parents, np.append(ends[down], 0), np.append(starts[down], 0))
    order = hops.argsort(kind="stable")[: np.isfinite(hops).sum()]
    assert tree_rows(sample, threads=threads) == list(zip(order, parents[order], hops[order], strict=True))
