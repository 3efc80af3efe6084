"""Refuses work whose arrays cannot fit in memory, before the operating system ends the process for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from uql_engine.errors import ArgumentError, LimitError
from uql_engine.runtime.job import current_job

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_ASSUMED_BYTES = 16 * 2**30  # where the system does not say
_COPIES = 3  # that joining, sorting and presenting rows make
HASHED_COPIES = 6  # where a hash table of them is built too
_ALWAYS_ALLOWED, _LARGE_BATCH = 1 << 16, 1 << 26  # bytes
_SAMPLES, _SAMPLE_ROWS = 8, 512
_PREFIXES = ("", "k", "m", "g", "t")
_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*")


def require_memory(byte_count: int, purpose: str, advice: str) -> None:
    """Raise if the arrays would take more than the job's budget."""
    if byte_count > (most := current_job().memory_limit or default_limit()):
        raise LimitError(
            f"{purpose} would take {_in_words(byte_count)}, and memory_limit is {_in_words(most)}. {advice}"
        )


class RowTally:
    """Counts rows that are being held, and raises before they outgrow the budget."""

    def __init__(self, copies: int = _COPIES) -> None:
        self._copies = copies
        self._rows = self._bytes = 0

    def add(self, rows: int, columns: Iterable[pl.Series]) -> None:
        self._rows += rows
        self._bytes += sum(map(_bytes_in, columns))
        if self._bytes > _ALWAYS_ALLOWED:
            advice = "Add a limit or a filter, or count them."
            require_memory(self._copies * self._bytes, f"Holding {self._rows:,} rows and more", advice)


def require_room_for_values(values: pl.Series, rows: int) -> None:
    """Raise if this many rows like these are too large. Only lists and text can be: other batches are bounded."""
    if len(values) and (size := _bytes_in(values) * rows // len(values)) > _LARGE_BATCH:
        advice = "Keep long lists and text out of repeated rows, or add a limit or a filter."
        require_memory(_COPIES * size, f"A value of {_in_words(size // rows)} in each of {rows:,} rows", advice)


def require_machine_memory(byte_count: int, purpose: str, advice: str) -> None:
    """For what a program asks of a finished result, which no statement's budget covers."""
    if byte_count > (most := default_limit() * 3 // 2):
        raise LimitError(f"{purpose} would take about {_in_words(byte_count)}, of at most {_in_words(most)}. {advice}")


def _bytes_in(values: pl.Series) -> int:
    """Measuring text reads all of it, so a long column is sampled, unless a few long lists may hide in it."""
    if len(values) <= _SAMPLES * _SAMPLE_ROWS or isinstance(values.dtype, pl.List):
        return int(values.estimated_size())
    step = len(values) // _SAMPLES
    sampled = sum(values.slice(sample * step, _SAMPLE_ROWS).estimated_size() for sample in range(_SAMPLES))
    return int(sampled * step / _SAMPLE_ROWS)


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
