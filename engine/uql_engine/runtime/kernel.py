"""`@kernel`: one Python function, run as it is on tiny input and compiled by Numba on anything larger.

Importing Numba and loading a first kernel takes about half a second, and a first compile a second or two, so small
graphs never pay for either. Both tiers must give the same result.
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
from types import FunctionType
from typing import Any, Generic, Literal, ParamSpec, TypeVar

import numpy as np

from uql_engine.runtime.job import current_job

P = ParamSpec("P")
R = TypeVar("R")
Tier = Literal["compiled", "interpreted"]

_TINY_WORK = 100_000  # loop steps that Python runs in well under the time that loading Numba takes
_INTERPRETED_SECONDS = 0.3  # a kernel that has used this much, in however many calls, is worth compiling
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
        self._interpreted_seconds = 0.0
        self._dispatcher: Any = None
        self.__doc__ = function.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.sized(array_work(args))(*args, **kwargs)

    def sized(self, work: float) -> Callable[P, R]:
        """Choose the tier for about `work` loop steps."""
        return self.compiled() if self.compiles(work) else self._run_interpreted

    def compiles(self, work: float) -> bool:
        if _forced_tier:
            return _forced_tier == "compiled"
        return self._dispatcher is not None or work > _TINY_WORK or self._interpreted_seconds > _INTERPRETED_SECONDS

    def compiled(self) -> Callable[P, R]:
        if self._dispatcher is None:
            with _compile_lock:
                self._dispatcher = self._dispatcher or self._make_dispatcher()
        return self._dispatcher

    def _make_dispatcher(self) -> Any:
        numba = _load_numba()
        function = self._linked(lambda callee: callee.compiled())
        # Numba keys its cache on this function's file alone, so the name carries everything else that it reads.
        function.__qualname__ = f"{function.__name__}_{self._fingerprint[:12]}"
        options = {"nogil": True, "error_model": "numpy", "forceinline": self._inline, "no_cfunc_wrapper": True}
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

    def _linked(self, tier_of: Callable[[Kernel[..., Any]], Any]) -> FunctionType:
        """Copy the function so that its calls go straight to the other kernels' code of the same tier."""
        callees = {name: tier_of(value) for name, value in self._globals_read().items() if isinstance(value, Kernel)}
        original = self._function
        return FunctionType(original.__code__, original.__globals__ | callees, None, original.__defaults__)

    @cached_property
    def _fingerprint(self) -> str:
        parts = [_file_digest(self._function.__code__.co_filename), os.environ.get("NUMBA_BOUNDSCHECK", "")]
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
