"""Runs the grammar's LALR tables over a text.

It does what Lark's parser with a contextual lexer does. Importing and setting up that one takes a tenth of a short run.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from uql_grammar.tables import tables

END = "$END"


class Token(str):
    type: str
    start_pos: int
    end_pos: int


class Unexpected(Exception):
    """A token that cannot come here. Its type is empty for a character that starts no token at all."""

    def __init__(self, token: Token, expected: set[str]) -> None:
        self.token, self.expected = token, expected


class _Spliced(list[Any]):
    """The parts of a repetition, which count as those of the rule that holds it."""


def build(text: str, builder: object) -> Any:
    """Call the builder's method for each rule, with its parts, and return what the last call gives."""
    _, ignored, rules, actions, start, end = tables()
    skip = re.compile(ignored).match
    states, values = [start], list[Any]()
    position = 0
    while True:
        first = skip(text, position).end()  # type: ignore[union-attr]
        token = _next_token(text, first, states) if first < len(text) else _token("", END, position)
        while (action := actions[states[-1]].get(token.type)) is not None and action < 0:
            symbol, size, method = rules[~action]
            if method is not None:
                parts = _popped(values, size)
                values.append(parts if method[0] == "_" else getattr(builder, method)(list(parts)))
            del states[len(states) - size :]
            states.append(actions[states[-1]][symbol])
            if token.type == END and states[-1] == end:
                return values[-1]
        if action is None:
            raise Unexpected(token, _acceptable(states))
        states.append(action)
        values.append(token)
        position = token.end_pos


def _popped(values: list[Any], count: int) -> _Spliced:
    taken = values[len(values) - count :]
    del values[len(values) - count :]
    parts = taken.pop(0) if taken and type(taken[0]) is _Spliced else _Spliced()  # a repetition grows in place
    for part in taken:
        parts.extend(part if type(part) is _Spliced else (part,))
    return parts


def _next_token(text: str, start: int, states: list[int]) -> Token:
    """Only what can come next is tried, so that a keyword is a plain name wherever no keyword may stand."""
    for terminal, match in _matchers(states[-1]):
        if found := match(text, start):
            return _token(found[0], terminal, start)
    for terminal, match in _matchers(None):
        if found := match(text, start):
            raise Unexpected(_token(found[0], terminal, start), _acceptable(states))
    raise Unexpected(_token(text[start], "", start), {terminal for terminal, _ in _matchers(states[-1])})


@cache
def _matchers(state: int | None) -> list[tuple[str, Callable[[str, int], re.Match[str] | None]]]:
    patterns = tables().patterns
    symbols = patterns if state is None else tables().actions[state]
    return [(symbol, re.compile(patterns[symbol]).match) for symbol in symbols if symbol in patterns]


def _token(text: str, terminal: str, start: int) -> Token:
    token = Token(text)
    token.type, token.start_pos, token.end_pos = terminal, start, start + len(text)
    return token


def _acceptable(states: list[int]) -> set[str]:
    """A state lists the terminals of all the places that share it. Keep those that would be shifted here."""
    patterns, _, rules, actions, _, end = tables()

    def is_taken(terminal: str) -> bool:
        stack = states.copy()
        while (action := actions[stack[-1]].get(terminal)) is not None and action < 0:
            symbol, size, _ = rules[~action]
            del stack[len(stack) - size :]
            stack.append(actions[stack[-1]][symbol])
        return action is not None or (terminal == END and stack[-1] == end)

    return set(filter(is_taken, (*patterns, END)))
