"""One line on stderr that shows how far slow work has come."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uql
from uql_repl import interrupts
from uql_repl.terminal import CLEAR_LINE, takes_escapes, visible

_QUIET_SECONDS = 0.4  # quicker work shows nothing
_FRAME_SECONDS = 0.1
_BAR_WIDTH = 24
_UNICODE = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "█", "░"
_ASCII = "|/-\\", "#", "."


def progress_line(progress: uql.Progress, seconds: float, *, unicode: bool = True) -> str:
    spinner, full, empty = _UNICODE if unicode else _ASCII
    parts = [f"{spinner[int(seconds / _FRAME_SECONDS) % len(spinner)]} {visible(progress.stage)}"]
    if progress.total:
        share = min(max(progress.done / progress.total, 0), 1)
        parts.append(f"{(full * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)} {share:4.0%}")
    return "  ".join([*parts, f"{seconds:.0f} s", "stopping" if interrupts.is_held() else "Ctrl-C stops"])


class ProgressDisplay:
    """A thread of its own draws the line, so it keeps moving through a step that reports nothing."""

    def __init__(self, db: uql.Connection) -> None:
        self._enabled = takes_escapes(sys.stderr)
        self._latest = uql.Progress("working")
        db.on_progress = self._note

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Show the line while the block runs, and leave no trace of it."""
        if not self._enabled:
            yield
            return
        self._latest = uql.Progress("working")
        finished = threading.Event()
        drawing = threading.Thread(target=self._draw, args=(finished,), daemon=True)
        try:
            drawing.start()
            yield
        finally:
            finished.set()
            if drawing.is_alive():
                drawing.join()

    def _note(self, progress: uql.Progress) -> None:
        self._latest = progress
        interrupts.deliver_held()

    def _draw(self, finished: threading.Event) -> None:
        start = time.monotonic()
        if finished.wait(_QUIET_SECONDS):
            return
        unicode = sys.stderr.encoding.lower().startswith("utf")
        while not finished.is_set():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            line = progress_line(self._latest, time.monotonic() - start, unicode=unicode)
            print(CLEAR_LINE + line[: width - 3], end="", file=sys.stderr, flush=True)  # leaves room for "^C"
            finished.wait(_FRAME_SECONDS)
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
