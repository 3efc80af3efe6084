"""Arrays of integers on disk: as runs where there are few, and otherwise as their little-endian bytes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from uql_engine.arrays import Array
from uql_engine.graph.column import Growable
from uql_engine.storage.pieces import Key, Piece, PieceWriter

_BLOCK_BYTES = 1 << 22
_MOST_RUNS = 64


def write_array(writer: PieceWriter, key: Key, kind: str, values: Array) -> Piece:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    about = {"kind": kind, "type": values.dtype.name, "size": len(values)}
    if (runs := _runs(values)) is not None:
        return writer.write(key, about | {"runs": runs})
    return writer.write(key, about, _blocks(values))


def read_array(pieces: Sequence[Piece]) -> Array:
    """Join the pieces end to end."""
    dtype = np.dtype(pieces[0].about["type"])
    values, filled = np.zeros(sum(piece.about["size"] for piece in pieces), dtype.newbyteorder("<")), 0
    for piece in pieces:
        part = values[filled : filled + piece.about["size"]]
        filled += len(part)
        if "runs" not in piece.about:
            piece.read_all_into(part.view(np.uint8).data)
        for start, stop, value in piece.about.get("runs", ()):
            if value:  # untouched pages of zeros cost nothing
                part[start:stop] = value
    return values.astype(dtype, copy=False)


class StoredGrowable(Growable):
    """It is read on first use."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._size = sum(piece.about["size"] for piece in pieces)
        self._unclaimed = [self._size]

    def __len__(self) -> int:
        return self._size

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return read_array(self._pieces)

    @property
    def _buffer(self) -> Array:  # type: ignore[override]
        return self.values


def _blocks(values: Array) -> list[memoryview]:
    data = values.view(np.uint8).data
    return [data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES)]


def _runs(values: Array) -> list[tuple[int, int, int]] | None:
    """Return the start, stop and value of each run of equal values, or None if there are many."""
    for sample in (values[: 16 * _MOST_RUNS], values):
        changes = sample[1:] != sample[:-1]
        if np.count_nonzero(changes) >= _MOST_RUNS:
            return None
    starts = [0, *(np.flatnonzero(changes) + 1).tolist()] if len(values) else []
    return list(zip(starts, [*starts[1:], len(values)], values[starts].tolist(), strict=False))
