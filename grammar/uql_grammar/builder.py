"""Builds the syntax tree as the parser reduces. Each method is named after a rule, and gets all its parts."""

from __future__ import annotations

import math
import re
from typing import Any

from lark import Token, Transformer
from msgspec.structs import replace

from uql_grammar import ast
from uql_grammar.errors import GrammarError
from uql_grammar.script import KEYWORDS

Parts = list[Any]

_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[\\"'nrt])""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


class Builder(Transformer[Token, ast.Statement]):
    def statement(self, parts: Parts) -> ast.Statement:
        return ast.Statement(_span(parts), tuple(parts[:-1]), parts[-1])

    def prefix(self, parts: Parts) -> ast.Word:
        return ast.Word(_span(parts), _spelling(parts[0]))

    def query(self, parts: Parts) -> ast.Query:
        later = (replace(side, keeps_duplicates=keeps) for keeps, side in zip(parts[1::2], parts[2::2], strict=True))
        return ast.Query(_span(parts), (parts[0], *later))

    def union(self, parts: Parts) -> bool:
        return len(parts) == 2

    def clauses(self, parts: Parts) -> ast.Side:
        return ast.Side(_span(parts), tuple(parts), True)

    def chain_clause(self, parts: Parts) -> ast.ChainClause:
        aliases = tuple(_alias(part) for part in parts if _is(part, "NAME"))
        return ast.ChainClause(_span(parts), _nodes(parts)[0], aliases, _is(parts[0], "OPTIONAL"))

    def where(self, parts: Parts) -> ast.Where:
        return ast.Where(_span(parts), parts[1])

    def with_(self, parts: Parts) -> ast.With:
        return ast.With(_span(parts), parts[-1], len(parts) == 3)

    def return_(self, parts: Parts) -> ast.Return:
        return ast.Return(_span(parts), parts[-1], len(parts) == 3)

    def uncollect(self, parts: Parts) -> ast.Uncollect:
        return ast.Uncollect(_span(parts), parts[-1])

    def group_by(self, parts: Parts) -> ast.GroupBy:
        return ast.GroupBy(_span(parts), parts[-1])

    def order_by(self, parts: Parts) -> ast.OrderBy:
        return ast.OrderBy(_span(parts), _nodes(parts))

    def cut(self, parts: Parts) -> ast.Cut:
        return ast.Cut(_span(parts), _spelling(parts[0]), parts[1])

    def subquery(self, parts: Parts) -> ast.Subquery:
        return ast.Subquery(_span(parts), parts[-2], _is(parts[0], "OPTIONAL"))

    def items(self, parts: Parts) -> tuple[ast.Item, ...]:
        return _nodes(parts)

    def item(self, parts: Parts) -> ast.Item:
        return ast.Item(_span(parts), parts[0], _alias(parts[2]) if len(parts) == 3 else None)

    def sort_key(self, parts: Parts) -> ast.SortKey:
        return ast.SortKey(_span(parts), parts[0], _is(parts[-1], "DESC"))

    def logical(self, parts: Parts) -> ast.Node:
        left, operator, right = parts
        if operator.type == "XOR":
            return self.binary(parts)
        earlier = left.operands if isinstance(left, ast.Logical) and left.operator == operator else (left,)
        return ast.Logical(_span(parts), str(operator), (*earlier, right))

    def binary(self, parts: Parts) -> ast.Binary:
        return ast.Binary(_span(parts), "nin" if len(parts) == 4 else _spelling(parts[1]), parts[0], parts[-1])

    def null_test(self, parts: Parts) -> ast.Unary:
        return ast.Unary(_span(parts), "is not null" if len(parts) == 4 else "is null", parts[0])

    def prefixed(self, parts: Parts) -> ast.Node:
        operator, operand = parts
        if operator == "-" and isinstance(operand, ast.Literal) and operand.type in (int, float):
            assert isinstance(operand.value, int | float)
            if 0 <= operand.value <= 2**63:  # the lowest int64 can be written only this way
                return ast.Literal(_span(parts), -operand.value, operand.type)
        return ast.Unary(_span(parts), str(operator), operand)

    def member(self, parts: Parts) -> ast.Member:
        return ast.Member(_span(parts), parts[0], _word(parts[2]) if _is(parts[2], "NAME") else None)

    def method(self, parts: Parts) -> ast.Method:
        return ast.Method(_span(parts), parts[0], parts[2])

    def subscript(self, parts: Parts) -> Parts:
        return parts

    def subscripted(self, parts: Parts) -> ast.Subscript:
        target, (_, index, closing) = parts
        return ast.Subscript(_span([target, closing]), target, index)

    def range(self, parts: Parts) -> ast.Range:
        low, high = (part if isinstance(part, ast.Node) else None for part in (parts[0], parts[-1]))
        return ast.Range(_span(parts), low, high, _is(parts[0], "STAR"))

    def projected(self, parts: Parts) -> ast.Projection:
        names = None if _is(parts[2], "STAR") else tuple(_word(part) for part in parts if _is(part, "NAME"))
        return ast.Projection(_span(parts), parts[0], names)

    def literal(self, parts: Parts) -> ast.Literal:
        (token,) = parts
        kind = token.type
        value = _text(token) if kind == "STRING" else _number(token) if kind == "NUMBER" else _CONSTANTS[kind]
        return ast.Literal(_span(parts), value, type(value))

    def parameter(self, parts: Parts) -> ast.Parameter:
        return ast.Parameter(_span(parts), parts[0][1:])

    def name(self, parts: Parts) -> ast.Name:
        return ast.Name(_span(parts), _word(parts[0]).text)

    def schema(self, parts: Parts) -> ast.Schema:
        return ast.Schema(_span(parts), _word(parts[1]).text if _is(parts[1], "NAME") else None)

    def grouped(self, parts: Parts) -> ast.Node:
        return replace(parts[1], span=_span(parts))

    def list_(self, parts: Parts) -> ast.List:
        return ast.List(_span(parts), _nodes(parts))

    def object_(self, parts: Parts) -> ast.Object:
        entries, seen = _nodes(parts), set()
        for entry in entries:
            if entry.key.text in seen:
                raise GrammarError(f'The key "{entry.key.text}" is given twice.', entry.key.span)
            seen.add(entry.key.text)
        return ast.Object(_span(parts), entries)

    def entry(self, parts: Parts) -> ast.Entry:
        return ast.Entry(_span(parts), _word(parts[0]), parts[2])

    def condition(self, parts: Parts) -> ast.Condition:
        return ast.Condition(_span(parts), parts[1])

    def case(self, parts: Parts) -> ast.Case:
        branches = tuple(part for part in parts if isinstance(part, ast.Branch))
        subject = None if isinstance(parts[1], ast.Branch) else parts[1]
        return ast.Case(_span(parts), subject, branches, parts[-2] if _is(parts[-3], "ELSE") else None)

    def branch(self, parts: Parts) -> ast.Branch:
        return ast.Branch(_span(parts), parts[1], parts[3])

    def fold(self, parts: Parts) -> ast.Fold:
        if parts[0].lower() != "reduce":
            raise GrammarError(f'Only reduce() takes "=", not {parts[0]}().', _span(parts[3:4]))
        return ast.Fold(_span(parts), _alias(parts[2]), parts[4], _alias(parts[6]), parts[8], parts[10])

    def call(self, parts: Parts) -> ast.Call:
        word = _word(parts[0])
        return ast.Call(_span(parts), word.text.lower(), _nodes(parts), _is(parts[2], "DISTINCT"), word)

    def aliased(self, parts: Parts) -> ast.Aliased:
        return ast.Aliased(_span(parts), parts[0] if len(parts) == 3 else None, _alias(parts[-1]))


def _span(parts: Parts) -> ast.Span:
    first, last = parts[0], parts[-1][-1] if type(parts[-1]) is tuple else parts[-1]
    start = first.start_pos if type(first) is Token else first.span.start
    end = last.end_pos if type(last) is Token else last.span.end
    return ast.Span(start or 0, end or 0)


def _is(part: Any, terminal: str) -> bool:
    return type(part) is Token and part.type == terminal


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple(part for part in parts if type(part) is not Token)


def _spelling(token: Token) -> str:
    """Spell a keyword or an operator in the one way that the planner knows it."""
    return token.type.lower() if token.isalpha() else str(token)


def _word(token: Token) -> ast.Word:
    text = _text(token) if token.type == "STRING" else token[1:-1] if token[0] == "`" else str(token)
    if "\0" in text:
        raise GrammarError("A name cannot hold the character NUL.", _span([token]))
    return ast.Word(_span([token]), text)


def _alias(token: Token) -> ast.Word:
    if token.lower() in KEYWORDS:
        raise GrammarError(f'Syntax error: "{token}" is a keyword. As a name, write it `{token}`.', _span([token]))
    return _word(token)


def _number(token: Token) -> int | float:
    digits = token.lstrip("0") or "0"
    value = int(digits) if token.isdigit() and len(digits) <= 20 else float(token)
    if not math.isfinite(value) or (token.isdigit() and value >= 2**64):
        raise GrammarError(f"The number {token[:40]} is too large: overflow.", _span([token]))
    return value


def _text(token: Token) -> str:
    text = token[1:-1]
    if "\\" not in text:
        return text
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][0] == "u" else _ESCAPED.get(m[1], m[1]), text)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # joins the halves of a pair of \u escapes
    except UnicodeError:
        raise GrammarError("A \\u escape gives only half of a surrogate pair.", _span([token])) from None
