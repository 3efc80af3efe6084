"""UQL text to a frozen syntax tree. Knows nothing of graphs."""

from uql_grammar.ast import Node, Span
from uql_grammar.errors import GrammarError, NestingError
from uql_grammar.parser import DEEPEST_NESTING, parse
from uql_grammar.script import KEYWORDS, Piece, is_complete, quote_name, split

__all__ = [
    "DEEPEST_NESTING",
    "KEYWORDS",
    "GrammarError",
    "NestingError",
    "Node",
    "Piece",
    "Span",
    "is_complete",
    "parse",
    "quote_name",
    "split",
]
