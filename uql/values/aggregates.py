"""The table of aggregates. Each checks its column, reduces it with a Polars expression, and checks the result."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl
from msgspec import Struct

from uql.values.convert import assemble
from uql.values.kinds import HIGHEST_INTEGER, NUMBERS, bounds, described, kind_of, simplified, variants
from uql.values.operation import finite, to_int64
from uql_engine.errors import MismatchError


class Aggregate(Struct, frozen=True):
    """`reduce` gets a group's values and, if `ranks`, their order. `partial` names the aggregate that combines the
    results of parts of a group, where there is one; the rows of such a group need not all be held at once.
    """

    reduce: Callable[[pl.Expr, pl.Expr], pl.Expr]
    prepare: Callable[[pl.Series], pl.Series] = lambda values: values
    finish: Callable[[pl.Series], pl.Series] = lambda results: results
    ranks: bool = False
    partial: str | None = None


def _numbers(values: pl.Series) -> pl.Series:
    values = simplified(values)
    if values.null_count() == len(values) and kind_of(values) not in NUMBERS:
        return pl.Series([None], dtype=pl.Int64).new_from_index(0, len(values))
    if kind_of(values) == "mixed":
        return assemble(len(values), [(rows, _doubles(part)) for rows, part in variants(values)])
    if kind_of(values) not in NUMBERS:
        raise MismatchError(f"needs numbers, not {described(kind_of(values))}")
    return values


def _doubles(values: pl.Series) -> pl.Series:
    return _numbers(values).cast(pl.Float64)


def _summable(values: pl.Series) -> pl.Series:
    numbers = _numbers(values)
    might_wrap = numbers.dtype == pl.Int64 and max(map(abs, bounds(numbers))) * len(numbers) > HIGHEST_INTEGER
    return numbers.cast(pl.Int128) if might_wrap else numbers


def _checked(results: pl.Series) -> pl.Series:
    return finite(results) if results.dtype.is_float() else to_int64(results)


def _picked(pick: Callable[[pl.Expr], pl.Expr]) -> Callable[[pl.Expr, pl.Expr], pl.Expr]:
    return lambda values, order: values.get(pick(order), null_on_oob=True)


AGGREGATES: dict[str, Aggregate] = {
    "count": Aggregate(lambda values, _: values.count().cast(pl.Int64), partial="sum"),
    "sum": Aggregate(lambda values, _: values.sum(), _summable, _checked, partial="sum"),
    "avg": Aggregate(lambda values, _: values.mean(), _doubles, finite),
    "stddev": Aggregate(lambda values, _: values.std(ddof=0), _doubles, finite),
    "min": Aggregate(_picked(pl.Expr.arg_min), ranks=True, partial="min"),
    "max": Aggregate(_picked(pl.Expr.arg_max), ranks=True, partial="max"),
    "collect": Aggregate(lambda values, _: values.drop_nulls().implode()),
}
