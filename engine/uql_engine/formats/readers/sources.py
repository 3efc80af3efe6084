"""Finds the local files that a source names, and reads their bytes."""

from __future__ import annotations

import bz2
import codecs
import glob
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uql_engine.errors import ArgumentError, FileError, suggestion

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".xz": lzma.decompress,
    ".bz2": bz2.decompress,
}


def paths_of(source: Any) -> list[Path] | None:
    """Return the files that a path, a pattern or a list of those names; None for any other object."""
    names = source if isinstance(source, list | tuple) else [source]
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        return None
    return list(dict.fromkeys(path for name in names for path in _matches(str(os.fspath(name)))))


def _matches(name: str) -> list[Path]:
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise FileError(f'"{name}" is a URL. Only local files are loaded: download it first.')
    if not name or "\0" in name:
        raise FileError(f"{name!r} is not a file name.")
    try:
        path = Path(name).expanduser()
        if path.is_dir():
            raise FileError(f'"{name}" is a folder. Name its files with a pattern, such as "{path / "*.csv"}".')
        if path.exists():
            return [path]
        found = [Path(match) for match in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        if files := [match for match in found if match.is_file()]:
            return files
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    except (OSError, RuntimeError) as error:
        raise FileError(f'"{name}" cannot be read: {getattr(error, "strerror", error)}.') from error
    if glob.escape(name) != name:
        raise FileError(f'No file matches "{name}".')
    raise FileError(f'The file "{name}" does not exist.{suggestion(path.name, beside)}')


def suffix_of(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _DECOMPRESS else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """Return a file's content, decompressed if its name says so."""
    try:
        return _DECOMPRESS.get(path.suffix.lower(), bytes)(path.read_bytes())
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise FileError(f'"{path}" cannot be read: {getattr(error, "strerror", None) or error}.') from error


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Return a text file's content as valid UTF-8, with no byte-order mark."""
    data = read_bytes(path)
    try:
        if encoding is not None:
            data = data.decode(encoding).encode()
        elif not data.isascii():
            data.decode()
    except LookupError:
        raise ArgumentError(f'"encoding" takes the name of a text encoding, not "{encoding}".') from None
    except UnicodeError as error:
        raise _not_text(path, encoding, data, getattr(error, "start", 0)) from None
    if (zero := data.find(b"\0", 0, 2)) >= 0:  # UTF-16 can pass for UTF-8
        raise _not_text(path, encoding, data, zero)
    return data.removeprefix(codecs.BOM_UTF8)


def _not_text(path: Path, encoding: str | None, data: bytes, offset: int) -> FileError:
    line = data.count(b"\n", 0, offset) + 1
    return FileError(
        f"{path}, line {line}: this is not {encoding or 'UTF-8'} text. "
        'Name the file\'s encoding, such as encoding: "windows-1252" or encoding: "utf-16".'
    )
