"""The layers of columns on disk, in pages of Arrow IPC. Reading a few rows reads only their pages."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from uql_engine import arrays
from uql_engine.arrays import MISSING, Indices
from uql_engine.graph.column import Layer
from uql_engine.graph.schema import dtype_of, type_name_of
from uql_engine.storage.pieces import Key, Piece, PieceWriter

_PAGE_BYTES = 1 << 18
_TEXT_VIEW_BYTES = 16  # which Polars leaves out of its estimate of a size
_MOST_PAGES_READ = 16  # for one request; a wider one reads the whole layer
_FEWEST_INDEXED = 4096  # fewer keys are sorted on first use


def write_layer(writer: PieceWriter, key: Key, layer: Layer, *, is_key: bool = False) -> Piece:
    """The blocks are the pages of values, the positions if sparse, and for a key its sorted pages and their firsts."""
    values = layer.values
    size = int(values.estimated_size()) + (_TEXT_VIEW_BYTES * len(values) if values.dtype == pl.String else 0)
    page_rows = max(1, min(_PAGE_BYTES * len(values) // max(size, 1), _PAGE_BYTES))
    indexed = is_key and len(values) >= _FEWEST_INDEXED

    def blocks() -> Iterator[bytes]:
        starts = range(0, len(values), page_rows)
        frame = values.to_frame("value")
        for start in starts:
            yield _encoded(frame.slice(start, page_rows))
        if layer.positions is not None:
            yield layer.positions.astype("<u4").tobytes()
        if indexed:
            for start in starts:
                rows = layer.order[start : start + page_rows]
                yield _encoded(pl.DataFrame({"value": arrays.take(values, rows), "row": rows}))
            yield _encoded(arrays.take(values, layer.order[::page_rows]).to_frame("value"))

    about = {"kind": "column", "type": type_name_of(values.dtype), "size": len(values), "page_rows": page_rows}
    about |= {"start": layer.start, "sparse": layer.positions is not None, "indexed": indexed}
    assert about["type"] is not None
    return writer.write(key, about, blocks())


class StoredLayer(Layer):
    """It answers from single pages until something needs all of its values."""

    def __init__(self, piece: Piece) -> None:
        self._piece, self._about = piece, piece.about
        self._page_rows: int = self._about["page_rows"]
        self._page_count = -(-self.size // self._page_rows)
        self._index_start = self._page_count + self._about["sparse"]
        self._blocks: dict[int, list[pl.Series]] = {}

    @property
    def size(self) -> int:
        return self._about["size"]

    @cached_property
    def dtype(self) -> pl.DataType:
        return dtype_of(self._about["type"])

    @property
    def start(self) -> int:
        return self._about["start"]

    @cached_property
    def positions(self) -> Indices | None:
        if not self._about["sparse"]:
            return None
        return np.frombuffer(self._piece.block(self._page_count), "<u4").astype(np.uint32)

    @cached_property
    def values(self) -> pl.Series:
        pages = [self._read(page)[0] for page in range(self._page_count)]
        self._blocks = {}
        return pl.concat(pages, rechunk=True) if pages else pl.Series("", [], self.dtype)

    @cached_property
    def order(self) -> Indices:
        if not self._about["indexed"]:
            return super().order
        pages = range(self._index_start, self._index_start + self._page_count)
        return np.concatenate([self._read(page)[1].to_numpy() for page in pages])

    def at(self, rows: Indices) -> pl.Series:
        if "values" in vars(self) or self._page_count <= 1 or len(rows) > self._page_rows:
            return super().at(rows)
        pages, offsets = np.divmod(rows, self._page_rows)
        covered = rows < self.size
        needed = arrays.distinct(pages[covered])
        if not len(needed):
            return arrays.nulls(len(rows), self.dtype)
        if len(needed) > _MOST_PAGES_READ:
            return super().at(rows)
        held = pl.concat([self._kept(page)[0] for page in needed.tolist()], rechunk=False)
        return arrays.take(held, np.where(covered, needed.searchsorted(pages) * self._page_rows + offsets, MISSING))

    def _search(self, key: Any) -> int:
        if key is None or not self._about["indexed"]:
            return super()._search(key)
        if not (after := bisect_right(self._first_keys, key)):
            return -1
        keys, rows = self._kept(self._index_start + after - 1)
        last = bisect_right(keys, key) - 1
        return rows[last] if keys[last] == key else -1

    @cached_property
    def _first_keys(self) -> list[Any]:
        return self._read(self._index_start + self._page_count)[0].to_list()

    def _kept(self, block: int) -> list[pl.Series]:
        blocks = self._blocks
        if block not in blocks:
            blocks[block] = self._read(block)
        return blocks[block]

    def _read(self, block: int) -> list[pl.Series]:
        return pl.read_ipc_stream(self._piece.block(block)).get_columns()


class StoredWrites(Layer):
    """The recent layer of a column: several small writes, merged on first use."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces

    @cached_property
    def _merged(self) -> Layer:
        layers: list[Layer] = [StoredLayer(piece) for piece in self._pieces]
        return reduce(Layer.under, layers)

    @property
    def values(self) -> pl.Series:
        return self._merged.values

    @property
    def start(self) -> int:
        return self._merged.start

    @property
    def positions(self) -> Indices | None:
        return self._merged.positions


def _encoded(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None).getvalue()
