"""Colours the input. Only the terminal's own palette is used, so it suits light and dark backgrounds alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.lexers import Lexer

from uql_repl.tokens import LONGEST_ANALYSED, NOTHING, tokenize

COLOURS = {
    "keyword": "ansimagenta bold",
    "call": "ansiblue bold",
    "command": "ansiblue bold",
    "schema": "ansicyan",
    "parameter": "ansicyan",
    "string": "ansigreen",
    "open_string": "ansigreen",
    "number": "ansiyellow",
    "comment": "ansibrightblack italic",
}


def spans(text: str) -> Iterator[tuple[str, str]]:
    """Yield all of the text in pieces, each with its key in `COLOURS` or with ""."""
    if text.startswith("\\"):
        command, space, rest = text.partition(" ")
        yield from (("command", command), ("", space + rest))
        return
    previous = NOTHING
    for token, following in pairwise([*tokenize(text), NOTHING]):
        kind = token.kind
        if kind == "name" and following.text == "(":
            kind = "call"
        elif token.text == "@" or (kind == "name" and previous.text == "@" and previous.end == token.start):
            kind = "schema"
        yield "", text[previous.end : token.start]
        yield kind if kind in COLOURS else "", token.text
        previous = token
    yield "", text[previous.end :]


class Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        pieces = spans(document.text) if len(document.text) <= LONGEST_ANALYSED else [("", document.text)]
        lines = list(split_lines([(kind and f"class:{kind}", text) for kind, text in pieces]))
        return lines.__getitem__
