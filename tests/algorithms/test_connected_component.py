import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.structure import any_multigraphs, file_lines
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.algorithms.connectivity import _trimming
from uql_engine.algorithms.connectivity._components import strong_components
from uql_engine.errors import DataError
from uql_engine.graph.topology import Topology


def lowest_uuids(components):
    return {node: min(component) + 1 for component in components for node in component}


def oracle_components(sample, cc_type):
    find = nx.weakly_connected_components if cc_type == 1 else nx.strongly_connected_components
    return list(find(sample.networkx().to_directed()))


@given(sample=any_multigraphs(max_nodes=12), cc_type=st.sampled_from([1, 2]))
def test_components_match_networkx(tier, sample, cc_type):
    components = oracle_components(sample, cc_type)
    answer = run("connected_component", sample, cc_type=cc_type)
    assert answer.by_node("community_id") == lowest_uuids(components)
    assert answer.stats == {
        "community_count": len(components),
        "largest_community_size": max(map(len, components), default=0),
    }
    sizes = run("connected_component", sample, cc_type=cc_type, mode=2).rows.rows()
    assert sizes == sorted((min(component) + 1, len(component)) for component in components)


@pytest.mark.parametrize("edge_count", [3_000, 4_500, 15_000])
@pytest.mark.parametrize("cc_type", [1, 2])
def test_graphs_with_a_giant_component(tier, edge_count, cc_type):
    sample = random_graph(3_000, edge_count)
    answer = run("connected_component", sample, cc_type=cc_type)
    assert answer.by_node("community_id") == lowest_uuids(oracle_components(sample, cc_type))


@pytest.mark.parametrize("edge_count", [0, 200, 320, 900])
def test_strong_components_are_numbered_in_topological_order(edge_count):
    starts, ends = np.random.default_rng(edge_count).integers(0, 200, (2, edge_count), np.uint32)
    labels = strong_components(Topology(200, starts, ends))
    assert (labels[starts] <= labels[ends]).all()
    assert set(labels) == set(range(labels.max() + 1))


@given(sample=multigraphs(min_nodes=1, max_nodes=30, max_edges=45))
def test_numbers_after_trimming_and_peeling_are_in_order_and_without_gaps(tier, sample):
    starts, ends = np.array(sample.edges, np.uint32).reshape(-1, 2).T.copy()
    labels = strong_components(Topology(sample.node_count, starts, ends))
    groups = [set(np.flatnonzero(labels == label)) for label in range(labels.max() + 1)]
    assert sorted(map(sorted, groups)) == sorted(map(sorted, oracle_components(sample, 2)))
    assert (labels[starts] <= labels[ends]).all()


def test_trimming_that_runs_out_of_rounds(monkeypatch):
    monkeypatch.setattr(_trimming, "_MOST_KEPT", 1)
    starts = np.append(np.arange(400), 210).astype(np.uint32)
    ends = np.append(np.arange(1, 401), 190).astype(np.uint32)
    labels = strong_components(Topology(401, starts, ends))
    assert labels.tolist() == [*range(190), *[190] * 21, *range(191, 381)]


def test_a_chain_of_a_million_nodes_needs_no_recursion():
    nodes = np.arange(1_000_000)
    chain = Sample(len(nodes), np.column_stack((nodes[:-1], nodes[1:])))
    ring = Sample(len(nodes), np.column_stack((nodes, np.roll(nodes, -1))))
    assert run("connected_component", chain, cc_type=2, limit=0).stats["community_count"] == len(nodes)
    assert run("connected_component", ring, cc_type=2, limit=0).stats["community_count"] == 1


@given(sample=multigraphs(), cc_type=st.sampled_from([1, 2]), weight=st.sampled_from([None, "w"]))
def test_modularity_matches_networkx(sample, cc_type, weight):
    undirected = Sample(sample.node_count, sample.edges, sample.edge_properties, directed=False).networkx()
    expected = sample.edges and nx.community.modularity(undirected, oracle_components(sample, cc_type), weight)
    answer = run("connected_component", sample, cc_type=cc_type, calc_modularity=True, weight=weight)
    assert answer.stats["modularity"] == pytest.approx(expected or 0)


def test_weights_change_no_component_but_are_checked():
    sample = Sample(4, [(0, 1), (2, 3)], {"gaps": [1.0, None], "signed": [1.0, -1.0]})
    assert run("connected_component", sample, weight="gaps").stats["community_count"] == 2
    with pytest.raises(DataError, match="negative"):
        run("connected_component", sample, weight="signed")


def test_files(tmp_path):
    answer = run("connected_component", Sample(3, [(2, 0)]))
    assert file_lines(answer, tmp_path, "filename_community_id") == ["0,1", "1,2", "2,1"]
    assert file_lines(answer, tmp_path, "filename_ids") == ["1,0,2", "2,1"]
    assert file_lines(answer, tmp_path, "filename_num") == ["1,2", "2,1"]
