"""Cuts a script into statements. Scripts and the shell share this, so they agree on where one ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

KEYWORDS = frozenset(
    "all as asc batch by call case contains debug desc distinct else end exec explain false group in is limit nin "  # noqa: SIM905
    "not null optional order profile return skip task then true try uncollect union when where with xor".split()
)

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_QUOTED = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|`[^`]*`"""
_MARKS = re.compile(rf"""{_COMMENT}|{_QUOTED}|(?P<unclosed>["'`]|/\*)|[;()\[\]{{}}]""", re.DOTALL)
_SEPARATORS = re.compile(rf"""{_COMMENT}|{_QUOTED}|(?:["'`]|/\*).*|(?P<end>;)""", re.DOTALL)
_BLANK = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)


class Piece(NamedTuple):
    """A statement's text, and where it starts in the script."""

    text: str
    start: int


def split(script: str) -> Iterator[Piece]:
    """Yield the statements that are not empty."""
    start = 0
    ends = (match.start() for match in _SEPARATORS.finditer(script) if match["end"]) if ";" in script else iter(())
    while start <= len(script):
        end = next(ends, len(script))
        blank = _BLANK.match(script, start, end)
        if blank and blank.end() < end:
            yield Piece(script[blank.end() : end], blank.end())
        start = end + 1


def is_complete(text: str) -> bool:
    """Tell whether every quote, comment and bracket is closed, or a `;` has ended the statement that left one open."""
    depth = 0
    for match in _MARKS.finditer(text):
        if match["unclosed"]:
            return False
        mark = match[0]
        depth = 0 if mark == ";" else depth + (mark in "([{") - (mark in ")]}")
    return depth <= 0


def bracket_deeper_than(text: str, most: int) -> int | None:
    """Return where the first bracket opens that has `most` others around it."""
    depth = 0
    for match in _MARKS.finditer(text) if sum(map(text.count, "([{")) > most else ():
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if depth > most:
            return match.start()
    return None


def quote_name(name: str) -> str:
    """Write a name as a statement must spell it."""
    return name if name.isascii() and name.isidentifier() and name.lower() not in KEYWORDS else f"`{name}`"
