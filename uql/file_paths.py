"""Paths as callers give them."""

import os
from pathlib import Path

from uql_engine.errors import ArgumentError

FilePath = str | os.PathLike[str]


def resolved(path: FilePath) -> Path:
    try:
        if not os.fspath(path):
            raise ValueError
        return Path(path).expanduser().resolve()
    except (TypeError, ValueError, OSError, RuntimeError):
        raise ArgumentError(f"{path!r} is not a usable path.") from None
