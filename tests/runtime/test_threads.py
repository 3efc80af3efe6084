import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.storage.support import python
from uql_engine.runtime import Job, current_job, kernel, map_ranges, run_ranges, side_by_side
from uql_engine.runtime.kernel import forced_tier
from uql_engine.runtime.ranges import split_rows


@kernel
def _visit(start, stop, visits):
    for place in range(start, stop):
        visits[place] += 1
    return start


@given(threads=st.integers(1, 7), count=st.integers(0, 40))
def test_each_range_runs_once_and_results_come_in_order(threads, count):
    visits, reports = np.zeros(count, np.int64), []
    with forced_tier("compiled"), Job(threads, reports.append):
        assert run_ranges(_visit, range(count + 1), visits) == list(range(count))
    done = [report.done for report in reports if report.total]
    assert (visits == 1).all() and done == sorted(set(done)) and set(done) <= set(range(count))


def test_a_helper_s_failure_reaches_the_caller_and_the_thread_serves_again():
    def fail():
        raise KeyError(threading.get_ident())

    with Job(threads=2):
        with pytest.raises(KeyError) as failure:
            side_by_side([int, fail])
        assert side_by_side([threading.get_ident] * 2) == [threading.get_ident(), *failure.value.args]


def test_a_helper_works_alone_and_its_warnings_reach_the_statement():
    def work(start, _):
        current_job().warn(f"from {start}")
        return current_job().threads

    with Job(threads=2) as job:
        assert list(map_ranges(work, range(4))) == [2, 1, 1]
    assert sorted(job.warnings) == ["from 0", "from 1", "from 2"]


def test_a_process_ends_only_after_the_work_for_a_stream_that_was_left_open():
    code = """import threading, time
from uql_engine.runtime import Job, map_ranges
started = threading.Event()
def work(start, stop):
    if start == 2:
        started.set(); time.sleep(0.3); print("finished")
with Job(threads=2):
    stream = map_ranges(work, range(9)); next(stream); next(stream); started.wait()"""
    assert python(code) == "finished"


@given(lengths=st.lists(st.integers(0, 50), max_size=60), load=st.integers(1, 300))
def test_ranges_of_rows_cover_all_and_none_is_much_too_long(lengths, load):
    bounds = split_rows(np.cumsum([0, *lengths], dtype=np.uint32), load)
    assert bounds[0] == 0 and bounds[-1] == len(lengths)
    assert all(start < stop and sum(lengths[start : stop - 1]) <= 1.25 * load for start, stop in pairwise(bounds))
