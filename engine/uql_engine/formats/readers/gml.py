"""Reads GML: nested lists of keys and values. `graphics [x 1]` gives the property `graphics_x`."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from uql_engine.errors import FileError, LimitError
from uql_engine.formats.headings import FROM, ID, TO
from uql_engine.formats.readers.header import Reading
from uql_engine.formats.readers.networks import Gatherer
from uql_engine.formats.readers.sources import read_utf8
from uql_engine.formats.report import shown
from uql_engine.formats.table import Network
from uql_engine.graph.schema import Kind

Pairs = list[tuple[Token, "Token | Pairs"]]

MOST_NESTED = 8
_GRAMMAR = r"""
    pairs: (WORD (WORD | TEXT | "[" pairs "]"))*
    WORD: /[^\s\[\]"#][^\s\[\]"]*/
    TEXT: /"[^"]*"/
    %ignore /\s+/
    %ignore /#[^\r\n]*/
"""
_KEYS: dict[Kind, dict[str, str]] = {"node": {"id": ID}, "edge": {"source": FROM, "target": TO}}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w+);")


class _ToPairs(Transformer[Token, Pairs]):
    def pairs(self, items: list[Any]) -> Pairs:
        return list(zip(items[::2], items[1::2], strict=True))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="pairs", parser="lalr", lexer="basic", transformer=_ToPairs())


def read_gml(path: Path, reading: Reading) -> Network:
    text = read_utf8(path, reading.options.encoding).decode()
    try:
        top: Any = _parser().parse(text)
    except UnexpectedInput as error:
        found = text[error.pos_in_stream or 0 :].partition("\n")[0]
        raise FileError(f"{path}, line {error.line}: the GML cannot be read at {shown(found)}.") from None
    graphs = [value for key, value in top if key.lower() == "graph" and isinstance(value, list)]
    if len(graphs) != 1:
        raise FileError(f"{path}: a GML file holds one graph [ ... ], but this one has {len(graphs)}.")
    gatherer, directed = Gatherer(str(path)), False
    for key, value in graphs[0]:
        if key.lower() in _KEYS and isinstance(value, list):
            kind: Kind = "node" if key.lower() == "node" else "edge"
            gatherer.add(kind, _record(value, _KEYS[kind], path), key.line)
        elif key.lower() == "directed":
            directed = value not in ("0", "false")
    return gatherer.network(directed=directed)


def _record(pairs: Pairs, roles: dict[str, str], path: Path) -> dict[str, Any]:
    """A key that is repeated gives a list."""
    values: dict[str, list[Any]] = {}
    for name, token in _flattened(pairs, (), path):
        role = roles.get(name.lower())
        values.setdefault(role or name, []).append(_text(token) if role else _value(token))
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def _flattened(pairs: Pairs, outer: tuple[str, ...], path: Path) -> Iterator[tuple[str, Token]]:
    for key, value in pairs:
        if not isinstance(value, list):
            yield "_".join((*outer, key)), value
        elif len(outer) == MOST_NESTED:
            raise LimitError(f"{path}, line {key.line}: lists are nested more than {MOST_NESTED} deep.")
        else:
            yield from _flattened(value, (*outer, key), path)


def _text(token: Token) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), token.strip('"'))


def _value(token: Token) -> int | float | str:
    try:
        return int(token) if _INTEGER.fullmatch(token) else float(token)
    except ValueError:
        return _text(token)
