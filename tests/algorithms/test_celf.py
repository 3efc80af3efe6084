from itertools import compress, product
from math import prod
from unittest.mock import patch

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.communities import written
from tests.algorithms.support import Sample, multigraphs, random_graph, run
from uql_engine.errors import LimitError
from uql_engine.runtime.kernel import forced_tier


def celf(sample, count, chance, **settings):
    answer = run("celf", sample, seedSetSize=count, propagationProbability=chance, **settings)
    return list(answer.by_node("spread").items())


def greedy_cover(sample, count):
    oracle = sample.networkx()
    reach = {node: nx.descendants(oracle, node) | {node} for node in oracle}
    covered, chosen = set(), []
    for _ in range(min(count, sample.node_count)):
        best = max(reach, key=lambda node: len(reach[node] - covered))
        chosen.append((best, len(reach[best] - covered)))
        covered |= reach.pop(best)
    return chosen


def exact_spread(sample, nodes, chance):
    total = 0.0
    for live in product([False, True], repeat=len(sample.edges)):
        world = Sample(sample.node_count, list(compress(sample.edges, live)), directed=sample.directed).networkx()
        reached = set(nodes).union(*(nx.descendants(world, node) for node in nodes))
        total += len(reached) * prod(chance if is_live else 1 - chance for is_live in live)
    return total


@given(sample=multigraphs() | multigraphs(directed=False), count=st.integers(1, 11))
def test_certain_spread_is_a_greedy_cover(tier, sample, count):
    assert celf(sample, count, 1) == greedy_cover(sample, count)


@pytest.mark.parametrize("edge_count", [900, 1700, 2200])
def test_lazy_checks_and_hubs_do_not_change_the_choice(edge_count):
    sample = random_graph(1300, edge_count)
    assert celf(sample, 8, 1) == greedy_cover(sample, 8)


@pytest.mark.parametrize("directed", [True, False])
def test_each_choice_is_the_best_by_exact_spread(directed):
    sample = Sample(6, [(0, 1), (0, 1), (1, 2), (2, 0), (2, 2), (3, 2), (3, 4), (4, 5)], directed=directed)
    chosen, spread = [], 0.0
    for node, gain in celf(sample, 3, 0.4, monteCarloSimulations=40_000):
        spreads = [exact_spread(sample, [*chosen, other], 0.4) for other in range(6)]
        assert gain == pytest.approx(spreads[node] - spread, abs=0.04)
        assert spreads[node] > max(spreads) - 0.04
        chosen, spread = [*chosen, node], spreads[node]


def test_a_large_cycle_is_not_searched_from_every_node():
    count = 200_000
    assert celf(Sample(count, [(node, (node + 1) % count) for node in range(count)]), 2, 1) == [(0, count), (1, 0)]


def test_a_long_chain_is_not_searched_from_every_node():
    count = 100_000
    assert celf(Sample(count, [(node, node + 1) for node in range(count - 1)]), 2, 1) == [(0, count), (1, 0)]


@given(sample=multigraphs() | multigraphs(directed=False), chance=st.sampled_from([0.5, 1]))
def test_bit_sets_choose_what_searches_do(tier, sample, chance):
    searched = celf(sample, 4, chance, monteCarloSimulations=3)
    with patch("uql_engine.algorithms.centrality.celf._SETUP_VISITS", -(10**9)):
        assert celf(sample, 4, chance, monteCarloSimulations=3) == searched


def test_bit_sets_count_over_several_passes():
    sample = random_graph(700, 1000)
    with patch("uql_engine.algorithms.centrality.celf._SETUP_VISITS", -(10**9)):
        assert celf(sample, 8, 1) == greedy_cover(sample, 8)


def test_only_the_seed_changes_the_result():
    sample = random_graph(1000, 5000)
    chosen = celf(sample, 5, 0.3, threads=1)
    assert chosen == celf(sample, 5, 0.3, threads=4) != celf(sample, 5, 0.3, seed=1)
    assert [gain for _, gain in chosen] == sorted((gain for _, gain in chosen), reverse=True)
    small = random_graph(40, 150)
    compiled = celf(small, 3, 0.4, monteCarloSimulations=10)
    with forced_tier("interpreted"):
        assert celf(small, 3, 0.4, monteCarloSimulations=10) == compiled


def test_file_rows_come_in_order_of_choice(tmp_path):
    answer = run("celf", Sample(3, [(2, 1)]), seedSetSize=2, propagationProbability=1)
    assert written(answer, tmp_path) == ["2,2.0", "0,1.0"]


def test_too_many_simulations_are_refused():
    with pytest.raises(LimitError, match="monteCarloSimulations"):
        celf(Sample(2, [(0, 1)]), 1, 0.5, monteCarloSimulations=10**12)
