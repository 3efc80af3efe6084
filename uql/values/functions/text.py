"""Functions of text. Positions count code points from 0."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import polars as pl

from uql.values.kinds import aligned
from uql.values.operation import Operation, compute
from uql_engine.errors import ArgumentError

_LONGEST_TEXT = 2**32


def _of_text(name: str, formula: Callable[..., pl.Expr], arguments: int = 1) -> Operation:
    return Operation(name, partial(compute, formula), ("text",) * arguments, can_fail=False)


def _part(name: str, formula: Callable[..., pl.Expr], counts: int = 1) -> Operation:
    def run(texts: pl.Series, *numbers: pl.Series) -> pl.Series:
        if any(((number < 0) & texts.is_not_null()).any() for number in numbers):
            raise ArgumentError("a position or length cannot be negative")
        return compute(formula, *aligned(texts, *(number.clip(0, _LONGEST_TEXT).cast(pl.Int64) for number in numbers)))

    return Operation(name, run, ("text", *["integer"] * counts))


def _substring(text: pl.Expr, start: pl.Expr, length: pl.Expr) -> pl.Expr:
    return pl.when(length.is_not_null()).then(text.str.slice(start, length))


def _replace(text: pl.Expr, old: pl.Expr, new: pl.Expr) -> pl.Expr:
    return pl.when(old == "", new.is_not_null()).then(text).otherwise(text.str.split(old).list.join(new))


FUNCTIONS = [
    _of_text("lower", lambda text: text.str.to_lowercase()),
    _of_text("upper", lambda text: text.str.to_uppercase()),
    _of_text("reverse", lambda text: text.str.split("").list.reverse().list.join("")),
    _of_text("trim", lambda text: text.str.strip_chars()),
    _of_text("ltrim", lambda text: text.str.strip_chars_start()),
    _of_text("rtrim", lambda text: text.str.strip_chars_end()),
    _of_text("startsWith", lambda text, start: text.str.starts_with(start), 2),
    _of_text("endsWith", lambda text, end: text.str.ends_with(end), 2),
    _of_text("split", lambda text, separator: text.str.split(separator), 2),
    Operation("replace", lambda *texts: compute(_replace, *aligned(*texts)), ("text",) * 3),
    _part("left", lambda text, length: text.str.head(length)),
    _part("right", lambda text, length: text.str.tail(length)),
    _part("substring", _substring, 2),
]
