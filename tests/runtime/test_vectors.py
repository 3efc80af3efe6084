"""The compiled vector loops against plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uql_engine.arrays import MISSING
from uql_engine.runtime import kernel
from uql_engine.runtime.vectors import COST_LANES, SLACK, copy_run, least_tagged, lower_row

runs = st.lists(st.integers(0, 50), min_size=2, max_size=2).map(sorted)


@kernel
def _copy(source, start, stop, copies):
    copy_run(source, start, stop, copies, 3)


@kernel
def _least(values, tags, start, stop):
    return least_tagged(values, tags, start, stop, 2)


@kernel
def _lower(table, rows, lengths):
    return lower_row(table, 0, rows, lengths)


@given(run=runs)
def test_a_copy_touches_nothing_past_its_slack(tier, run):
    copies, end = np.zeros(100, np.uint32), 3 + run[1] - run[0]
    _copy(np.arange(1, 51, dtype=np.uint32), *run, copies)
    assert copies[:end].tolist() == [0, 0, 0, *range(run[0] + 1, run[1] + 1)] and not copies[end + SLACK :].any()


@pytest.mark.parametrize("kind", [np.uint8, np.uint32])
@given(run=runs, seed=st.integers(0, 99))
def test_the_least_value_with_a_tag(tier, kind, run, seed):
    draw = np.random.default_rng(seed)
    values, tags = draw.integers(0, MISSING, 50 + SLACK, np.uint32), draw.integers(0, 4, 50 + SLACK, kind)
    assert _least(values, tags, *run) == min((values[at] for at in range(*run) if tags[at] == 2), default=MISSING)


@pytest.mark.parametrize("kind", [np.uint16, np.uint32, np.float64])
@given(rows=st.lists(st.integers(0, 4), max_size=5), seed=st.integers(0, 99))
def test_a_row_is_lowered_lane_by_lane(tier, kind, rows, seed):
    draw = np.random.default_rng(seed)
    table, lengths = draw.integers(0, 2**15, (5, COST_LANES)).astype(kind), draw.integers(0, 2**15, 5).astype(kind)
    before = table.tolist()
    offers = [[cost + int(length) for cost in before[row]] for row, length in zip(rows, lengths, strict=False)]
    least = [min(lane) for lane in zip(before[0], *offers, strict=True)]
    assert _lower(table, np.array(rows, np.uint32), lengths[: len(rows)]) == (least != before[0])
    assert table.tolist() == [least, *before[1:]]
