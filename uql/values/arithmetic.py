"""Arithmetic by the language's rules. Those of Polars differ in overflow, in `% 0` and in the sign of `%`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from uql.values.kinds import HIGHEST_INTEGER, LOWEST_INTEGER, NUMBERS, aligned, bounds, described, kind_of
from uql.values.operation import finite, to_int64
from uql_engine import arrays
from uql_engine.errors import DataError, MismatchError


def exactly(combine: Callable[[Any, Any], Any], left: pl.Series, right: pl.Series) -> pl.Series:
    """`+`, `-` or `*` on numbers."""
    if "double" in (kind_of(left), kind_of(right)):
        return finite(combine(left.cast(pl.Float64), right.cast(pl.Float64)))
    corners = [combine(a, b) for a in bounds(left) for b in bounds(right)]
    if left.dtype == right.dtype == pl.Int64 and min(corners) >= LOWEST_INTEGER and max(corners) <= HIGHEST_INTEGER:
        return combine(left, right)
    return to_int64(combine(left.cast(pl.Int128), right.cast(pl.Int128)))


def add(left: pl.Series, right: pl.Series) -> pl.Series:
    kinds = {kind_of(left), kind_of(right)}
    if kinds == {"text"}:
        return left + right
    if not kinds <= NUMBERS:
        raise MismatchError(f"cannot add {described(kind_of(left))} and {described(kind_of(right))}")
    return exactly(operator.add, left, right)


def negate(numbers: pl.Series) -> pl.Series:
    return exactly(operator.mul, numbers, pl.Series([-1]))


def divide(left: pl.Series, right: pl.Series) -> pl.Series:
    return _by_nonzero(np.divide, left.cast(pl.Float64), right.cast(pl.Float64))


def remainder(left: pl.Series, right: pl.Series) -> pl.Series:
    if "double" in (kind_of(left), kind_of(right)):
        return _by_nonzero(np.fmod, left.cast(pl.Float64), right.cast(pl.Float64))
    if left.dtype == right.dtype == pl.Int64:
        return _by_nonzero(np.fmod, left, right)
    _refuse_zero(left, right)
    left, right = (side.cast(pl.Int128) for side in aligned(left, right))
    return to_int64(left.abs() % right.abs() * left.sign())


def _by_nonzero(function: np.ufunc, left: pl.Series, right: pl.Series) -> pl.Series:
    """NumPy divides, since Polars multiplies by the reciprocal of a scalar, which can be off in the last digit."""
    _refuse_zero(left, right)
    plain = [(side.fill_null(1) if side.null_count() else side).to_numpy() for side in (left, right)]
    with np.errstate(all="ignore"):
        result = pl.Series(function(*plain))
    if left.null_count() or right.null_count():
        result = arrays.null_like(result, *aligned(left, right))
    return finite(result) if function is np.divide else result


def _refuse_zero(left: pl.Series, right: pl.Series) -> None:
    zero = right == 0
    if zero.any() and (zero & left.is_not_null()).any():
        raise DataError("division by zero")
