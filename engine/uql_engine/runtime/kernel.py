"""`@kernel`: one Python function, run as it is on tiny input and compiled by Numba on anything larger.

Importing Numba and loading a first kernel takes about half a second, and a first compile a second or two, so small
graphs never pay for either. Both tiers must give the same result.

Numba counts references to arrays with atomic instructions, which are slow in inner loops. The engine's own kernels are
compiled without them unless they name one of `_ALLOCATORS` or return an array, so they cannot make an array in any
other way, such as `a + b`. Kernels outside the engine always count references, and may use all of Numba.
"""

from __future__ import annotations

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType, NoneType
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from uql_engine.runtime.job import current_job

P = ParamSpec("P")
R = TypeVar("R")
Tier = Literal["compiled", "interpreted"]

_TINY_WORK = 100_000  # loop steps that Python runs in well under the time that loading Numba takes
_LOADING_WORK = 3_000  # and in about the time that Numba, once loaded, takes to read a kernel from its disk cache
_LOADING_SECONDS = 0.003  # that time
_INTERPRETED_SECONDS = 0.3  # a kernel that has used this much, in however many calls, is worth compiling
_ALLOCATORS = frozenset({"empty", "zeros", "ones", "full", "arange", "copy"})
_forced_tier: Tier | None = None
_compile_lock = threading.RLock()


@contextmanager
def forced_tier(tier: Tier) -> Iterator[None]:
    """Run every kernel in one tier, whatever the size of its input."""
    global _forced_tier
    before, _forced_tier = _forced_tier, tier
    try:
        yield
    finally:
        _forced_tier = before


def array_work(arguments: tuple[Any, ...]) -> int:
    """Estimate the loop steps of a kernel that passes over its arrays once."""
    return max((argument.size for argument in arguments if isinstance(argument, np.ndarray)), default=0)


class Kernel(Generic[P, R]):
    """A function over arrays and numbers. It may call other kernels that are globals of its module."""

    def __init__(self, function: Callable[P, R], *, inline: bool = False) -> None:
        assert isinstance(function, FunctionType)
        self._function: FunctionType = function
        self._inline = inline
        # Taken now, because the file may be edited before the kernel is compiled.
        self._source_digest = _file_digest(function.__code__.co_filename)
        self._interpreted_seconds = 0.0
        self._dispatcher: Any = None
        self._has_run_compiled = False
        self.__doc__ = function.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.sized(array_work(args))(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A kernel travels to a worker by name."""
        return resolve_name, (f"{self._function.__module__}:{self._function.__name__}",)

    def sized(self, work: float) -> Callable[P, R]:
        """Choose the tier for about `work` loop steps."""
        if not self.compiles(work):
            return self._run_interpreted
        self._has_run_compiled = True
        return self.compiled()

    def compiles(self, work: float) -> bool:
        if _forced_tier:
            return _forced_tier == "compiled"
        if self._has_run_compiled or work > _TINY_WORK or self._interpreted_seconds > _INTERPRETED_SECONDS:
            return True
        worth_loading = work > _LOADING_WORK or self._interpreted_seconds > _LOADING_SECONDS
        return worth_loading and _load_numba.cache_info().currsize > 0 and self._is_on_disk

    @cached_property
    def _is_on_disk(self) -> bool:
        dispatcher: Any = self.compiled()  # which compiles nothing before its first call
        folder = dispatcher.stats.cache_path
        return folder is not None and any(Path(folder).glob(f"*.{self._cache_name}-*.nbi"))

    @property
    def _cache_name(self) -> str:
        """Numba keys its cache on the function's own file alone, so the name carries everything else that it reads."""
        return f"{self._function.__name__}_{self._fingerprint[:12]}"

    @cached_property
    def counts_references(self) -> bool:
        function = self._function
        if not function.__module__.startswith("uql_engine.") or _ALLOCATORS.intersection(function.__code__.co_names):
            return True
        return self._may_return_array or any(callee._may_return_array for callee in self._callees().values())

    @cached_property
    def _may_return_array(self) -> bool:
        return not _is_numbers(get_type_hints(self._function).get("return"))

    def compiled(self) -> Callable[P, R]:
        if self._dispatcher is None:
            with _compile_lock:
                self._dispatcher = self._dispatcher or self._make_dispatcher()
        return self._dispatcher

    def _make_dispatcher(self) -> Any:
        numba = _load_numba()
        function = self._linked(lambda callee: callee.compiled())
        function.__qualname__ = self._cache_name
        options = {"nogil": True, "error_model": "numpy", "forceinline": self._inline, "no_cfunc_wrapper": True}
        options["_nrt"] = self.counts_references  # left unset, it would follow whichever caller is compiled first
        options["boundscheck"] = not self._function.__module__.startswith("uql_engine.")  # a plug-in must not crash us
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder to cache in is writable
            return numba.njit(**options)(function)

    def _run_interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        started = time.perf_counter()
        with np.errstate(all="ignore"):  # compiled arithmetic wraps and divides by zero in silence
            result = self._interpreted(*args, **kwargs)
        self._interpreted_seconds += time.perf_counter() - started
        return result

    @cached_property
    def _interpreted(self) -> FunctionType:
        return self._linked(lambda callee: callee._interpreted)

    def _globals_read(self) -> dict[str, Any]:
        scope = self._function.__globals__
        return {name: scope[name] for name in self._function.__code__.co_names if name in scope}

    def _callees(self) -> dict[str, Kernel[..., Any]]:
        return {name: value for name, value in self._globals_read().items() if isinstance(value, Kernel)}

    def _linked(self, tier_of: Callable[[Kernel[..., Any]], Any]) -> FunctionType:
        """Copy the function so that its calls go straight to the other kernels' code of the same tier."""
        callees = {name: tier_of(value) for name, value in self._callees().items()}
        original = self._function
        return FunctionType(original.__code__, original.__globals__ | callees, None, original.__defaults__)

    @cached_property
    def _fingerprint(self) -> str:
        parts = [self._source_digest, self._function.__module__, os.environ.get("NUMBA_BOUNDSCHECK", "")]
        parts.append(str(self.counts_references))
        for value in self._globals_read().values():
            if isinstance(value, Kernel):
                parts.append(value._fingerprint)
            elif isinstance(value, int | float | np.generic):
                parts.append(repr(value))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Declare a loop over arrays that is compiled, without the GIL, when its input is large enough to gain."""
    return Kernel(function)


def inline_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Declare a small helper that is compiled into the kernels that call it."""
    return Kernel(function, inline=True)


def _is_numbers(annotation: Any) -> bool:
    if get_origin(annotation) is tuple:
        return all(map(_is_numbers, get_args(annotation)))
    return isinstance(annotation, type) and issubclass(annotation, int | float | np.generic | NoneType)


def _file_digest(name: str) -> str:
    path = Path(name)
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else name


@cache
def _load_numba() -> Any:
    import numba
    from numba.core import event

    class CompileNotice(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            current_job().report(stage="compiling for this machine (first use only)")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", CompileNotice())
    return numba
