"""Refuses work whose arrays cannot fit in memory, before the operating system ends the process for it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from uql_engine.errors import ArgumentError, LimitError
from uql_engine.runtime.job import current_job

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_ASSUMED_BYTES = 16 * 2**30  # where the system does not say
_PREFIXES = ("", "k", "m", "g", "t")
_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*")


def require_memory(byte_count: int, purpose: str, advice: str) -> None:
    """Raise if the arrays would take more than the job's budget."""
    if byte_count > (most := current_job().memory_limit or default_limit()):
        raise LimitError(
            f"{purpose} would take {_in_words(byte_count)}, and memory_limit is {_in_words(most)}. {advice}"
        )


@cache
def default_limit() -> int:
    """Half of the memory of the machine, or of the container."""
    total = _ASSUMED_BYTES
    with suppress(AttributeError, OSError, ValueError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            total = min(total, int(path.read_text()))
    return total // 2


def parse_size(size: object, name: str) -> int:
    """Read a number of bytes, or text such as `500 MB` or `4GiB`."""
    if parts := _SIZE.fullmatch(str(size).lower()):
        unit = (1024 if parts[3] else 1000) ** _PREFIXES.index(parts[2] or "")
        if count := int(float(parts[1]) * unit):
            return count
    raise ArgumentError(f'{name} takes a positive number of bytes, or text such as "4 GB", not {size!r}.')


def _in_words(count: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if count >= unit:
            return f"{count / unit:,.1f} {name}"
    return f"{count} bytes"
