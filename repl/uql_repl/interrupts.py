"""Holds Ctrl-C back while a module is being imported or a kernel compiled.

Cut short, either can leave Numba broken or locked for the rest of the process, and with it a graph that is only in
memory. Signals belong to the whole process, and so does the state here.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_FRAGILE_PACKAGES = ("importlib._bootstrap", "_frozen_importlib", "numba.", "llvmlite.")
_RETRY_SECONDS = 0.05
_MOST_HELD_SECONDS = 15  # a plug-in may never finish importing

_held_since: float | None = None
_retry: threading.Timer | None = None


@contextmanager
def careful_interrupts() -> Iterator[None]:
    """Enter this before Polars is imported, which puts a handler of its own in front."""
    earlier = signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        _release()
        signal.signal(signal.SIGINT, earlier)


def is_held() -> bool:
    return _held_since is not None


def deliver_held() -> None:
    """Raise an interrupt that was held back, if that is now safe."""
    if is_held() and threading.current_thread() is threading.main_thread() and not _is_fragile(sys._getframe()):
        _release()
        raise KeyboardInterrupt


def _interrupt(_: int, frame: FrameType | None) -> None:
    global _held_since, _retry
    since = _held_since or time.monotonic()
    _release()
    if not _is_fragile(frame) or time.monotonic() - since > _MOST_HELD_SECONDS:
        raise KeyboardInterrupt
    _held_since, _retry = since, threading.Timer(_RETRY_SECONDS, _signal_again)
    _retry.start()


def _signal_again() -> None:
    if hasattr(signal, "pthread_kill"):  # only a real signal ends a wait
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


def _release() -> None:
    global _held_since
    _held_since = None
    if _retry is not None:
        _retry.cancel()


def _is_fragile(frame: FrameType | None) -> bool:
    while frame is not None:
        if str(frame.f_globals.get("__name__")).startswith(_FRAGILE_PACKAGES):
            return True
        frame = frame.f_back
    return False
