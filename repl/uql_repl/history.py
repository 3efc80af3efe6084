"""Keeps what was typed from one run of the shell to the next."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path
from prompt_toolkit.history import FileHistory, History, InMemoryHistory


class _ForgivingHistory(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):  # a full disk must not keep a statement from running
            super().store_string(string)


def open_history() -> History:
    """Use the file that UQL_HISTORY names, or else the usual one. If it is "" or cannot be written, keep nothing."""
    name = os.environ.get("UQL_HISTORY", str(user_state_path("uql") / "history"))
    if not name:
        return InMemoryHistory()
    path = Path(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # statements can hold private data
    except OSError:
        return InMemoryHistory()
    return _ForgivingHistory(path)
