"""The data files of a database. Each is written by one commit, synced, and never changed."""

from __future__ import annotations

import os
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uql_engine.errors import DamageError, FileError

_NAME = re.compile(r"data-(\d+)\.bin")


def damaged(path: Path, cause: str) -> DamageError:
    return DamageError(f'The database "{path.parent}" is damaged: {path.name} {cause}. Restore it from a backup.')


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn an error of the operating system into one of ours."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{failure}: {error.strerror or error}.") from error


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable. Windows has no call for it."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_data_files(folder: Path, keeping: set[int]) -> None:
    """A file that cannot be removed now does no harm, and is tried again by the next call."""
    with suppress(OSError):
        for path in list(folder.iterdir()):
            if (named := _NAME.fullmatch(path.name)) and int(named[1]) not in keeping:
                with suppress(OSError):
                    path.unlink()


class DataFile:
    """It stays open while a snapshot may read from it, so a later commit is free to remove its name."""

    def __init__(self, folder: Path, number: int, *, create: bool = False) -> None:
        self.number, self.path = number, folder / f"data-{number}.bin"
        self._file = self.path.open("xb+" if create else "rb", buffering=0)
        weakref.finalize(self, self._file.close).atexit = False
        self._lock = threading.RLock()  # so that an interrupt as it is released cannot block its own thread
        self.size = os.fstat(self._file.fileno()).st_size

    def append(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            written = os.write(self._file.fileno(), rest)
            rest, self.size = rest[written:], self.size + written

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        sync_folder(self.path.parent)

    def read_into(self, target: memoryview, offset: int) -> None:
        with explained(f'"{self.path}" could not be read'), self._lock:
            self._file.seek(offset)
            while target:
                if not (count := self._file.readinto(target)):
                    raise damaged(self.path, "is cut short")
                target = target[count:]
