import statistics

import pytest
from hypothesis import given

from tests.algorithms.distance_support import any_graphs, chain, distances_to_others, grid
from tests.algorithms.support import random_graph, run
from uql_engine.errors import LimitError


def exact_mean(sample):
    distances = [far for row in distances_to_others(sample, "both").values() for far in row.values()]
    return statistics.fmean(distances) if distances else None


@given(sample=any_graphs())
def test_small_graphs_are_nearly_exact(tier, sample):
    mean = exact_mean(sample)
    expected = {"hyperANF_result": mean and pytest.approx(mean, rel=0.02), "converged": True}
    assert run("hyperANF", sample, register_num=8).stats == expected


@pytest.mark.parametrize("sample", [grid(16), random_graph(300, 500)])
@pytest.mark.parametrize("bits", [6, 12])
def test_the_error_is_within_the_stated_one(sample, bits):
    found = run("hyperANF", sample, register_num=bits).rows.item()
    assert found == pytest.approx(exact_mean(sample), rel=1.04 / 2 ** (bits / 2))


def test_loop_num_cuts_it_short():
    short, full = (run("hyperANF", chain(4), loop_num=rounds) for rounds in (2, 3))
    assert short.stats == {"hyperANF_result": pytest.approx(7 / 5, rel=0.01), "converged": False}
    assert "loop_num" in short.warnings[0]
    assert full.stats["converged"] and not full.warnings


def test_only_the_seed_changes_the_estimate():
    sample = random_graph(3000, 9000)
    one, three, other = (
        run("hyperANF", sample, register_num=13, threads=threads, seed=seed).stats
        for threads, seed in ((1, 0), (3, 0), (3, 1))
    )
    assert one == three != other


def test_counters_that_cannot_fit_are_refused():
    with pytest.raises(LimitError, match="register_num"):
        run("hyperANF", chain(10_000), register_num=30)
