"""Why a text is not a statement."""

from uql_grammar.ast import Span


class GrammarError(Exception):
    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message)
        self.message, self.span = message, span


class NestingError(GrammarError):
    """The statement is nested too deeply."""
