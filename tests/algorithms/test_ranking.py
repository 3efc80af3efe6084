"""The centralities that come from power iteration."""

import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import linalg

from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.catalog.writeback import property_values
from uql_engine.errors import ArgumentError, DataError

directions = st.sampled_from(["in", "out", "both"])
weights = st.sampled_from([None, "w"])
graphs = multigraphs(weights=(0.0, 0.5, 1.0, 3.0)) | multigraphs(directed=False)
TRIANGLE = [(0, 1), (1, 2), (2, 0)]


def matrix_of(sample, direction="out", weight=None, loops=1):
    """Entry (u, v) is the total weight of the arcs from u to v."""
    ends = np.array(sample.edges, int).reshape(-1, 2).T
    values = np.array(sample.edge_properties[weight], float) if weight else np.ones(ends.shape[1])
    matrix = sparse.csr_array((values, ends), shape=(sample.node_count,) * 2)
    own = sparse.diags_array(matrix.diagonal())
    matrix = matrix - own
    if direction == "both" or not sample.directed:
        return matrix + matrix.T + loops * own
    return (matrix.T if direction == "in" else matrix) + loops * own


def passing(matrix, extra=0.0):
    """The matrix that hands each node's score to its out-neighbours."""
    totals = matrix.sum(axis=1) + extra
    return (sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ matrix).T


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def column(answer, name="rank"):
    return answer.rows.sort("_uuid")[name].to_numpy()


@given(sample=graphs, weight=weights, personal=st.booleans())
def test_page_rank_matches_networkx(tier, sample, weight, personal):
    sources = [0, sample.node_count - 1] if personal and sample.node_count else None
    answer = run("page_rank", sample, weight=weight, source_ids=sources, tolerance=1e-12)
    expected = nx.pagerank(sample.networkx(), 0.85, sources and dict.fromkeys(sources, 1), 1000, 1e-14, weight=weight)
    assert answer.by_node("rank") == pytest.approx(expected, abs=1e-10)
    assert answer.stats["converged"]


@given(sample=graphs, direction=directions, weaken=st.sampled_from([1, 2]), normalized=st.booleans())
def test_text_rank_and_article_rank_solve_their_equation(tier, sample, direction, weaken, normalized):
    matrix, count = matrix_of(sample, direction, "w"), sample.node_count
    flow = passing(matrix, (weaken - 1) * matrix.sum() / max(count, 1)).toarray()
    expected = np.linalg.solve(np.eye(count) - 0.8 * flow, np.full(count, 0.2))
    answer = run("text_rank", sample, weight="w", direction=direction, weaken=weaken, normalized=normalized)
    assert column(answer) == pytest.approx(expected / expected.sum() if normalized else expected, rel=1e-5)


@given(sample=multigraphs(min_nodes=1), rounds=st.integers(1, 4))
def test_classic_page_rank_runs_exactly_its_rounds(sample, rounds):
    expected = np.full(sample.node_count, 2.0)
    for _ in range(rounds):
        expected = 0.15 + 0.85 * passing(matrix_of(sample)) @ expected
    answer = run("page_rank", sample, init_value=2, loop_num=rounds)
    assert column(answer) == pytest.approx(expected)
    assert (answer.stats["iterations"], answer.warnings) == (rounds, [])


def test_rank_of_a_sink_is_shared_evenly():
    assert column(run("page_rank", Sample(2, [(0, 1)]))) == pytest.approx([0.351, 0.649], abs=1e-3)


@pytest.mark.parametrize("max_iterations", [50, 1000])
def test_isolated_nodes_do_not_hide_a_chain(max_iterations):
    ranks = column(run("page_rank", Sample(2_000_000, [(0, 1), (1, 2)]), max_iterations=max_iterations, limit=4))
    assert ranks / ranks[3] == pytest.approx([1, 1.85, 2.5725, 1])


def test_a_run_that_is_cut_short_says_so_and_gives_plain_rounds():
    sample = random_graph(10_000, 50_000)
    flow, expected = passing(matrix_of(sample)), np.full(10_000, 1e-4)
    for _ in range(9):
        expected = 0.85 * flow @ expected
        expected += (1 - expected.sum()) / 10_000
    answer = run("page_rank", sample, max_iterations=9)
    assert column(answer) == pytest.approx(expected, rel=1e-9)
    assert answer.stats == {"iterations": 9, "converged": False}
    assert "max_iterations" in answer.warnings[0]


def test_max_change_stops_text_rank_early():
    sample = random_graph(20, 60)
    early, full = (run("text_rank", sample, weight="w", max_change=change).stats for change in (0.01, 0))
    assert early["converged"]
    assert early["iterations"] < full["iterations"]


@pytest.mark.parametrize("edge_count", [33_000, 150_000], ids=["by components", "extrapolated"])
@pytest.mark.parametrize(
    "params", [{}, {"direction": "in", "weight": "w"}, {"source_ids": [0, 1], "normalized": False}]
)
def test_shortcuts_reach_the_same_ranks(edge_count, params):
    sample = random_graph(30_000, edge_count)
    sample.edges[:4] = [(0, 0), (0, 1), (1, 2), (2, 0)]
    plain = run("page_rank", sample, tolerance=0, max_iterations=200, **params)
    answer = run("page_rank", sample, **params)
    assert np.abs(column(answer) - column(plain)).sum() < 1e-7 * column(plain).sum()
    assert answer.stats["converged"]
    assert column(answer).min() >= 0


@pytest.mark.parametrize("direction", ["out", "in"])
@pytest.mark.parametrize("back_edges", [0, 200])
def test_a_dense_graph_with_few_cycles_is_solved_in_order(direction, back_edges):
    pairs = np.sort(np.random.default_rng(1).integers(0, 6000, (60_000, 2)))
    short = pairs[np.diff(pairs).ravel().argsort()[:back_edges]]
    sample = Sample(6000, np.random.default_rng(2).permutation(6000)[np.vstack((pairs, short[:, ::-1]))].tolist())
    graph = sample.networkx() if direction == "out" else sample.networkx().reverse()
    answer = run("page_rank", sample, direction=direction)
    assert answer.by_node("rank") == pytest.approx(nx.pagerank(graph, tol=1e-15, max_iter=1000), rel=1e-5)
    assert answer.run.view.topology.memo.get(("component schedule", direction)) is not None


def test_extrapolation_saves_rounds_and_keeps_ties_exact():
    half = random_graph(10_000, 20_000).edges
    twins = Sample(20_000, half + [(start + 10_000, end + 10_000) for start, end in half])
    answer, plain = (run("page_rank", twins, direction="both", max_iterations=most) for most in (1000, 99))
    assert answer.stats["iterations"] < 0.7 * plain.stats["iterations"]
    assert (column(answer)[:10_000] == column(answer)[10_000:]).all()


def test_page_rank_on_a_small_graph_does_not_load_numba():
    script = (
        "import sys; from tests.algorithms.support import random_graph, run;"
        "run('page_rank', random_graph(139, 2649)); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


@given(sample=graphs, direction=directions, weight=weights)
def test_eigenvector_rounds_match_a_matrix_power(tier, sample, direction, weight):
    matrix = matrix_of(sample, direction, weight).toarray() + np.eye(sample.node_count)
    answer = run("eigenvector_centrality", sample, direction=direction, weight=weight, max_loop_num=12)
    expected = np.linalg.matrix_power(matrix, answer.stats["iterations"]).sum(axis=1)
    assert column(answer) == pytest.approx(unit(expected))


def test_eigenvector_converges_on_a_bipartite_graph():
    sample = Sample(5, [(0, 1), (0, 2), (0, 3), (3, 4)])
    expected = nx.eigenvector_centrality_numpy(nx.Graph(sample.edges))
    assert run("eigenvector_centrality", sample).by_node("rank") == pytest.approx(expected, abs=1e-6)


@given(sample=graphs, direction=directions, weight=weights, alpha=st.sampled_from([0.03, 0.11, 0.7]))
def test_katz_solves_its_equation_or_names_the_bound(tier, sample, direction, weight, alpha):
    matrix = matrix_of(sample, direction, weight).toarray()
    reach = alpha * np.abs(np.linalg.eigvals(matrix)).max(initial=0)
    params = {"alpha": alpha, "beta": 2, "direction": direction, "weight": weight, "max_iterations": 10_000}
    if reach > 1:
        with pytest.raises(ArgumentError, match="alpha") as failure:
            run("katz_centrality", sample, **params)
        assert float(str(failure.value).split()[-1][:-1]) == pytest.approx(alpha / reach, rel=0.01)
        return
    expected = np.linalg.solve(np.eye(len(matrix)) - alpha * matrix, np.full(len(matrix), 2.0))
    assert column(run("katz_centrality", sample, normalized=False, **params)) == pytest.approx(expected, rel=1e-4)
    assert column(run("katz_centrality", sample, **params)) == pytest.approx(unit(expected), rel=1e-4)


@pytest.mark.parametrize("params", [{}, {"tolerance": 0.1}, {"max_iterations": 2}])
def test_katz_diverges_at_the_bound_itself(params):
    with pytest.raises(ArgumentError, match=r"below about 0\.5"):
        run("katz_centrality", Sample(3, TRIANGLE), alpha=0.5, **params)


def test_katz_has_a_limit_without_cycles_however_large_the_scores():
    chain = Sample(20, [(node, node + 1) for node in range(19)])
    answer = run("katz_centrality", chain, alpha=10, direction="in", normalized=False)
    assert column(answer) == pytest.approx(np.cumsum(10.0 ** np.arange(20)))
    with pytest.raises(DataError, match="overflow"):
        run("katz_centrality", chain, alpha=1e100, direction="in")


@given(sample=graphs, weight=weights, loops=st.sampled_from([0, 1]))
def test_hits_rounds_match_dense_products(tier, sample, weight, loops):
    matrix = matrix_of(sample, "out", weight, loops).toarray()
    answer = run("hits_centrality", sample, weight=weight, self_loops=loops, max_loop_num=10)
    hubs = np.ones(sample.node_count)
    for _ in range(answer.stats["iterations"]):
        authorities = unit(matrix.T @ hubs)
        hubs = unit(matrix @ authorities)
    assert column(answer, "authority") == pytest.approx(authorities)
    assert column(answer, "hub") == pytest.approx(hubs)


def test_hits_matches_networkx_and_writes_either_column():
    sample = random_graph(30, 120)
    hubs, authorities = nx.hits(sample.networkx())
    answer = run("hits_centrality", sample, self_loops=1, norm="l1")
    assert answer.by_node("authority") == pytest.approx(authorities, abs=1e-7)
    (written,) = property_values(answer.run, {"hub": "h"})
    assert written.values.to_list() == pytest.approx(list(hubs.values()), abs=1e-7)


def test_shortcuts_on_a_large_graph_match_scipy():
    sample = random_graph(12_000, 40_000)
    both = matrix_of(sample, "both")
    (value,), vector = linalg.eigsh(both, 1, which="LA")
    assert column(run("eigenvector_centrality", sample)) == pytest.approx(np.abs(vector[:, 0]), abs=1e-8)
    hubs = linalg.svds(matrix_of(sample, loops=0), 1, rng=0)[0][:, 0]
    assert column(run("hits_centrality", sample), "hub") == pytest.approx(np.abs(hubs), abs=1e-8)
    scores = column(run("katz_centrality", sample, alpha=0.9 / float(value), normalized=False))
    assert scores == pytest.approx(1 + 0.9 / value * (both @ scores), rel=1e-6)
    with pytest.raises(ArgumentError, match=f"{1 / value:.4g}"):
        run("katz_centrality", sample, alpha=1.01 / float(value))


def test_lanczos_shares_the_score_between_equal_components():
    triangles = Sample(30_000, [(first + a, first + b) for first in range(0, 30_000, 3) for a, b in TRIANGLE])
    assert column(run("eigenvector_centrality", triangles)) == pytest.approx(np.full(30_000, 30_000**-0.5))
    assert not column(run("hits_centrality", Sample(60_000, [])), "hub").any()


@given(sample=graphs, weight=weights, seeded=st.booleans(), normalized=st.booleans())
def test_sybil_rank_matches_a_matrix_power(tier, sample, weight, seeded, normalized):
    matrix, count = matrix_of(sample, "both", weight, loops=2), sample.node_count
    degrees, seeds = matrix.sum(axis=1), [0] if seeded and count else None
    start = 6 * np.eye(count)[0] if seeds else np.full(count, 6 / max(count, 1))
    rounds = max(1, int(np.ceil(np.log2(max(count, 1)))))
    expected = np.linalg.matrix_power(passing(matrix).toarray() + np.diag(degrees == 0), rounds) @ start
    answer = run("sybil_rank", sample, total_trust=6, trust_seeds=seeds, weight=weight, normalized=normalized)
    assert column(answer) == pytest.approx(expected / np.where(degrees > 0, degrees, 1) if normalized else expected)
    assert answer.rows["rank"].is_sorted()
    assert answer.stats == {"iterations": rounds}


SCALE_FREE = [
    ("page_rank", {}),
    ("eigenvector_centrality", {}),
    ("hits_centrality", {}),
    ("sybil_rank", {"total_trust": 1}),
]


@pytest.mark.parametrize(("name", "params"), SCALE_FREE)
@pytest.mark.parametrize("scale", [1e-310, 1e-12, 1e307])
def test_the_unit_of_the_weights_does_not_matter(name, params, scale):
    sample = random_graph(10, 60)
    scaled = Sample(10, sample.edges, {"w": [weight * scale for weight in sample.edge_properties["w"]]})
    expected, found = (run(name, graph, weight="w", **params).rows[:, 2].to_list() for graph in (sample, scaled))
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("name", "params"), [*SCALE_FREE, ("katz_centrality", {"alpha": 0.05})])
def test_threads_do_not_change_scores(name, params):
    sample = random_graph(70_000, 220_000)
    assert run(name, sample, threads=1, **params).rows.equals(run(name, sample, threads=3, **params).rows)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("page_rank", {"source_ids": []}, "at least one node"),
        ("page_rank", {"damping": 1}, "damping"),
        ("text_rank", {}, "weight"),
        ("sybil_rank", {"total_trust": 1, "trust_seeds": []}, "at least one node"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(ArgumentError, match=message):
        run(name, Sample(3, TRIANGLE), **params)
