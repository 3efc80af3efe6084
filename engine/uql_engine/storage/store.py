"""Keeps a mapping of keys to immutable values on disk. `save` writes what differs, whole or not at all.

Between saves, small changes go to a journal as text, which the owner of the store applies to the values.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from uql_engine.errors import DamageError, FileError
from uql_engine.formats.writing import DATABASE_MARKER
from uql_engine.storage import folder as folders
from uql_engine.storage.catalog import Catalog, Row
from uql_engine.storage.files import DataFile, damaged, explained, remove_data_files, sync_folder
from uql_engine.storage.pieces import Key, Piece, PieceWriter, Place
from uql_engine.storage.values import Entry, restored, saved

_MOST_FILES = 64  # each stays open
_READ_ATTEMPTS = 20
_LONGEST_JOURNAL = 1000  # whoever opens the database reads all of it


class Store:
    """One thread at a time may call it. The values that it gives read their data on first use, on any thread."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.folder, self.read_only = folder, read_only
        self._entries: dict[Key, Entry] = {}
        self._checksums: dict[int, int] = {}  # of the catalogue's rows, by id
        self._unsettled: set[int] = set()  # rows that a commit has begun to change and may not have
        self.journal: list[str] = []
        self._may_append = False  # the last commit is known to have succeeded, and there are values
        self._journal_is_used = False
        self._next_id = self._refreshes = 0
        self._is_behind = False  # a refresh has begun and not ended
        with explained(f'The database "{folder}" could not be opened'), ExitStack() as resources:
            if read_only:
                folders.check_database(folder)
            else:
                resources.callback(folders.claim(folder).release)
            self._catalog = Catalog(folder / DATABASE_MARKER, read_only=read_only)
            resources.callback(self._catalog.close)
            self._load()
            if not read_only:
                self._remove_unused_files()
            self.close = weakref.finalize(self, _release, resources.pop_all(), os.getpid())

    @property
    def values(self) -> dict[Key, Any]:
        return {key: entry.value for key, entry in self._entries.items()}

    def has_writer(self) -> bool:
        return folders.has_writer(self.folder)

    def refresh(self) -> int:
        """Take in what the writer has committed since the last look. Return how often there has been anything."""
        with explained(f'The database "{self.folder}" could not be read'):
            if self._catalog.has_changed() or self._is_behind:
                self._is_behind, self._refreshes = True, self._refreshes + 1
                self._load()
                self._is_behind = False
        return self._refreshes

    def save(self, values: Mapping[Key, Any]) -> None:
        """Also empty the journal. After a failure the disk holds this or the earlier state, until the next call."""
        self._may_append = False
        with explained(f'The database "{self.folder}" could not be written'):
            writer = PieceWriter(self._catalog.path, self._take_id)
            try:
                self._commit(values, writer)
            finally:
                if writer.file and not self._unsettled:
                    self._remove_unused_files()

    def append(self, entry: str) -> bool:
        """Commit an entry of the journal, or return False if a `save` must come first."""
        if not self._may_append or len(self.journal) >= _LONGEST_JOURNAL:
            return False
        self._may_append, self._journal_is_used = False, True
        self._catalog.append(len(self.journal), entry)
        self.journal.append(entry)
        self._may_append = True
        return True

    def _commit(self, values: Mapping[Key, Any], writer: PieceWriter) -> None:
        entries = {key: saved(key, value, self._entries.get(key), writer) for key, value in values.items()}
        pieces = _pieces(entries.values())
        removed = _pieces(self._entries.values())
        changed = pieces.keys() ^ removed.keys()
        frees_space = bool(self._unsettled) or any(
            isinstance(removed[gone].place, Place) for gone in changed if gone in removed
        )
        moves = _repacked(pieces.values(), writer) if frees_space or writer.file else {}
        if writer.file:
            writer.file.sync()
        self._unsettled |= changed | {piece.id for piece in moves}
        for piece, place in moves.items():
            piece.place = place
        rows = [_row(pieces[piece_id]) for piece_id in sorted(self._unsettled) if piece_id in pieces]
        checksums = self._checksums | {row.id: row.checksum() for row in rows}
        checksums = {piece_id: checksums[piece_id] for piece_id in pieces}
        if self._unsettled or self._journal_is_used:
            self._catalog.commit(self._unsettled, rows, self._next_id, sum(checksums.values()))
        self._entries, self._checksums = entries, checksums
        self._unsettled, self.journal = set(), []
        self._journal_is_used, self._may_append = False, True
        if frees_space:
            self._remove_unused_files()

    def _load(self) -> None:
        for attempts_left in reversed(range(_READ_ATTEMPTS)):
            try:
                return self._take_in(*self._catalog.read())
            except DamageError:  # unless the writer has replaced a file since the catalogue was read
                if not (attempts_left and self.read_only and self._catalog.has_changed()):
                    raise
        return None

    def _take_in(self, rows: list[Row], next_id: int, journal: list[str]) -> None:
        known, files = _pieces(self._entries.values()), self._files()
        by_key: dict[Key, list[Piece]] = defaultdict(list)
        for row in rows:
            place = self._place(row, files)
            piece = known.get(row.id) or Piece(row.id, row.header, row.length, place, self._catalog.path)
            piece.place = place
            by_key[piece.key].append(piece)
        self._entries = {key: restored(tuple(pieces), self._entries.get(key)) for key, pieces in by_key.items()}
        self._checksums = {} if self.read_only else {row.id: row.checksum() for row in rows}
        self._next_id, self.journal = next_id, journal
        self._journal_is_used, self._may_append = bool(journal), bool(rows)

    def _place(self, row: Row, files: dict[int, DataFile]) -> Place | bytes:
        if row.file is None or row.start is None:
            return row.data or b""
        try:
            file = files[row.file] = files.get(row.file) or DataFile(self.folder, row.file)
        except FileNotFoundError as error:
            raise damaged(Path(error.filename), "is missing") from None
        if file.size < row.start + row.length:
            raise damaged(file.path, "is cut short")
        return Place(file, row.start)

    def _files(self) -> dict[int, DataFile]:
        places = (piece.place for piece in _pieces(self._entries.values()).values())
        return {place.file.number: place.file for place in places if isinstance(place, Place)}

    def _remove_unused_files(self) -> None:
        remove_data_files(self.folder, keeping=set(self._files()))

    def _take_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1


def save_copy(values: Mapping[Key, Any], folder: Path) -> None:
    """Make a new database. It gets its name only once it is complete."""
    with explained(f'"{folder}" could not be written'):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise FileError(f'"{folder}" already exists. A copy goes to a new or empty folder.')
        if any((parent / DATABASE_MARKER).exists() for parent in folder.parents):
            raise FileError(f'"{folder}" is inside a database folder.')
        scratch = Path(tempfile.mkdtemp(prefix=".uql-", dir=folder.parent))
        try:
            draft = scratch / folder.name
            with closing(Store(draft)) as store:
                store.save(values)
            del store  # which closes its data file: Windows does not rename a folder with an open file
            with suppress(FileNotFoundError):
                folder.rmdir()
            draft.rename(folder)
            sync_folder(folder.parent)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _release(resources: ExitStack[Any], process_id: int) -> None:
    if os.getpid() == process_id:  # a forked child must leave its parent's lock and log alone
        resources.close()


def _pieces(entries: Iterable[Entry]) -> dict[int, Piece]:
    return {piece.id: piece for entry in entries for piece in entry.pieces}


def _row(piece: Piece) -> Row:
    place = piece.place
    where = (None, None, place) if isinstance(place, bytes) else (place.file.number, place.offset, None)
    return Row(piece.id, piece.header, piece.length, *where)


def _repacked(pieces: Iterable[Piece], writer: PieceWriter) -> dict[Piece, Place]:
    """Copy what is still used out of files that are mostly waste, and out of the smallest if there are too many."""
    places = {piece: piece.place for piece in pieces if isinstance(piece.place, Place)}
    used: Counter[DataFile] = Counter()
    for piece, place in places.items():
        if place.file is not writer.file:
            used[place.file] += piece.length
    emptied = {file for file, length in used.items() if 2 * length < file.size}
    if len(used) >= _MOST_FILES:
        emptied.update(file for file, _ in used.most_common()[_MOST_FILES * 3 // 4 :])
    return {piece: writer.copy(place, piece.length) for piece, place in places.items() if place.file in emptied}
