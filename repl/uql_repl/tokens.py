"""Cuts half-typed text into tokens, for highlighting and completion. Unlike the parser it accepts anything."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from uql import language

LONGEST_ANALYSED = 20_000  # characters; a larger paste is not looked at on every key

_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<string> "[^"\\]*(?:\\.[^"\\]*)*" | '[^'\\]*(?:\\.[^'\\]*)*' )
    | (?P<open_string> ["'].* )
    | (?P<number> [0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)? )
    | (?P<parameter> \$\w* )
    | (?P<name> `[^`]*`? | (?:\w|[^\s\x00-\x7f])+ )
    | (?P<mark> \S )
    """,
    re.VERBOSE | re.DOTALL,
)
_COLON = re.compile(r"\s*:")


class Token(NamedTuple):
    kind: str  # "keyword", or a group of the pattern above
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """The text in lower case, as keywords, methods and functions take any."""
        return self.text.lower()

    @property
    def unquoted(self) -> str:
        return self.text.strip("`\"'")


NOTHING = Token("mark", "", 0)


def tokenize(text: str) -> Iterator[Token]:
    previous = NOTHING
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or "mark"
        is_reserved = kind == "name" and match[0].lower() in language.KEYWORDS
        if is_reserved and previous.text not in (".", "@") and not _COLON.match(text, match.end()):
            kind = "keyword"
        yield (previous := Token(kind, match[0], match.start()))


def last_statement(text: str) -> list[Token]:
    """Return the tokens after the last `;`, without comments."""
    tokens: list[Token] = []
    for token in tokenize(text):
        if token.text == ";":
            tokens.clear()
        elif token.kind != "comment":
            tokens.append(token)
    return tokens
