"""The SQLite file that lists a database's pieces. One transaction on it is one commit of the database."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from uql_engine.errors import FileError
from uql_engine.storage.files import damaged, sync_folder

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"UQLG")
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_CANNOT_WRITE_CODES = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_CREATE = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE pieces (id INTEGER PRIMARY KEY, header TEXT NOT NULL, length INTEGER NOT NULL,
                         file INTEGER, start INTEGER, data BLOB);
    CREATE TABLE head (next_id INTEGER NOT NULL, digest INTEGER NOT NULL);
    CREATE TABLE journal (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, checksum INTEGER NOT NULL);
    INSERT INTO head VALUES (1, 1);
    COMMIT;
    PRAGMA journal_mode = WAL;
"""
_WRITER_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 200;
    PRAGMA journal_size_limit = 1048576;
"""


class Row(NamedTuple):
    """A piece's bytes are in `data`, or in the data file numbered `file` from `start` on."""

    id: int
    header: str
    length: int
    file: int | None
    start: int | None
    data: bytes | None

    def checksum(self) -> int:
        return crc32(self.data if isinstance(self.data, bytes) else b"", crc32(" ".join(map(str, self[:-1])).encode()))


def create_catalog(path: Path, draft: Path) -> None:
    """The catalogue gets its name only once it is complete."""
    draft.unlink(missing_ok=True)
    with _translated(path, "created"), closing(_connect(draft, "mode=rwc")) as connection:
        connection.executescript(_CREATE)
    draft.replace(path)
    sync_folder(path.parent)


def check_format(path: Path) -> None:
    """Refuse a file that this release cannot read. It takes no lock and writes nothing."""
    with _translated(path, "opened"), closing(_connect(path, "immutable=1")) as connection:
        connection.execute("PRAGMA writable_schema = ON")  # amid a checkpoint the file is shorter than it says
        _check_format(connection, path)


class Catalog:
    def __init__(self, path: Path, *, read_only: bool) -> None:
        self.path = path
        self._frozen_at: tuple[bool, int] | None = None
        self._read_version = -1
        self._inode = path.stat().st_ino
        with _translated(path, "opened"):
            self._connection = self._connect_reader() if read_only else _connect(path, "mode=rw", _WRITER_SETTINGS)

    def close(self) -> None:
        self._connection.close()

    def has_changed(self) -> bool:
        """Tell whether another connection has committed since the last `read`."""
        with _translated(self.path, "read"):
            if self._frozen_at is not None and self._frozen_at != self._file_state():
                old, self._connection, self._read_version = self._connection, self._connect_reader(), -1
                old.close()
            return self._version() != self._read_version

    def read(self) -> tuple[list[Row], int, list[str]]:
        """Return the rows by ascending id, the next free id, and the journal."""
        with _translated(self.path, "read"), self._transaction("BEGIN") as connection:
            _check_format(connection, self.path)
            heads = connection.execute("SELECT next_id, digest FROM head").fetchall()
            rows = list(map(Row._make, connection.execute(f"SELECT {', '.join(Row._fields)} FROM pieces ORDER BY id")))
            journal = connection.execute("SELECT number, entry, checksum FROM journal ORDER BY number").fetchall()
            self._read_version = self._version()
        entries = [str(entry) for _, entry, _ in journal]
        is_whole = journal == [_journal_row(*pair) for pair in enumerate(entries)]
        match heads:
            case [(int(next_id), digest)] if is_whole and digest == next_id + sum(row.checksum() for row in rows):
                return rows, next_id, entries
        raise damaged(self.path, "fails its checksum")

    def commit(self, removed: Iterable[int], added: Iterable[Row], next_id: int, checksum: int) -> None:
        """`checksum` is the sum over all the rows that there will be. The journal is emptied."""
        self._check_in_place()
        with _translated(self.path, "written"), self._transaction("BEGIN IMMEDIATE") as connection:
            connection.executemany("DELETE FROM pieces WHERE id = ?", ((piece_id,) for piece_id in removed))
            connection.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", added)
            connection.execute("UPDATE head SET next_id = ?, digest = ?", (next_id, next_id + checksum))
            connection.execute("DELETE FROM journal")

    def append(self, number: int, entry: str) -> None:
        self._check_in_place()
        with _translated(self.path, "written"):
            self._connection.execute("INSERT INTO journal VALUES (?, ?, ?)", _journal_row(number, entry))

    def _check_in_place(self) -> None:
        """Otherwise a commit would go to a file that nobody can open again."""
        try:
            inode = self.path.stat().st_ino
        except OSError as error:
            raise FileError(f'The database "{self.path.parent}" could not be written: {error.strerror}.') from error
        if inode != self._inode:
            raise FileError(f'The database "{self.path.parent}" was replaced while it was open.')

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        connection = self._connection
        connection.rollback()  # in case an interrupt left one open
        try:
            connection.execute(begin)
            yield connection
            connection.execute("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                connection.rollback()

    def _connect_reader(self) -> sqlite3.Connection:
        """Where SQLite cannot create its log, no writer is at work, and the file is read as it stands."""
        state = self._file_state()
        try:
            connection, self._frozen_at = _connect(self.path, "mode=ro", "PRAGMA user_version;"), None
        except sqlite3.Error as error:
            if _code(error) not in _CANNOT_WRITE_CODES or state[0]:
                raise
            connection, self._frozen_at = _connect(self.path, "immutable=1"), state
        return connection

    def _file_state(self) -> tuple[bool, int]:
        """Whether there is a log with commits in it, and when the file itself last changed."""
        log = self.path.with_name(f"{self.path.name}-wal")
        return log.exists() and log.stat().st_size > 0, self.path.stat().st_mtime_ns

    def _version(self) -> int:
        return self._connection.execute("PRAGMA data_version").fetchone()[0]


def _journal_row(number: int, entry: str) -> tuple[int, str, int]:
    return number, entry, crc32(entry.encode())


def _connect(path: Path, options: str, settings: str = "") -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, isolation_level=None, check_same_thread=False)
    connection.text_factory = lambda text: text.decode(errors="replace")  # damage is for the checksum to find
    try:
        connection.executescript(f"PRAGMA trusted_schema = OFF; {settings}")
    except BaseException:
        connection.close()
        raise
    return connection


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise FileError(f'"{path.parent}" is not a uql database, or is damaged: {path.name} lacks its mark.')
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
        raise FileError(
            f'The database "{path.parent}" has format version {version}, and this release reads version '
            f"{FORMAT_VERSION}. Open it with a newer release of uql."
        )


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


@contextmanager
def _translated(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # a message may quote a damaged table definition
        if _code(error) in _DAMAGE_CODES:
            raise damaged(path, f"cannot be {verb} ({error})") from error
        raise FileError(f'The database "{path.parent}" could not be {verb}: {error}.') from error
