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
_PLAIN_ISO = r"^[1-9]\d{3}-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?Z?$"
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
    if texts.str.contains(_PLAIN_ISO).all():  # many times faster than the general rule
        plain = texts.str.strip_suffix("Z").str.replace("T", " ", literal=True)
        return plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    # Days and times of day are each far fewer than their pairs, so each distinct one is read once.
    text = pl.first()
    cut = text.str.find(r"[ Tt]\d{1,2}:").fill_null(text.str.len_bytes())
    days, clocks = texts.to_frame().select(day=text.str.head(cut), clock=text.str.slice(cut)).get_columns()
    day_texts, clock_texts = (part.drop_nulls().unique(maintain_order=True) for part in (days, clocks))
    try:
        midnights = days.replace_strict(day_texts, _read_days(day_texts), default=None, return_dtype=TIME)
    except AmbiguousCellError as doubt:
        raise AmbiguousCellError(days.index_of(day_texts[doubt.row]) or 0, doubt.advice) from None
    since_midnight = clocks.replace_strict(clock_texts, _read_clocks(clock_texts), default=None, return_dtype=pl.Int64)
    times = (midnights.cast(pl.Int64) + since_midnight).cast(TIME)
    return times.to_frame().select(pl.when(in_range(text)).then(text)).to_series()


def in_format(texts: pl.Series, date_format: str) -> pl.Series:
    """Read cells by a strftime pattern. One that has no time of day also reads dates that are followed by one."""
    patterns = [date_format]
    if not any(hour in date_format for hour in ("%H", "%I", "%T", "%R", "%s")):
        patterns += [f"{date_format} {clock}" for clock in ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")]
    readings = (pl.first().str.to_datetime(pattern, time_unit="us", strict=False) for pattern in patterns)
    time = pl.coalesce(reading.dt.replace_time_zone(None) for reading in readings)
    return texts.to_frame().select(pl.when(in_range(time)).then(time)).to_series()


def since_1970(texts: pl.Series) -> pl.Series:
    """Read cells as Unix seconds, with any fraction down to microseconds."""
    micros = (pl.first().cast(pl.Decimal(38, 9), strict=False) * 10**6).floor().cast(pl.Int64, strict=False)
    time = pl.when(micros.is_between(-(10**18), 10**18)).then(micros).cast(TIME)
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


def _read_days(texts: pl.Series) -> pl.Series:
    """Whether the day or the month comes first is settled by which reading makes more of the texts dates."""
    spelt = _with_numeric_months(texts.str.to_lowercase())
    day_first, month_first = (parse_times(spelt.str.replace(_YEAR_LAST, order)) for order in ("$3-$2-$1", "$3-$1-$2"))
    if day_first.null_count() != month_first.null_count():
        return min(day_first, month_first, key=pl.Series.null_count)
    doubtful = (day_first != month_first) & ~texts.str.contains(r"^\d+\.")  # dots are written day first only
    if (row := doubtful.index_of(True)) is not None:
        raise AmbiguousCellError(row, _day_or_month_advice(texts[row]))
    return day_first


def _with_numeric_months(texts: pl.Series) -> pl.Series:
    for spelling, year_first in _NAMED_MONTHS.items():
        texts = texts.str.replace(spelling, year_first)
    texts = texts.str.replace(r"^(\d{4}-[a-z]{3})[a-z]*", "$1").str.replace(r"^(\d{4})\.(\d+)\.(\d+)", "$1-$2-$3")
    return texts.str.replace_many({f"-{name}-": f"-{number}-" for number, name in enumerate(_MONTH_NAMES, 1)})


def _read_clocks(texts: pl.Series) -> pl.Series:
    """Return the microseconds from midnight in UTC to times of day such as ` 2:30 pm` or `T14:30+01:00`."""
    texts = texts.str.to_lowercase().str.strip_suffix(" utc")
    clock = texts.str.replace(r" 12(:[\d:.]+ ?[ap]m)$", " 0$1").str.replace(r" ?[ap]m$", "")
    afternoon = texts.str.contains(r" (?:0?\d|1[0-2]):[\d:.]+ ?pm$").cast(pl.Int64)
    return parse_times("1970-01-01" + clock).cast(pl.Int64) + afternoon * 12 * 3600 * 10**6


def _day_or_month_advice(example: str) -> str:
    mark = "/" if "/" in example[:3] else "-"
    day_first, month_first = mark.join(("%d", "%m", "%Y")), mark.join(("%m", "%d", "%Y"))
    return f'may have the day or the month first. Add date_format: "{day_first}" or date_format: "{month_first}".'
