"""A statement's text and its place in a script, by which errors are located."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from msgspec import Struct

from uql_engine.errors import Error
from uql_grammar import Span

E = TypeVar("E", bound=Error)
_LONGEST_QUOTE = 200


class Source(Struct, frozen=True):
    script: str
    start: int = 0
    file: str | None = None

    def text(self, span: Span) -> str:
        return self.script[self.start + span.start : self.start + span.end]

    def quote(self, span: Span) -> str:
        text = self.text(span)
        return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."

    def at(self, span: Span, error: E) -> E:
        error.file = self.file
        return error.locate(self.script, self.start + span.start, self.start + span.end)

    def within(self, span: Span, error: E) -> E:
        """Locate the error of an operation, and quote the operation in its message."""
        if error.line is None:
            error.message = f"In {self.quote(span)}: {error.message}" + ("" if error.message[-1:] in ".?" else ".")
        return self.at(span, error)

    @contextmanager
    def blame(self, span: Span) -> Iterator[None]:
        """Locate any error that has no place yet."""
        try:
            yield
        except Error as error:
            raise self.at(span, error) from None
