"""Functions of times."""

from __future__ import annotations

import re
from collections.abc import Callable

import polars as pl

from uql.values.convert import assemble
from uql.values.kinds import aligned, take_rows
from uql.values.operation import Operation, compute, for_each_distinct
from uql_engine import arrays
from uql_engine.errors import ArgumentError, DataError, suggestion
from uql_engine.graph.schema import TIME
from uql_engine.times import in_range

_MICROSECONDS = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}
_MONTHS = {"year": 12, "month": 1}
_MOST_YEARS = 10_000
_FORMAT_CODES = {"e": "%-d", "G": "%Y", "g": "%y", "Ez": "+00:00", "z": "+0000", "Z": "UTC", "f": "%6f"}
_PLAIN_CODES = "aAbBcCdDFhHIjklmMnpPrRsStTuUVwWxXyY%"


def _part(name: str, formula: Callable[[pl.Expr], pl.Expr]) -> Operation:
    return Operation(name, lambda times: compute(formula, times).cast(pl.Int64), ("time",))


def _by_unit(function: Callable[[pl.Series, pl.Series, str], pl.Series], *allowed: str) -> Callable[..., pl.Series]:
    def run(first: pl.Series, second: pl.Series, units: pl.Series) -> pl.Series:
        first, second, units = aligned(first, second, units.str.to_lowercase())
        parts = []
        for unit in units.drop_nulls().unique():
            if unit not in allowed:
                raise ArgumentError(
                    f'the unit is one of {", ".join(allowed)}, not "{unit}".{suggestion(unit, allowed)}'
                )
            rows = (units == unit).arg_true().to_numpy()
            parts.append((rows, function(take_rows(first, rows), take_rows(second, rows), unit)))
        return assemble(len(units), parts)

    return run


def _add(times: pl.Series, amounts: pl.Series, unit: str) -> pl.Series:
    # Clipped amounts still land outside the range of times, and cannot overflow on the way.
    if unit in _MONTHS:
        months = amounts.clip(-12 * _MOST_YEARS, 12 * _MOST_YEARS).cast(pl.Int64) * _MONTHS[unit]
        later = compute(lambda time, count: time.dt.offset_by(count.cast(pl.String) + "mo"), times, months)
    else:
        most = _MOST_YEARS * 366 * _MICROSECONDS["day"] // _MICROSECONDS[unit]
        later = (times.cast(pl.Int64) + amounts.clip(-most, most).cast(pl.Int64) * _MICROSECONDS[unit]).cast(TIME)
    if not compute(in_range, later).all():
        raise DataError("overflow: the time is outside the years 1 to 9999")
    return later


def _difference(end: pl.Series, start: pl.Series, unit: str) -> pl.Series:
    elapsed = end.cast(pl.Int64) - start.cast(pl.Int64)
    return elapsed.abs() // _MICROSECONDS[unit] * elapsed.sign()


def _format(times: pl.Series, pattern: str) -> pl.Series:
    def translate(code: re.Match[str]) -> str:
        if code[1] not in _FORMAT_CODES and not (code[1] and code[1] in _PLAIN_CODES):
            raise ArgumentError(f'"{code[0]}" is not a format code')
        return _FORMAT_CODES.get(code[1], code[0])

    # The added letter keeps Polars from reading a pattern such as "iso" as the name of a format.
    texts = times.dt.to_string("_" + re.sub(r"%(Ez|.?)", translate, pattern, flags=re.DOTALL)).str.slice(1)
    return arrays.null_like(texts, times)


FUNCTIONS = [
    _part("year", lambda time: time.dt.year()),
    _part("month", lambda time: time.dt.month()),
    _part("day", lambda time: time.dt.day()),
    _part("dayOfWeek", lambda time: time.dt.weekday() % 7 + 1),
    Operation("dateAdd", _by_unit(_add, *_MONTHS, *_MICROSECONDS), ("time", "integer", "text")),
    Operation("dateDiff", _by_unit(_difference, *_MICROSECONDS), ("time", "time", "text")),
    Operation("dateFormat", lambda times, patterns: for_each_distinct(patterns, times, _format), ("time", "text")),
]
