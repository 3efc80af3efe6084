import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance

from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.catalog.writeback import write_files
from uql_engine.errors import ArgumentError, DataError
from uql_engine.formats.writing import OutputFolder, TextOptions

top_limits = st.sampled_from([-1, 0, 1, 3])
VECTOR_TYPES = ["cosine", "pearson", "euclideanDistance", "euclidean"]


def triples(answer):
    return [(first - 1, second - 1, value) for first, _, second, _, value in answer.rows.iter_rows()]


def check_both_modes(sample, value_of, top_limit, **params):
    nodes = list(range(sample.node_count))[::-1]
    paired = triples(run("similarity", sample, ids=nodes, ids2=nodes[::2], **params))
    assert paired == [(u, v, pytest.approx(value_of(u, v))) for u in nodes for v in nodes[::2] if u != v]
    sign, floor = (-1, -math.inf) if params["type"] == "euclideanDistance" else (1, 0)
    expected = []
    for u in sorted(nodes):
        values = [(u, v, value_of(u, v)) for v in sorted(nodes) if v != u and value_of(u, v) is not None]
        ranked = sorted((row for row in values if round(row[2], 10) > floor), key=lambda row: -sign * round(row[2], 10))
        expected += [(u, v, pytest.approx(value)) for u, v, value in ranked[: None if top_limit < 0 else top_limit]]
    assert triples(run("similarity", sample, top_limit=top_limit, **params)) == expected


@pytest.mark.parametrize(("exclude_pair", "self_loops"), [(1, 1), (0, 0), (0, 1)])
@given(
    sample=multigraphs(weights=(0.0, 0.5, 1.0, 3.0)) | multigraphs(directed=False),
    kind=st.sampled_from(["jaccard", "overlap"]),
    weight=st.sampled_from([None, "w"]),
    top_limit=top_limits,
)
def test_neighborhoods_match_set_arithmetic(tier, sample, kind, weight, exclude_pair, self_loops, top_limit):
    def neighbors(node, pair):
        found = Counter()
        for ends, strength in zip(sample.edges, sample.edge_properties["w"], strict=True):
            other = sum(ends) - node
            if node in ends and (other != node or self_loops) and not (exclude_pair and other in pair):
                found[other] = found[other] + strength if weight else 1
        return found

    def value_of(u, v):
        a, b = neighbors(u, (u, v)), neighbors(v, (u, v))
        whole = (a | b).total() if kind == "jaccard" else min(a.total(), b.total())
        return (a & b).total() / whole if whole else 0

    params = {"type": kind, "weight": weight, "exclude_pair": exclude_pair, "self_loops": self_loops}
    check_both_modes(sample, value_of, top_limit, **params)


def vector_value(kind, a, b):
    if None in a or None in b:
        return None
    if kind == "cosine":
        return 1 - distance.cosine(a, b) if any(a) and any(b) else None
    if kind == "pearson":
        return np.corrcoef(a, b)[0, 1] if len(set(a)) > 1 and len(set(b)) > 1 else None
    return math.dist(a, b) if kind == "euclideanDistance" else 1 / (1 + math.dist(a, b))


@pytest.mark.parametrize("kind", VECTOR_TYPES)
@given(
    vectors=st.lists(st.tuples(*[st.sampled_from([0.0, 1.0, 2.0, -1.0, 3.0, 0.5, None])] * 3), max_size=8),
    top_limit=top_limits,
)
def test_vectors_match_scipy(tier, kind, vectors, top_limit):
    properties = {name: [vector[place] for vector in vectors] for place, name in enumerate("xyz")}
    sample = Sample(len(vectors), [], node_properties=properties)
    params = {"type": kind, "node_schema_property": list("xyz")}
    check_both_modes(sample, lambda u, v: vector_value(kind, vectors[u], vectors[v]), top_limit, **params)


@pytest.mark.parametrize("kind", VECTOR_TYPES)
@pytest.mark.parametrize("most", [7, 300])
def test_the_tree_finds_what_a_full_scan_does_ties_included(kind, most):
    points = np.random.default_rng(0).integers(-4, 5, (3001, 3)).astype(float)
    sample = Sample(len(points), [], node_properties={"v": points.tolist()})
    params = {"type": kind, "node_schema_property": "v", "top_limit": most}
    searched = run("similarity", sample, **params).rows
    assert searched.filter(searched["node1"] <= 150).equals(
        run("similarity", sample, ids=list(range(150)), **params).rows
    )
    assert searched.equals(run("similarity", sample, threads=1, **params).rows)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_vectors_neither_overflow_nor_vanish(scale):
    sample = Sample(2, [], node_properties={"v": [[3 * scale, 0.0], [3 * scale, 4 * scale]]})
    for kind, value in (("cosine", 0.6), ("euclideanDistance", 4 * scale)):
        rows = run("similarity", sample, type=kind, node_schema_property="v").rows
        assert rows["similarity"].to_list() == pytest.approx([value] * 2, abs=0)


def test_a_tiny_vector_beside_an_ordinary_one_keeps_its_angle():
    sample = Sample(2, [], node_properties={"v": [[1.0, 0.0], [3e-200, 4e-200]]})
    assert run("similarity", sample, node_schema_property="v").rows["similarity"].to_list() == [0.6, 0.6]


def test_a_null_list_and_a_constant_vector_have_no_correlation():
    sample = Sample(4, [], node_properties={"v": [[1.0, 2.0, 4.0], None, [0.1] * 3, [1.0, None, 2.0]]})
    rows = run("similarity", sample, type="pearson", node_schema_property="v", ids=0, ids2=[1, 2, 3]).rows
    assert rows["similarity"].to_list() == [None] * 3


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({}, ArgumentError, 'needs "node_schema_property"'),
        ({"node_schema_property": "x"}, ArgumentError, "two or more"),
        ({"node_schema_property": []}, ArgumentError, "at least one"),
        ({"node_schema_property": ["x", "name"]}, ArgumentError, "not numeric"),
        ({"node_schema_property": ["x", "ragged"]}, ArgumentError, "cannot be combined"),
        ({"node_schema_property": "words"}, ArgumentError, "not a list of numbers"),
        ({"node_schema_property": "ragged"}, DataError, 'differ in length: 2 on node "0", 1 on node "1"'),
        ({"node_schema_property": "endless"}, DataError, 'inf on node "1"'),
        ({"type": "jaccard", "ids2": 1, "top_limit": 1}, ArgumentError, "top_limit"),
        ({"type": "jaccard", "weight": "w"}, DataError, r"negative sum \(-1\)"),
    ],
)
def test_bad_input_is_named(params, error, message):
    properties = {"x": [1, 2], "name": ["a", "b"], "words": [["a"], ["b"]], "ragged": [[1, 2], [3]]}
    sample = Sample(2, [(0, 1), (1, 0)], {"w": [1, -2]}, properties | {"endless": [[1.0], [math.inf]]})
    with pytest.raises(error, match=message):
        run("similarity", sample, **params)


def test_a_limit_stops_a_selection_of_billions():
    star = Sample(100_000, [(0, leaf) for leaf in range(1, 100_000)])
    assert triples(run("similarity", star, type="jaccard", limit=2)) == [(1, 2, 1.0), (1, 3, 1.0)]


def test_top_jaccard_over_several_batches_matches_networkx_with_any_threads():
    sample = random_graph(5_000, 80_000)
    one, three = (run("similarity", sample, threads=n, type="jaccard", top_limit=2, exclude_pair=0) for n in (1, 3))
    assert one.rows.equals(three.rows)
    values = nx.jaccard_coefficient(simple_graph(sample), [(4_999, other) for other in range(4_999)])
    assert triples(one)[-2:] == sorted(values, key=lambda row: -row[2])[:2]


def simple_graph(sample):
    graph = nx.Graph(sample.networkx())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


LINK_ORACLES = {
    "Adamic_Adar": lambda graph, u, v: next(nx.adamic_adar_index(graph, [(u, v)]))[2] * math.log(10),
    "Common_Neighbors": lambda graph, u, v: len(nx.common_neighbors(graph, u, v)),
    "Preferential_Attachment": lambda graph, u, v: next(nx.preferential_attachment(graph, [(u, v)]))[2],
    "Resource_Allocation": lambda graph, u, v: next(nx.resource_allocation_index(graph, [(u, v)]))[2],
    "Total_Neighbors": lambda graph, u, v: len({*graph[u], *graph[v]}),
}


@pytest.mark.parametrize("kind", LINK_ORACLES)
@given(sample=multigraphs() | multigraphs(directed=False), natural_log=st.booleans())
def test_link_prediction_matches_networkx(tier, kind, sample, natural_log):
    graph, nodes = simple_graph(sample), list(range(sample.node_count))
    seconds, scale = nodes[::-2], math.log(10) if natural_log and kind == "Adamic_Adar" else 1
    answer = run("topological_link_prediction", sample, ids=nodes, ids2=seconds, type=kind, natural_log=natural_log)
    expected = [
        (u, v, pytest.approx(LINK_ORACLES[kind](graph, u, v) / scale)) for u in nodes for v in seconds if u != v
    ]
    assert triples(answer) == expected


def test_the_file_holds_ids_and_the_value(tmp_path):
    answer = run("similarity", Sample(3, [(0, 1), (1, 2)]), type="overlap")
    write_files(answer.run, {"filename": "pairs.csv"}, OutputFolder(tmp_path), TextOptions())
    assert (tmp_path / "pairs.csv").read_text() == "0,2,1.0\n2,0,1.0\n"
