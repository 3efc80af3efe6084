"""A piece is the unit of storage: a JSON description and some blocks of bytes, each with a checksum."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from msgspec import Struct

from uql_engine.runtime import current_job
from uql_engine.storage.files import DataFile, damaged

Key = tuple[str | int, ...]
Block = bytes | memoryview

_LARGEST_INLINE = 1 << 16  # a smaller piece goes into the catalogue, which saves a file and two syncs
_COPY_BYTES = 1 << 22


class Place(NamedTuple):
    file: DataFile
    offset: int


class Piece(Struct, eq=False, dict=True):
    """`header` is JSON text: the key, the description, and the length and checksum of each block."""

    id: int
    header: str
    length: int
    place: Place | bytes
    catalog: Path

    @cached_property
    def _parsed(self) -> dict[str, Any]:
        return json.loads(self.header)

    @property
    def key(self) -> Key:
        return tuple(self._parsed["key"])

    @property
    def about(self) -> dict[str, Any]:
        return self._parsed["about"]

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *accumulate(self._parsed["lengths"])]

    def block(self, index: int) -> bytes:
        data = bytearray(self._bounds[index + 1] - self._bounds[index])
        self.read_into(memoryview(data), index)
        return bytes(data)

    def read_all_into(self, target: memoryview) -> None:
        for index, (start, stop) in enumerate(pairwise(self._bounds)):
            self.read_into(target[start:stop], index)

    def read_into(self, target: memoryview, index: int) -> None:
        """Fill `target` with a block of its length, and check it."""
        place, start = self.place, self._bounds[index]
        if isinstance(place, bytes):
            target[:] = place[start : start + len(target)]
        else:
            place.file.read_into(target, place.offset + start)
        if crc32(target) != self._parsed["checksums"][index]:
            raise damaged(self.catalog if isinstance(place, bytes) else place.file.path, "fails its checksum")


class PieceWriter:
    """Makes the pieces of one commit. The large ones share one new file."""

    def __init__(self, catalog: Path, ids: Callable[[], int]) -> None:
        self._catalog, self._next_id = catalog, ids
        self.file: DataFile | None = None

    def write(self, key: Key, about: dict[str, Any], blocks: Iterable[Block] = ()) -> Piece:
        lengths: list[int] = []
        checksums, waiting, place = [], [], None
        for block in blocks:
            lengths.append(len(block))
            checksums.append(crc32(block))
            waiting.append(block)
            if place or sum(lengths) > _LARGEST_INLINE:
                place = place or self._end()
                self._append(place.file, waiting)
                waiting.clear()
        header = json.dumps({"key": key, "about": about, "lengths": lengths, "checksums": checksums})
        return Piece(self._next_id(), header, sum(lengths), place or b"".join(waiting), self._catalog)

    def copy(self, old: Place, length: int) -> Place:
        """Copy bytes unchecked: their checksums go with them."""

        def chunks() -> Iterator[memoryview]:
            for start in range(0, length, _COPY_BYTES):
                chunk = memoryview(bytearray(min(_COPY_BYTES, length - start)))
                old.file.read_into(chunk, old.offset + start)
                yield chunk

        place = self._end()
        self._append(place.file, chunks())
        return place

    def _end(self) -> Place:
        self.file = self.file or DataFile(self._catalog.parent, self._next_id(), create=True)
        return Place(self.file, self.file.size)

    @staticmethod
    def _append(file: DataFile, blocks: Iterable[Block]) -> None:
        for block in blocks:
            current_job().report(stage="saving")
            file.append(block)
