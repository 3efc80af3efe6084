"""Times: the texts that spell one, and how one is written. All are in UTC, to the microsecond."""

from __future__ import annotations

from datetime import UTC, date, datetime

import polars as pl

from uql_engine.graph.schema import TIME

_SPELLING = (
    r"^\s*(?<year>\d{4})[-/](?<month>\d{1,2})[-/](?<day>\d{1,2})"
    r"(?:[ Tt](?<hour>\d{1,2}):(?<minute>\d{1,2})(?::(?<second>\d{1,2})(?:\.(?<fraction>\d+))?)?"
    r"\s*(?:[Zz]|(?<sign>[+-])(?<zone_hours>[01]\d|2[0-3])(?::?(?<zone_minutes>[0-5]\d))?)?)?\s*$"
)
_COMPACT_TIME = r"^(\d{4})(\d\d)(\d\d)[Tt]?(\d\d)(\d\d)(\d\d)"
_COMPACT_DATE = r"^(\d{4})(\d\d)(\d\d)$"
_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def parse_times(texts: pl.Series) -> pl.Series:
    """Read time text; what spells no time gives null."""
    spread = texts.str.replace(_COMPACT_TIME, "$1-$2-$3 $4:$5:$6").str.replace(_COMPACT_DATE, "$1-$2-$3")
    parts = spread.str.extract_groups(_SPELLING).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    whole = pl.format("{}-{}-{} {}:{}:{}", *map(number, _FIELDS[:6]))
    year_padded = pl.concat_str(pl.col("year"), whole.str.replace(r"^\d+", ""))
    seconds = year_padded.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    microseconds = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    zone = (number("zone_hours") * 60 + number("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    time = (seconds.cast(pl.Int64) + microseconds - zone * 60_000_000).cast(TIME)
    return parts.select(pl.when(number("second") < 60, in_range(time)).then(time)).to_series()


def in_range(times: pl.Expr) -> pl.Expr:
    """Tell which times lie in the years 1 to 9999."""
    return times.is_between(datetime.min, datetime.max)


def format_times(times: pl.Expr) -> pl.Expr:
    """Write times as `2023-03-01 00:00:00`, plus `.ffffff` if that is not zero."""
    return times.dt.to_string("%Y-%m-%d %H:%M:%S%.6f").str.strip_suffix(".000000")


def in_utc(time: date) -> datetime:
    """Turn a Python date or time into a naive time in UTC."""
    if not isinstance(time, datetime):
        return datetime(time.year, time.month, time.day)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
