"""Parses one statement, and words the parser's complaints for people."""

from __future__ import annotations

import re

from lark import UnexpectedCharacters, UnexpectedToken

from uql_grammar import ast
from uql_grammar.errors import GrammarError, NestingError
from uql_grammar.script import KEYWORDS, bracket_deeper_than
from uql_grammar.tables import lalr_parser

DEEPEST_NESTING = 200
_LEVELS_OF_A_STATEMENT = 8  # of the tree, above its first expression
_TOO_DEEP = f"The statement is nested more than {DEEPEST_NESTING} levels deep."
_HINTS = {
    "=": 'To compare, write "==".',
    "and": 'Write "&&".',
    "or": 'Write "||".',
    "not": 'Write "!".',
    "*": "Name an alias, as in count(n), or n{*} for all its properties.",
    "like": 'Write "contains", or "=~" and a regular expression.',
    "between": "Write x <=> [low, high].",
    "having": 'Write "with" for the aggregates, and then "where".',
    "^": "Write pow(x, y).",
    "#": 'A comment starts with "//".',
}


def parse(text: str) -> ast.Statement:
    """Parse a statement without its `;`."""
    if half := re.search("[\ud800-\udfff]", text):
        raise GrammarError("Syntax error: the text is not valid Unicode.", ast.Span(*half.span()))
    if (start := bracket_deeper_than(text, DEEPEST_NESTING)) is not None:  # the tree has no level for a mere ( )
        raise NestingError(_TOO_DEEP, ast.Span(start, start + 1))
    try:
        statement = lalr_parser().parse(text)
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        raise _unexpected(text, ast.Span(start, start + 1), error.allowed) from None
    except UnexpectedToken as error:
        token = error.token
        if token.type == "$END":
            end = token.end_pos or 0
            raise _unfinished(text, ast.Span(end, end + 1), error.accepts or error.expected) from None
        raise _unexpected(text, ast.Span(token.start_pos or 0, token.end_pos or 0), error.accepts) from None
    assert isinstance(statement, ast.Statement)
    if len(text) > DEEPEST_NESTING:
        _check_nesting(statement)
    return statement


def _unfinished(text: str, span: ast.Span, expected: set[str]) -> GrammarError:
    last = re.search(r"(\w+|\S)$", text[max(span.start - 40, 0) : span.start])
    hint = _expectation(expected) or _near_keyword(text, span)
    return GrammarError(f'Syntax error: the statement ends too soon, after "{last[0] if last else ""}".{hint}', span)


def _unexpected(text: str, span: ast.Span, expected: set[str] | None) -> GrammarError:
    found = text[span.start : span.end]
    if found in ("'", '"', "`"):
        return GrammarError(f"Syntax error: the quote {found} is never closed.", span)
    if text[max(span.start - 1, 0) : span.end] == "/*" or text.startswith("/*", span.start):
        return GrammarError("Syntax error: the comment /* is never closed.", span)
    before = re.search(r"(\w+|(?<=\()\*)(?=\s*$)", text[max(span.start - 40, 0) : span.start])
    known = _HINTS.get(found.lower()) or (before and _HINTS.get(before[0].lower()))
    hint = f" {known}" if known else _near_keyword(text, span) or _expectation(expected or set())
    shown = found if found.isprintable() else repr(found)[1:-1]
    quote = "" if shown.startswith('"') else '"'
    return GrammarError(f"Syntax error: unexpected {quote}{shown[:40]}{quote}.{hint}", span)


def _near_keyword(text: str, span: ast.Span) -> str:
    """A mistyped keyword reads as the start of a method chain, so the parser stops at the word after it."""
    import difflib

    words = [*re.findall(r"\w+", text[max(span.start - 40, 0) : span.start])[-1:], text[span.start : span.end]]
    for word in (word for word in words if len(word) > 3 and word.lower() not in KEYWORDS):
        if near := difflib.get_close_matches(word.lower(), sorted(KEYWORDS), n=1, cutoff=0.75):
            return f' Did you mean "{near[0]}" for "{word}"?'
    return ""


def _expectation(terminals: set[str]) -> str:
    closers = {"RPAR": '")"', "RSQB": '"]"', "RBRACE": '"}"', "END": '"end"', "THEN": '"then"', "BY": '"by"'}
    if "NUMBER" in terminals:
        return " A value should come here."
    wanted = [shown for name, shown in closers.items() if name in terminals]
    if len(wanted) == 1:
        return f" Is a {wanted[0]} missing?"
    return " A name should come here." if terminals <= {"NAME", "AT", "STAR"} and terminals else ""


def _check_nesting(statement: ast.Statement) -> None:
    pending: list[tuple[ast.Node, int]] = [(statement, -_LEVELS_OF_A_STATEMENT)]
    while pending:
        node, depth = pending.pop()
        if depth > DEEPEST_NESTING:
            raise NestingError(_TOO_DEEP, node.span)
        step = 0 if isinstance(node, ast.Method | ast.Entry | ast.Branch) else 1  # a long chain of methods is flat
        pending.extend((child, depth + step) for child in node.children())
