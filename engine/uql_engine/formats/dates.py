"""Reads times in the spellings that files have, beyond the year-first ones of the language."""

from __future__ import annotations

from datetime import UTC, datetime

import polars as pl

from uql_engine.errors import ArgumentError
from uql_engine.graph.schema import TIME
from uql_engine.times import in_range, parse_times

_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\.?"
)
_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DAY = r"(\d{1,2})(?:st|nd|rd|th|\.)?"
_NAMED_MONTHS = {rf"^{_DAY}[ -]{_MONTH}[ ,-]+(\d{{4}}),?": "$3-$2-$1", rf"^{_MONTH} {_DAY},? (\d{{4}}),?": "$3-$1-$2"}
_YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}),?"
# What a cell starts with if it is a date at all. Digits alone are numbers unless a type says otherwise.
DATE_LIKE = "(?i)" + "|".join((r"^\d{4}[-/.]\d{1,2}[-/.]\d", _YEAR_LAST, *_NAMED_MONTHS))


class AmbiguousCellError(Exception):
    """The cell in `row` has two readings. `advice` names them and the option that chooses."""

    def __init__(self, row: int, advice: str) -> None:
        self.row, self.advice = row, advice


def read_times(texts: pl.Series, date_format: str | None = None) -> pl.Series:
    """Return the time that each cell spells, or null. A `date_format` is tried first."""
    if date_format is not None:
        times = in_format(texts, date_format)
        return times if times.null_count() == texts.null_count() else times.fill_null(parse_times(texts))
    distinct = texts.drop_nulls().unique(maintain_order=True)
    times = _year_first(distinct)
    if times.null_count():
        spelt = _with_numeric_months(distinct.str.to_lowercase().str.strip_suffix(" utc"))
        day_first, month_first = (_with_half_days(spelt.str.replace(_YEAR_LAST, to)) for to in ("$3-$2-$1", "$3-$1-$2"))
        differs = day_first != month_first
        dotted = distinct.filter(differs).str.contains(r"^\d+\.").all()  # dots are written day first only
        if day_first.null_count() == month_first.null_count() and not dotted:
            example = distinct.filter(differs)[0]
            raise AmbiguousCellError(texts.index_of(example) or 0, _day_or_month_advice(example))
        times = month_first if month_first.null_count() < day_first.null_count() else day_first
    return texts.replace_strict(distinct, times, default=None, return_dtype=TIME)


def in_format(texts: pl.Series, date_format: str) -> pl.Series:
    """Read cells by a strftime pattern. One that has no time of day also reads dates that are followed by one."""
    patterns = [date_format]
    if not any(hour in date_format for hour in ("%H", "%I", "%T", "%R", "%s")):
        patterns += [f"{date_format} {clock}" for clock in ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")]
    readings = (pl.first().str.to_datetime(pattern, time_unit="us", strict=False) for pattern in patterns)
    time = pl.coalesce(reading.dt.replace_time_zone(None) for reading in readings)
    return texts.to_frame().select(pl.when(in_range(time)).then(time)).to_series()


def check_date_format(date_format: str) -> None:
    """A pattern is usable if it reads a time that it has written."""
    try:
        written = pl.Series([datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC)]).dt.to_string(date_format)
        usable = "%" in date_format and in_format(written, date_format).count()
    except pl.exceptions.PolarsError:
        usable = False
    if not usable:
        raise ArgumentError(f'"date_format" takes a pattern such as "%d/%m/%Y", not "{date_format}".')


def _year_first(texts: pl.Series) -> pl.Series:
    """The usual ISO forms are read directly, which is many times faster than the general rule."""
    if len(texts) > 1000 and texts.str.contains(r"^[1-9]\d{3}-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?Z?$").all():
        plain = texts.str.strip_suffix("Z").str.replace("T", " ", literal=True)
        return plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return parse_times(texts)


def _with_numeric_months(texts: pl.Series) -> pl.Series:
    for spelling, year_first in _NAMED_MONTHS.items():
        texts = texts.str.replace(spelling, year_first)
    texts = texts.str.replace(r"^(\d{4}-[a-z]{3})[a-z]*", "$1").str.replace(r"^(\d{4})\.(\d+)\.(\d+)", "$1-$2-$3")
    return texts.str.replace_many({f"-{name}-": f"-{number}-" for number, name in enumerate(_MONTH_NAMES, 1)})


def _with_half_days(texts: pl.Series) -> pl.Series:
    """Read year-first times that may end in am or pm."""
    clock = texts.str.replace(r" 12(:[\d:.]+ ?[ap]m)$", " 0$1").str.replace(r" ?[ap]m$", "")
    afternoon = texts.str.contains(r" (?:0?\d|1[0-2]):[\d:.]+ ?pm$").cast(pl.Int64)
    return (parse_times(clock).cast(pl.Int64) + afternoon * 12 * 3600 * 10**6).cast(TIME)


def _day_or_month_advice(example: str) -> str:
    mark = "/" if "/" in example[:3] else "-"
    day_first, month_first = mark.join(("%d", "%m", "%Y")), mark.join(("%m", "%d", "%Y"))
    return f'may have the day or the month first. Add date_format: "{day_first}" or date_format: "{month_first}".'
