"""Writes to the terminal so that data can never act as an escape sequence. It needs no terminal library."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, TextIO

if TYPE_CHECKING:
    import uql

CLEAR_LINE = "\r\x1b[K"

# Control characters, line separators, and the marks that reorder text.
_UNSAFE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE_IN_LINES, _UNSAFE_IN_A_LINE = re.compile(f"[{_UNSAFE}]"), re.compile(f"[\n{_UNSAFE}]")
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_DIM, _RED, _YELLOW = "2", "31", "33"


def visible(text: str, *, lines: bool = False) -> str:
    """Spell control characters as the escapes that UQL and JSON share. With `lines`, line breaks stay."""

    def spelt(match: re.Match[str]) -> str:
        return _SHORT_ESCAPES.get(match[0], f"\\u{ord(match[0]):04x}")

    return (_UNSAFE_IN_LINES if lines else _UNSAFE_IN_A_LINE).sub(spelt, text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else "{} min {} s".format(*divmod(round(seconds), 60))


def takes_escapes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def takes_colour(stream: TextIO) -> bool:
    return takes_escapes(stream) and not os.environ.get("NO_COLOR")


@contextmanager
def binary_stdout() -> Iterator[BinaryIO]:
    """Give the place for CSV and JSON: they go unchanged to a file or a pipe, and are made harmless to a terminal."""
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    yield (held := io.BytesIO())
    held.seek(0)
    with io.TextIOWrapper(held, "utf-8", "replace", newline="") as text:
        while piece := text.read(1 << 14):  # in pieces, so that Ctrl-C is heard
            sys.stdout.write(visible(piece, lines=True))


def say_interrupted() -> None:
    """Take the place of the "^C" that a terminal has echoed."""
    print(f"{CLEAR_LINE if takes_escapes(sys.stderr) else ''}Interrupted.", file=sys.stderr)


class Messages:
    """Everything that is not a result goes to stderr through here."""

    def __init__(self) -> None:
        self.colour = False

    def say(self, text: str) -> None:
        self._print(text)

    def aside(self, text: str) -> None:
        self._print(text, _DIM)

    def warn(self, text: str) -> None:
        self._print(f"Warning: {text}", _YELLOW)

    def error(self, error: uql.Error) -> None:
        """An error in a script starts with `file:line:column`, where editors look for it."""
        self._print(str(error) if error.file and error.line else f"Error: {error}", _RED)

    def _print(self, text: str, style: str = "") -> None:
        text = visible(text, lines=True)
        print(f"\x1b[{style}m{text}\x1b[0m" if style and self.colour else text, file=sys.stderr, flush=True)
