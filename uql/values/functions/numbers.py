"""Functions of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np
import polars as pl

from uql.values.convert import row_by_row
from uql.values.kinds import HIGHEST_INTEGER, LOWEST_INTEGER, aligned, kind_of
from uql.values.operation import INTEGER_OVERFLOW, Operation, compute, finite, to_int64
from uql_engine import arrays
from uql_engine.errors import DataError

_MOST_DIGITS = 400  # more than any double has on either side of the point
_EXACT_POWERS_OF_TEN = 22


def _of_doubles(name: str, formula: Callable[..., pl.Expr], arguments: int = 1) -> Operation:
    def run(*numbers: pl.Series) -> pl.Series:
        return finite(compute(formula, *(number.cast(pl.Float64) for number in numbers)))

    return Operation(name, run, ("number",) * arguments)


def _to_whole(name: str, step: Callable[[pl.Series], pl.Series]) -> Operation:
    return Operation(name, lambda x: x if kind_of(x) == "integer" else to_int64(step(x)), ("number",))


def _absolute(numbers: pl.Series) -> pl.Series:
    return numbers.abs() if kind_of(numbers) == "double" else to_int64(numbers.cast(pl.Int128).abs())


def _round(numbers: pl.Series, digits: pl.Series | None = None) -> pl.Series:
    numbers, digits = aligned(numbers, pl.Series([0]) if digits is None else digits.clip(-_MOST_DIGITS, _MOST_DIGITS))
    if kind_of(numbers) == "integer":
        if (digits >= 0).all():
            return arrays.null_like(numbers, digits)
        return row_by_row(_round_integer, numbers, digits)
    values, places = numbers.fill_null(0).to_numpy(), digits.cast(pl.Int64).fill_null(0).to_numpy()
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(places, 0, _EXACT_POWERS_OF_TEN)
        scaled = np.abs(values) * scale
        rounded = np.copysign(np.floor(scaled + 0.5) / scale, values) + 0.0
        # Scaling can tip a value that is near a half, so the decimal digits decide those.
        clear = (np.abs(scaled % 1 - 0.5) > 1e-3) & (scaled < 1e12) & (places >= 0) & (places <= _EXACT_POWERS_OF_TEN)
    doubtful = zip(values[~clear].tolist(), places[~clear].tolist(), strict=True)
    rounded[~clear] = [float(_round_exactly(value, place)) for value, place in doubtful]
    return finite(arrays.null_like(pl.Series(rounded), numbers, digits))


def _round_integer(number: int, places: int) -> int:
    rounded = int(_round_exactly(number, places))
    if places < 0 and not LOWEST_INTEGER <= rounded <= HIGHEST_INTEGER:
        raise DataError(INTEGER_OVERFLOW)
    return rounded


def _round_exactly(number: float, places: int) -> Decimal:
    return Decimal(repr(number)).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=3 * _MOST_DIGITS))


FUNCTIONS = [
    Operation("abs", _absolute, ("number",)),
    _to_whole("ceil", pl.Series.ceil),
    _to_whole("floor", pl.Series.floor),
    Operation("round", _round, ("number", "integer"), optional=1),
    Operation("pi", lambda: pl.Series([math.pi]), ()),
    _of_doubles("pow", pl.Expr.pow, 2),
    _of_doubles("sqrt", pl.Expr.sqrt),
    _of_doubles("exp", pl.Expr.exp),
    _of_doubles("log", lambda x: pl.when(x == 0).then(math.nan).otherwise(x.log())),
    _of_doubles("sin", pl.Expr.sin),
    _of_doubles("cos", pl.Expr.cos),
    _of_doubles("tan", pl.Expr.tan),
    _of_doubles("cot", lambda x: pl.when(x == 0).then(math.nan).otherwise(x.cot())),
    _of_doubles("asin", pl.Expr.arcsin),
    _of_doubles("acos", pl.Expr.arccos),
    _of_doubles("atan", pl.Expr.arctan),
]
