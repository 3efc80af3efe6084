import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.algorithms.distance_support import any_graphs, chain, distances_to_others
from tests.algorithms.support import Sample, random_graph, run


@given(sample=any_graphs(), steps=st.sampled_from([1, 2, 3, -1]), bits=st.sampled_from([None, 8]))
def test_counts_match_networkx(tier, sample, steps, bits):
    """Among so few nodes, with this seed, no two share a register, so the estimate is exact."""
    answer = run("nstep_degree", sample, steps=steps, split=True, bits=bits)
    for column, direction in (("degree", "both"), ("in_degree", "in"), ("out_degree", "out")):
        rows = distances_to_others(sample, direction)
        expected = {node: sum(steps < 0 or far <= steps for far in row.values()) for node, row in rows.items()}
        assert answer.by_node(column) == expected


@pytest.mark.parametrize("bits", [4, 6, 10])
def test_estimates_have_the_stated_error(bits):
    sample = random_graph(4000, 16_000)
    exact = run("nstep_degree", sample).rows["degree"].to_numpy()
    estimates = np.array([run("nstep_degree", sample, bits=bits, seed=seed).rows["degree"] for seed in range(8)])
    errors = (estimates - exact) / (exact + 1)
    assert abs(errors.mean()) < 0.3 / 2 ** (bits / 2)
    assert 0 < np.sqrt(np.mean(errors**2)) < 1.3 * 1.04 / 2 ** (bits / 2)


def test_time_window_and_chosen_nodes():
    sample = Sample(4, chain(4).edges, {"year": [2001, 2002, 2003]})
    answer = run("nstep_degree", sample, time_property="year", end_time=2002, ids=[3, 0])
    assert answer.by_node("degree") == {0: 2, 3: 0}
    assert answer.stats == {"total_degree": 2, "average_degree": 1}
