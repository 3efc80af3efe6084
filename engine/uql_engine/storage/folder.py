"""Decides whether a folder is a database or may become one, and keeps it to one writer."""

from __future__ import annotations

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from uql_engine.errors import FileError
from uql_engine.formats.writing import DATABASE_MARKER
from uql_engine.storage.catalog import check_format, create_catalog
from uql_engine.storage.files import sync_folder

_LOCK = "writer.lock"
_DRAFT = "catalog.draft"
_LEFTOVERS = {_LOCK, _DRAFT, *(f"{_DRAFT}-{end}" for end in ("journal", "wal", "shm"))}  # of a creation cut short
_LOCK_SECONDS = 0.1  # a reader holds the lock for a moment, to see whether there is a writer


def check_database(folder: Path) -> None:
    if not (folder / DATABASE_MARKER).is_file():
        raise _not_a_database(folder) if folder.exists() else FileError(f'There is no database at "{folder}".')
    check_format(folder / DATABASE_MARKER)


def claim(folder: Path) -> BaseFileLock:
    """Become the writer of a database, creating it in a new or empty folder. Any other folder is left untouched."""
    catalog = folder / DATABASE_MARKER
    if not folder.exists():
        if not folder.parent.is_dir():
            raise FileError(f'"{folder}" cannot be created: there is no folder "{folder.parent}".')
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)
    elif not folder.is_dir() or any(path.name not in _LEFTOVERS for path in folder.iterdir()):
        check_database(folder)
    lock = _lock(folder)
    try:
        lock.acquire(timeout=_LOCK_SECONDS, poll_interval=_LOCK_SECONDS / 10)
    except Timeout:
        advice = "Close the other connection, or open this one with read_only=True (--read-only)."
        raise FileError(f'The database "{folder}" is locked: it is already open for writing. {advice}') from None
    except OSError as error:
        advice = "To read it, open it with read_only=True (--read-only)."
        raise FileError(f'The database "{folder}" cannot be written: {error.strerror}. {advice}') from error
    try:
        if not catalog.exists():
            create_catalog(catalog, folder / _DRAFT)
    except BaseException:
        lock.release()
        raise
    return lock


def has_writer(folder: Path) -> bool:
    """Without the right to try the lock, go by whether the catalogue's log is in use."""
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return (folder / f"{DATABASE_MARKER}-wal").exists()


def _lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / _LOCK, thread_local=False)


def _not_a_database(folder: Path) -> FileError:
    cause = f"it has no {DATABASE_MARKER}" if folder.is_dir() else "a database is a folder, and this is a file"
    return FileError(f'"{folder}" is not a uql database: {cause}. For a new one, name a new or empty folder.')
