"""Every failure that a user can cause."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

_EXCERPT_WIDTH = 100


class Error(Exception):
    """A statement failed and changed nothing. `line` and `column` count from 1, and are None where unknown."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.file: str | None = None
        self.line: int | None = None
        self.column: int | None = None
        self.excerpt = ""

    def locate(self, source: str, start: int, end: int) -> Self:
        """Point at `source[start:end]`, unless the error already points somewhere more exact."""
        if self.line is not None:
            return self
        line_start = source.rfind("\n", 0, start) + 1
        self.line = source.count("\n", 0, start) + 1
        self.column = start - line_start + 1
        shown_start = max(line_start, start - _EXCERPT_WIDTH * 2 // 3)
        line = source[shown_start : shown_start + _EXCERPT_WIDTH].split("\n", 1)[0].rstrip()
        line = "".join(letter if letter.isprintable() else " " for letter in line)
        indent = start - shown_start
        self.excerpt = f"{line}\n{' ' * indent}{'^' * max(1, min(end - start, len(line) - indent))}"
        return self

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        place = f"{self.file}:{self.line}:{self.column}" if self.file else f"line {self.line}, column {self.column}"
        return f"{place}: {self.message}\n  " + self.excerpt.replace("\n", "\n  ")


class ParseError(Error):
    """The text is not a statement."""


class UnknownNameError(Error):
    """A name refers to nothing."""


class ArgumentError(Error):
    """A method, function, operator or algorithm got something that it cannot take."""


class MismatchError(ArgumentError):
    """An operator or function got a kind of value that it cannot take, such as text for a number."""


class DataError(Error):
    """The data does not allow the operation: a duplicate id, an overflow, a cycle where none may be."""


class FileError(Error):
    """A file could not be read or written."""


class DamageError(FileError):
    """The files of a stored database do not hold what was written to them."""


class LimitError(Error):
    """The input, or what it would produce, is past a stated limit."""


class PluginError(Error):
    """A plug-in could not be installed, or failed."""


class ClusterError(Error):
    """The cluster could not be reached, has other software, or failed."""


class CancelledError(Error):
    """The work was stopped on request."""


def past_limit(error: RecursionError | MemoryError) -> LimitError:
    if isinstance(error, MemoryError):
        return LimitError("The statement needs more memory than there is.")
    return LimitError("The statement, or a value in it, is nested too deeply or has too many clauses.")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "x"?` for the nearest known name, or nothing."""
    import difflib

    by_folded = {other.lower(): other for other in known}
    completions = [other for other in by_folded if len(name) > 2 and other.startswith(name.lower())]
    near = sorted(completions, key=len) or difflib.get_close_matches(name.lower(), by_folded, n=1)
    near = near or [other for other in by_folded if len(name) > 2 and name.lower() in other]
    return f' Did you mean "{by_folded[near[0]]}"?' if near else ""


def unknown_name(what: str, name: str, known: Iterable[str], owner: str = "There is") -> UnknownNameError:
    """Build an error such as `degree has no parameter "directon". Did you mean "direction"?`"""
    return UnknownNameError(f'{owner} no {what} "{name}".{suggestion(name, known)}')
