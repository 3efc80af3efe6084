from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.communities import modularity_by_definition, stored, weight_matrix, written
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.algorithms.community._tally import Links, empty_tally
from uql_engine.algorithms.community._winner import commonest
from uql_engine.errors import ArgumentError, DataError, LimitError
from uql_engine.runtime.kernel import forced_tier

directions = st.sampled_from(["both", "in", "out"])
weights = st.sampled_from([None, "w"])
LABELLED = {"node_label_property": "label"}


@st.composite
def samples(draw):
    sample = draw(multigraphs(weights=(0.0, 0.5, 1.0, 3.0), directed=draw(st.booleans())))
    choices = {"label": ("d", "c", "b", "a", None), "voice": (None, 0.0, 0.5, 2.0)}
    nodes = range(sample.node_count)
    properties = {name: [draw(st.sampled_from(values)) for _ in nodes] for name, values in choices.items()}
    return replace(sample, node_properties=properties)


def heard_by_each(sample, weight, direction):
    """For each node, the labelled nodes that it hears, and how loudly, in exact fractions."""
    labels = sample.node_properties["label"]
    return [
        {other: Fraction(row[other]) for other in np.flatnonzero(row) if None not in (labels[node], labels[other])}
        for node, row in enumerate(weight_matrix(sample, weight, direction, self_loops=2))
    ]


def offers(heard, held, voices=None):
    totals = defaultdict(Fraction)
    for other, weight in heard.items():
        for label, share in held[other].items():
            totals[label] += weight * Fraction(share) * (1 if voices is None else voices[other])
    return totals


def heaviest(totals, count):
    return sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:count]


def held_labels(answer):
    pairs = (zip(row[2::2], row[3::2], strict=True) for row in answer.rows.rows())
    return [{label: value for label, value in row if label is not None or value is not None} for row in pairs]


@given(sample=samples(), weight=weights, direction=directions, k=st.sampled_from([1, 2, 6]), rounds=st.integers(1, 4))
def test_fixed_rounds_of_lpa_follow_the_formula(tier, sample, weight, direction, k, rounds):
    voices = [Fraction(1 if voice is None else voice) for voice in sample.node_properties["voice"]]
    held = [{} if label is None else {label: 1} for label in sample.node_properties["label"]]
    for _ in range(rounds):
        tops = [heaviest(offers(heard, held, voices), k) for heard in heard_by_each(sample, weight, direction)]
        held = [
            {label: total / sum(dict(top).values()) for label, total in top if total} or old
            for top, old in zip(tops, held, strict=True)
        ]
    settings = {"weight": weight, "direction": direction, "k": k, "loop_num": rounds}
    answer = run("lpa", sample, node_weight_property="voice", **LABELLED, **settings)
    for ours, expected in zip(held_labels(answer), held, strict=True):
        assert list(ours) == list(expected)
        assert ours == pytest.approx(expected)
    assert answer.stats["label_count"] == len(set().union(*held))
    assert answer.stats["iterations"] == rounds
    assert answer.stats["modularity"] == pytest.approx(modularity_by_definition(sample, answer.rows["label_1"], weight))


@given(sample=samples(), weight=weights, direction=directions, k=st.sampled_from([1, 2]), seed=st.integers(-2, 2))
def test_settled_labels_are_the_heaviest_offered(tier, sample, weight, direction, k, seed):
    answer = run("lpa", sample, weight=weight, direction=direction, k=k, seed=seed, max_iterations=200, **LABELLED)
    if not answer.stats["converged"]:
        assert k > 1 or direction != "both"
        return
    held = held_labels(answer)
    for own, heard in zip(held, heard_by_each(sample, weight, direction), strict=True):
        if totals := offers(heard, held):
            best = [float(total) for _, total in heaviest(totals, k)]
            assert [float(totals[label]) for label in own] == pytest.approx(best, abs=1e-5)
            assert list(own.values()) == pytest.approx(np.divide(best, sum(best)), abs=1e-5)


def test_no_node_sleeps_through_a_change_in_a_long_run():
    sample = replace(random_graph(400, 900), node_properties={"label": list(range(400))})
    for name in ("lpa", "hanp"):
        answer = run(name, sample, weight="w")
        held = held_labels(answer)
        assert answer.stats["converged"] and answer.stats["iterations"] > 3
        for own, heard in zip(held, heard_by_each(sample, "w", "both"), strict=True):
            totals = offers(heard, held)
            assert totals[next(iter(own))] == max(totals.values())


@given(
    sample=samples(),
    weight=weights,
    direction=directions,
    m=st.sampled_from([-1, 0, 2]),
    delta=st.sampled_from([0, 0.25, 1]),
    rounds=st.integers(1, 5),
)
def test_fixed_rounds_of_hanp_follow_the_formula(tier, sample, weight, direction, m, delta, rounds):
    voices = [Fraction(max(degree, 1)) ** m for _, degree in sample.networkx().degree()]
    held = [{} if label is None else {label: 1} for label in sample.node_properties["label"]]
    for _ in range(rounds):
        before = list(held)
        for node, heard in enumerate(heard_by_each(sample, weight, direction)):
            for label, _ in heaviest(offers(heard, before, voices), 1):
                score = max(before[other][label] for other in heard if label in before[other])
                held[node] = {label: score - delta * (label not in before[node])}
    settings = {"weight": weight, "direction": direction, "m": m, "delta": delta, "loop_num": rounds}
    assert held_labels(run("hanp", sample, **LABELLED, **settings)) == held


@given(sample=samples(), weight=weights, direction=directions, rounds=st.sampled_from([None, 3]))
def test_hanp_without_preference_or_attenuation_is_lpa(sample, weight, direction, rounds):
    settings = {"weight": weight, "direction": direction, "loop_num": rounds, "max_iterations": 30}
    assert run("hanp", sample, **settings).rows.rows() == run("lpa", sample, **settings).rows.rows()


def test_a_spent_label_travels_no_further():
    labels = ["source", *"abcdefg"]
    chain = Sample(8, [(0, 0), *((node, node + 1) for node in range(7))], node_properties={"label": labels})
    answer = run("hanp", chain, direction="in", delta=0.2, **LABELLED)
    assert answer.rows["label_1"].to_list().count("source") == 6


@pytest.mark.parametrize("name", ["lpa", "hanp"])
def test_two_neighbours_settle_on_one_label(name):
    stats = run(name, Sample(2, [(0, 1)])).stats
    assert (stats["label_count"], stats["iterations"], stats["converged"]) == (1, 2, True)


def streets(side):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    edges = np.array(grid.edges)
    return Sample(len(grid), edges[np.random.default_rng(0).random(len(edges)) < 0.7].tolist())


def check_labels_are_commonest(graph, labels):
    for node in graph:
        heard = Counter(labels[other] for other in graph[node])
        assert heard[labels[node]] == max(heard.values())


def test_sparse_graphs_start_in_patches_unless_labels_are_given(tier):
    sample = streets(60)
    answer, graph = run("lpa", sample), nx.Graph(sample.edges)
    assert answer.stats["modularity"] > 0.75 > 0.6 > run("lpa", sample, node_label_property="_uuid").stats["modularity"]
    assert answer.rows.rows() == run("hanp", sample).rows.rows()
    check_labels_are_commonest(graph, answer.rows["label_1"].to_list())


@pytest.mark.parametrize(("count", "size"), [(2, 3), (2, 4), (300, 3), (300, 4), (300, 5)])
def test_patches_keep_cliques_apart(count, size):
    graph = nx.ring_of_cliques(count, size) if count > 2 else nx.barbell_graph(size, 0)
    found = [run("lpa", Sample(len(graph), list(graph.edges)), seed=seed).stats["label_count"] for seed in range(9)]
    assert np.median(found) >= 0.9 * count


def test_each_cave_keeps_its_own_label(tier):
    graph = nx.connected_caveman_graph(200, 5)
    labels = run("lpa", Sample(len(graph), list(graph.edges))).rows["label_1"].to_numpy().reshape(200, 5)
    assert (labels == labels[:, :1]).all() and len(set(labels[:, 0])) == 200


def test_counts_start_again_before_they_overflow(tier):
    offsets = np.array([0, 3], np.uint32)
    links = Links(offsets[:-1], offsets[1:], np.array([1, 2, 3], np.uint32), np.empty(0))
    tally = empty_tally(3, links)
    tally.counts[:] = 2**32 - 2
    assert commonest(tally, links, 0, np.array([0, 1, 2, 2], np.uint32), True, np.uint64(0)) == 2


def test_ties_are_drawn_evenly():
    stars = Sample(3000, [(leaf, 3 * star) for star in range(1000) for leaf in (3 * star + 1, 3 * star + 2)])
    sample = replace(stars, node_properties={"label": ["hub", "a", "b"] * 1000})
    assert 400 < run("lpa", sample, direction="in", **LABELLED).rows["label_1"][::3].to_list().count("a") < 600


@pytest.mark.parametrize(("name", "settings"), [("lpa", {}), ("lpa", {"k": 2}), ("hanp", {"m": 1, "delta": 0.1})])
def test_threads_and_tiers_do_not_change_the_result(name, settings):
    large = Sample(30_000, np.random.default_rng(0).integers(0, 30_000, (200_000, 2)))
    one, four = (run(name, large, threads=threads, max_iterations=6, **settings) for threads in (1, 4))
    assert one.rows.equals(four.rows)
    small = random_graph(60, 150)
    compiled = run(name, small, max_iterations=6, **settings).rows
    with forced_tier("interpreted"):
        assert run(name, small, max_iterations=6, **settings).rows.equals(compiled)


def test_the_cap_on_rounds_is_reported():
    assert "max_iterations" in run("lpa", random_graph(50, 100), max_iterations=1).warnings[0]


def test_files_and_writeback(tmp_path):
    sample = Sample(4, [(0, 1), (2, 1), (2, 1), (2, 1)], node_properties={"label": [7, 8, 9, None]})
    answer = run("lpa", sample, k=2, loop_num=1, **LABELLED)
    assert written(answer, tmp_path) == ["0,8,1.0,,", "1,9,0.75,7,0.25", "2,8,1.0,,", "3,,,,"]
    assert stored(answer) == {
        "p_1": ("string", ["8", "9", "8", None]),
        "probability_1": ("double", [1, 0.75, 1, None]),
        "p_2": ("string", [None, "7", None, None]),
        "probability_2": ("double", [None, 0.25, None, None]),
    }
    assert stored(run("hanp", sample, delta=0.5, loop_num=1, **LABELLED)) == {
        "p_1": ("string", ["8", "9", "8", None]),
        "score_1": ("double", [0.5, 0.5, 0.5, None]),
    }


def test_bad_input_is_refused():
    sample = Sample(2, [(0, 1), (0, 1)], node_properties={"voice": [1, -1]})
    with pytest.raises(DataError, match=r'"voice" is negative \(-1\) on node "1"'):
        run("lpa", sample, node_weight_property="voice")
    with pytest.raises(LimitError, match="1000 labels per node"):
        run("lpa", sample, k=10**9)
    with pytest.raises(LimitError, match="labels in all"):
        run("lpa", Sample(500_001, []), k=1000)
    with pytest.raises(ArgumentError, match='"m" is too far from 0'):
        run("hanp", sample, m=5000)


@pytest.mark.parametrize(
    ("graph", "least"),
    [
        (nx.watts_strogatz_graph(3000, 10, 0.02, seed=1), 0.85),
        (nx.triangular_lattice_graph(50, 80), 0.75),
        (nx.grid_graph([14, 14, 14]), 0.6),
    ],
    ids=["ring", "triangles", "cubes"],
)
def test_borders_that_stall_in_ties_move_on_without_flooding(tier, graph, least):
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges)
    sample = Sample(len(graph), np.random.default_rng(7).permutation(len(graph))[edges].tolist())
    answer, shuffled = run("lpa", sample), nx.Graph(sample.edges)
    labels = answer.rows["label_1"].to_list()
    groups = [set(np.flatnonzero(np.equal(labels, label))) for label in set(labels)]
    assert nx.community.modularity(shuffled, groups) > least
    assert run("lpa", sample, node_label_property="_uuid").stats["modularity"] < least - 0.1
    assert max(map(len, groups)) < 0.1 * len(graph)
    assert answer.stats["converged"]
    check_labels_are_commonest(shuffled, labels)
    assert answer.rows.rows() == run("hanp", sample).rows.rows() == run("lpa", sample, threads=1).rows.rows()


def test_a_run_that_converged_gives_the_same_labels_with_more_rounds():
    sample = Sample(1000, list(nx.watts_strogatz_graph(1000, 10, 0.02, seed=1).edges))
    whole = run("lpa", sample)
    for most in range(1, whole.stats["iterations"] + 1):
        answer = run("lpa", sample, max_iterations=most)
        assert answer.stats["converged"] == (most == whole.stats["iterations"])
    assert answer.rows.equals(whole.rows)
