"""Known ways in which Numba and Polars hang, abort or mislead a process."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import uql
from tests.storage.support import contents, interrupted, load_random, python
from uql_engine.runtime import kernel, signed
from uql_engine.runtime.kernel import forced_tier

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")
CALLER = """from uql_engine.runtime import kernel
from callee import step

@kernel
def total(count: int) -> int:
    return count * step()
"""
CALLEE = "from uql_engine.runtime import kernel\n\n@kernel\ndef step() -> int:\n    return {}\n"
RUN = """import sys; sys.path.insert(0, sys.argv[1])
from caller import total
compiled = total.compiled()
print(compiled(2), len(compiled.stats.cache_hits), compiled.stats.cache_path is not None)"""


@posix_only
def test_ctrl_c_ends_exact_betweenness_on_a_large_grid_and_harms_nothing(tmp_path):
    def on_progress(progress):
        reports.append(progress)
        if len(reports) == 1:
            press()

    reports, grid = [], np.arange(500 * 500).reshape(500, 500)
    starts, ends = np.append(grid[:-1], grid[:, :-1]), np.append(grid[1:], grid[:, 1:])
    with uql.connect(tmp_path / "db") as db:
        db.load_edges(pl.DataFrame({"src": starts, "dst": ends}))
        degrees = db.algo.degree().to_polars()
        db.on_progress = lambda progress: progress.done and progress.total == grid.size and on_progress(progress)
        with interrupted() as press:
            db.execute('algo(betweenness_centrality).params({sample_size: -2}).write({db: {property: "b"}})')
        assert reports[-1].done < grid.size / 100
        assert db.schema()["node"]["default"] == {} and db.algo.degree().to_polars().equals(degrees)
        assert db.execute("show().task()")["_task"]["status"] == ["stopped"]


def run_kernels(folder, step, **variables):
    (folder / "callee.py").write_text(CALLEE.format(step))
    if not (folder / "caller.py").exists():
        (folder / "caller.py").write_text(CALLER)
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return python(RUN, folder, env=inherited | {"PYTHONDONTWRITEBYTECODE": "1"} | variables)


def test_a_kernel_is_cached_until_one_that_it_calls_is_edited(tmp_path):
    assert [run_kernels(tmp_path, step) for step in (3, 3, 5)] == ["6 0 True", "6 1 True", "10 0 True"]


@posix_only
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (blocked := tmp_path / "__pycache__").write_text("a file, where a folder would go")
    assert run_kernels(tmp_path, 3, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "6 0 False"


def test_threads_run_compiled_algorithms_side_by_side():
    db = uql.connect(threads=2)
    load_random(db, 30_000, 300_000)
    with forced_tier("compiled"), ThreadPoolExecutor(4) as pool:
        ranks = list(pool.map(lambda _: db.algo.page_rank()["rank"], range(8)))
    assert all(each == ranks[0] for each in ranks) and sum(ranks[0]) == pytest.approx(1)


@posix_only
def test_a_forked_child_is_told_to_spawn_and_leaves_the_database_alone(tmp_path):
    code = """import os, sys, uql
db = uql.connect(sys.argv[1]); db.load_demo(); db.algo.page_rank()
if os.fork() == 0:
    for attempt in (lambda: db.execute("return 1"), lambda: uql.connect().load_demo()):
        try: attempt()
        except uql.Error as error: print("spawn" in str(error))
    db.close(); sys.exit()
os.wait(); db.execute('insert().into(@default).nodes([{_id: "after"}])')
try: uql.connect(sys.argv[1])
except uql.Error as error: print("locked" in str(error))"""
    assert python(code, tmp_path / "db").split() == ["True"] * 3
    with uql.connect(tmp_path / "db") as db:
        assert contents(db)["default"][2][-1][0] == "after"


@kernel
def _before(offsets: np.ndarray, index: int) -> int:
    return signed(offsets[0]) - index


def test_an_unsigned_offset_meets_a_signed_index_without_becoming_a_float(tier):
    assert _before(np.array([2**53 + 3], np.uint64), 2) == 2**53 + 1
    assert _before(np.array([1], np.uint32), 2) == -1
