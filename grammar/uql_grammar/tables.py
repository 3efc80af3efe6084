"""The LALR tables that Lark makes of the grammar, as plain data.

Making them takes a while, so it is done when the package is built. If the grammar has been edited since, they are made
on first use and kept beside the bytecode.
"""

from __future__ import annotations

import json
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lark import Lark

_FOLDER = Path(__file__).parent


class Tables(NamedTuple):
    """`actions[state][symbol]` is the state to shift or go to or, if negative, `~` the rule to reduce by."""

    patterns: dict[str, str]  # by terminal, in the order in which to try them
    ignored: str  # a pattern of what may stand between tokens
    rules: list[tuple[str, int, str | None]]  # the symbol, the number of its parts, and the method that builds it
    actions: list[dict[str, int]]  # a state's terminals come first, and in order
    start: int
    end: int


@cache
def tables() -> Tables:
    kept = _FOLDER / "__pycache__" / _file_name()
    for path in (_FOLDER / kept.name, kept):
        with suppress(OSError, ValueError):
            return Tables(*json.loads(path.read_bytes()))
    made = _tables_of(lark_parser())
    with suppress(OSError):
        kept.write_text(json.dumps(made))
    return made


def write_tables(folder: Path) -> None:
    """Put the tables into a copy of this package, in place of any older ones."""
    for older in folder.glob("*.tables"):
        older.unlink()
    (folder / _file_name()).write_text(json.dumps(_tables_of(lark_parser()), separators=(",", ":")))


def lark_parser(transformer: object = None) -> Lark:
    from lark import Lark

    grammar = (_FOLDER / "uql.lark").read_text(encoding="utf-8")
    options = {"keep_all_tokens": True, "maybe_placeholders": False, "transformer": transformer}
    return Lark(grammar, start="statement", parser="lalr", **options)


def _file_name() -> str:
    return f"{zlib.crc32((_FOLDER / 'uql.lark').read_bytes() + Path(__file__).read_bytes()):08x}.tables"


def _tables_of(lark: Lark) -> Tables:
    terminals = sorted(lark.terminals, key=lambda each: (-each.priority, -each.pattern.max_width, each.name))
    patterns = {each.name: each.pattern.to_regexp() for each in terminals}
    ignored = f"(?:{'|'.join(map(patterns.pop, lark.ignore_tokens))})*+"
    rules = []
    for rule in lark.rules:
        only_passes_on = rule.options.expand1 and not rule.alias and len(rule.expansion) == 1  # as `?sum: product`
        method = None if only_passes_on else str(rule.alias or rule.origin.name)
        rules.append((str(rule.origin.name), len(rule.expansion), method))
    numbers = {rule: ~index for index, rule in enumerate(lark.rules)}
    automaton = lark.parse_interactive().parser_state.parse_conf
    actions = [
        {str(symbol): numbers.get(row[symbol][1], row[symbol][1]) for symbol in (*patterns, *row) if symbol in row}
        for _, row in sorted(automaton.states.items())
    ]
    return Tables(patterns, ignored, rules, actions, automaton.start_state, automaton.end_state)
