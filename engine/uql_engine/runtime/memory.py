"""Refuses work whose arrays cannot fit in memory, before the operating system ends the process for it."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from uql_engine.errors import LimitError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ASSUMED_BYTES = 16 * 2**30  # where the system does not say


def require_memory(byte_count: int, purpose: str, advice: str) -> None:
    """Raise if the arrays would take more than half of the memory."""
    if byte_count > (most := _total_memory() // 2):
        raise LimitError(
            f"{purpose} would take {byte_count / 1e9:,.1f} GB, and the limit is half of the memory, "
            f"{most / 1e9:,.1f} GB. {advice}"
        )


def _total_memory() -> int:
    total = _ASSUMED_BYTES
    with suppress(AttributeError, OSError, ValueError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        total = min(total, int(_CONTAINER_LIMIT.read_text()))
    return total
