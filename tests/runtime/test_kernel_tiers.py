import importlib
import pkgutil
import sys
import threading
from types import FunctionType, ModuleType

import numpy as np
import pytest

from uql_engine import algorithms
from uql_engine.algorithms._weights import weight_at
from uql_engine.runtime import Job, kernel, run_ranges
from uql_engine.runtime.kernel import Kernel, forced_tier


@kernel
def _doubled_total(values: np.ndarray) -> float:
    doubled = values + values
    return weight_at(doubled, 0) + doubled[1:].sum()


def test_a_kernel_outside_the_engine_may_make_arrays_in_any_way(tier):
    assert _doubled_total(np.arange(4.0)) == 12


def test_engine_kernels_count_references_where_they_make_or_return_arrays():
    modules = pkgutil.walk_packages(algorithms.__path__, f"{algorithms.__name__}.")
    kernels = {
        name: value
        for module in modules
        for name, value in vars(importlib.import_module(module.name)).items()
        if isinstance(value, Kernel)
    }
    assert kernels["_order_rows"].counts_references and kernels["_add_edges"].counts_references
    assert not kernels["_mix"].counts_references and not kernels["settle"].counts_references


def _total(values):
    total = 0.0
    for value in values:
        total += value
    return total


def test_mid_size_input_is_compiled_only_if_the_kernel_is_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("numba").config, "CACHE_DIR", str(tmp_path))
    first = kernel(_total)
    first.compiled()  # loads Numba
    assert not first.compiles(20_000)
    with forced_tier("compiled"):
        assert first(np.ones(3)) == 3
    second = kernel(_total)
    assert second.compiles(20_000)
    assert not second.compiles(100)


def test_a_cached_kernel_is_not_taken_for_its_copy_in_a_module_of_another_name(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("numba").config, "CACHE_DIR", str(tmp_path))
    for name in ("loaded_here", "loaded_there"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        with forced_tier("compiled"):
            assert kernel(FunctionType(_total.__code__, {"__name__": name}))(np.ones(3)) == 3
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


@kernel
def _range_length(start, stop):
    return stop - start


def test_many_short_calls_start_no_more_threads_than_one_needs():
    with forced_tier("compiled"), Job(threads=3):
        before = threading.active_count()
        assert all(sum(run_ranges(_range_length, range(9))) == 8 for _ in range(500))
        assert threading.active_count() <= before + 2
