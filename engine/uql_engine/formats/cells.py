"""Gives a column its property type, judged on every row, and turns its cells into values of that type."""

from __future__ import annotations

import json
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from uql_engine import arrays
from uql_engine.formats.dates import DATE_LIKE, AmbiguousCellError, in_format, read_times, since_1970
from uql_engine.formats.table import Inference
from uql_engine.graph.schema import TIME, dtype_of, type_name_of
from uql_engine.times import format_times

# Among numbers or times these stand for a missing value. Among text, and as ids, they are text like any other.
NULL_WORDS = ("", "na", "n/a", "#n/a", "null", "none", "\\n", "-")
_TRUTHS = {"true": True, "false": False}
_DECLARED_TRUTHS = {**_TRUTHS, "1": True, "0": False, "yes": True, "no": False, "t": True, "f": False}
_CODE = r"^(?:[-+]?0\d|\+\d{7})"  # a postcode or a phone number, which would not survive as a number
_GROUP_SPACES = " \u00a0\u202f'"
_NUMBER_LIKE = rf"(?i)^[-+−]?(?:[\d.,][\d.,{_GROUP_SPACES}]*(?:e[-+]?\d+)?|nan|inf|infinity)$"
_WITH_UNIT = r"^-?(?:\p{Sc} ?-?\d[\d.,]*|\d[\d.,]*(?: ?[\p{Sc}%]| \pL{1,3}))$"
_FIRST_LOOK = 64  # rows that rule out most types before the whole column is tried


class Spelling(Struct, frozen=True):
    """How a column's text is written. `usual_decimal` is the mark to assume if the cells allow either."""

    inference: Inference = "all"
    decimal: str | None = None
    usual_decimal: str | None = "."
    date_format: str | None = None


class Typed(NamedTuple):
    type: str
    values: pl.Series


def infer(cells: pl.Series, spelling: Spelling) -> Typed:
    """Return the narrowest type that holds every cell. Columns that are not text have a stored type already."""
    if cells.dtype == pl.Int64 and spelling.date_format and spelling.inference == "all":
        times = in_format(cells.cast(pl.String), spelling.date_format)
        if "%Y" in spelling.date_format and times.null_count() == cells.null_count():
            return Typed("datetime", times)
    if cells.dtype != pl.String or spelling.inference == "none":
        return Typed(type_name_of(cells.dtype) or "string", cells)
    first = _without_null_words(cells.drop_nulls().head(_FIRST_LOOK))
    for type_name in (
        ("datetime", "int64", "uint64", "double", "bool") if spelling.inference == "all" else ("datetime",)
    ):
        if not _looks_like(first, type_name, spelling):
            continue
        present = cells
        values = _parse(cells, type_name, spelling, declared=False)
        if values.null_count() > cells.null_count():
            present = _without_null_words(cells)
        if values.null_count() == present.null_count() < len(cells) and _keeps_meaning(present, values, spelling):
            return Typed(type_name, values)
    return Typed("string", cells)


def convert(cells: pl.Series, type_name: str, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """Return the cells as values of a declared type, and a mask of those that are no such value."""
    dtype = dtype_of(type_name)
    if cells.dtype == dtype and not type_name.startswith("timestamp"):
        return cells, arrays.nulls(len(cells), pl.Boolean).is_not_null()
    if isinstance(dtype, pl.List):
        return _convert_lists(cells, type_name.removesuffix("[]"), spelling)
    if cells.dtype != pl.String:
        cells, spelling = as_text(cells), Spelling(decimal=".", date_format=spelling.date_format)
    values = cells if dtype == pl.String else _parse(cells, type_name, spelling, declared=True)
    if values.null_count() > cells.null_count():
        cells = _without_null_words(cells)
    return values, values.is_null() & cells.is_not_null()


def as_text(values: pl.Series) -> pl.Series:
    """Write values so that `convert` reads them back exactly. Lists and objects become JSON."""
    if values.dtype == pl.Datetime:
        return values.to_frame().select(format_times(pl.first())).to_series()
    if not values.dtype.is_nested():
        return values.cast(pl.String)
    texts = [
        value if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values.to_list()
    ]
    return pl.Series(values.name, texts, pl.String)


def first_misfit(cells: pl.Series, spelling: Spelling) -> tuple[int, str] | None:
    """In a text column of mostly numbers or times, return the row of the first cell that is none, and the word."""
    first = cells.drop_nulls().head(_FIRST_LOOK)
    if len(first) and first.str.contains(_WITH_UNIT).all():
        return cells.is_not_null().arg_max() or 0, "plain number"
    for word, type_name, pattern in (("time", "datetime", DATE_LIKE), ("number", "double", _NUMBER_LIKE)):
        if 2 * first.str.contains(pattern).sum() > len(first):
            try:
                values, unfit = convert(cells, type_name, spelling)
            except AmbiguousCellError:
                unfit = ~_without_null_words(cells).str.contains(pattern)
                values = cells.filter(~unfit)
            if unfit.any() and values.count() >= unfit.sum():
                return unfit.arg_max() or 0, word
    return None


def _without_null_words(cells: pl.Series) -> pl.Series:
    return arrays.keep_where(cells, ~cells.str.to_lowercase().is_in(NULL_WORDS))


def _looks_like(first: pl.Series, type_name: str, spelling: Spelling) -> bool:
    if type_name == "datetime":
        in_given_format = spelling.date_format and in_format(first, spelling.date_format).count()
        return bool(in_given_format or first.str.contains(DATE_LIKE).all())
    if type_name == "double":
        return first.str.contains(_NUMBER_LIKE).all()
    return _parse(first, type_name, spelling, declared=False).null_count() == first.null_count()


def _keeps_meaning(cells: pl.Series, values: pl.Series, spelling: Spelling) -> bool:
    if values.dtype == TIME:
        return spelling.date_format is not None or cells.str.contains(DATE_LIKE).all()
    if values.dtype == pl.Float64:  # neither words such as NAN alone, nor integers too long for any integer type
        rounded = cells.filter(values.abs() >= 2**53).str.contains(r"^-?\d+$")
        if rounded.any() or not values.is_finite().any():
            return False
    return values.dtype == pl.Boolean or not cells.str.contains(_CODE).any()


def _parse(cells: pl.Series, type_name: str, spelling: Spelling, *, declared: bool) -> pl.Series:
    dtype = dtype_of(type_name)
    if dtype == pl.Boolean:
        truths = _DECLARED_TRUTHS if declared else _TRUTHS
        return cells.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Boolean)
    if dtype == TIME:
        return _parse_times(cells, type_name, spelling, declared=declared)
    if dtype.is_integer():
        values = cells.cast(dtype, strict=False)
        if not declared or values.null_count() == cells.null_count():
            return values
        return _with_decimal_points(cells, spelling).str.replace(r"\.0*$", "").cast(dtype, strict=False)
    values = _with_decimal_points(cells, spelling).cast(dtype, strict=False)
    if values.is_infinite().any():  # a number too large for the type is not infinity
        return arrays.keep_where(values, values.is_finite() | ~cells.str.contains(r"\d"))
    return values


def _parse_times(cells: pl.Series, type_name: str, spelling: Spelling, *, declared: bool) -> pl.Series:
    times = read_times(cells, spelling.date_format)
    if type_name == "timestamp":
        counted = since_1970(cells)
        return (times.fill_null(counted) if spelling.date_format else counted.fill_null(times)).dt.truncate("1s")
    if not declared or times.null_count() == cells.null_count():
        return times
    # Shorter numbers are as likely to be years, mistyped dates or a spreadsheet's days.
    return times.fill_null(since_1970(arrays.keep_where(cells, cells.str.contains(r"^\d{9,10}(?:\.|$)"))))


def _with_decimal_points(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Rewrite numbers such as `1.234,5` or `1,234.5` as `1234.5`."""
    usual = spelling.decimal or spelling.usual_decimal
    if usual == "." and cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    cells = cells.str.replace("−", "-", literal=True)
    fits = {mark: cells.str.contains(_number_pattern(mark)) for mark in ".,"}
    mark = spelling.decimal or max(".,", key=lambda mark: fits[mark].sum())
    if spelling.decimal is None and fits["."].sum() == fits[","].sum():
        either = fits["."] & fits[","] & cells.str.contains("," if usual == "." else "[.,]")
        if either.any() and _without_null_words(cells).count() == fits["."].sum():
            advice = 'may have a decimal mark or a thousands mark. Add decimal: "." or decimal: ",".'
            raise AmbiguousCellError(either.arg_max() or 0, advice)
    plain = cells.str.replace_all(f"[{_GROUP_SPACES}{_other(mark)}]", "").str.replace(",", ".", literal=True)
    return plain.zip_with(fits[mark], arrays.keep_where(cells, ~cells.str.contains(r"\d")))


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _number_pattern(mark: str) -> str:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{_GROUP_SPACES}{_other(mark)}]\d{{3}})+)"
    return rf"^[-+]?{whole}(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?$"


def _convert_lists(cells: pl.Series, member_type: str, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    if not isinstance(cells.dtype, pl.List):
        cells = pl.Series([_members(text) for text in as_text(cells)], dtype=pl.List(pl.String))
    members, lengths = arrays.flatten(cells)
    try:
        values, bad = convert(members, member_type, spelling)
    except AmbiguousCellError as doubt:
        raise AmbiguousCellError(int(lengths.cumsum().searchsorted(doubt.row, "right")), doubt.advice) from None
    return arrays.null_like(arrays.lists(values, lengths), cells), arrays.lists(bad, lengths).list.any()


def _members(text: str | None) -> list[str | None] | None:
    """Split a JSON array, or text such as `a;b`."""
    if not text:
        return None if text is None else []
    try:
        members = json.loads(text, parse_float=str, parse_int=str, parse_constant=str) if text[0] == "[" else None
    except (ValueError, RecursionError):
        members = None
    if members is None:
        return [member.strip() for member in text.split(";")]
    return [member if member is None or isinstance(member, str) else json.dumps(member) for member in members]
