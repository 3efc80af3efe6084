"""Cuts delimited text into rows of cells.

`split_rows` takes any text, and tells of each row its line and whether it is well formed. `split_regular` is many
times faster, and gives the same cells for text in which every line is a row of the same width.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import polars as pl

WHITESPACE = " "  # as a separator: any run of spaces and tabs
_BLANKS = " \t\u00a0"
_QUOTED = r'"(?:[^"]|"")*"'
_LIKE_ZLIB = (b"x^", b"x\x01", b"x\xda")  # Polars would try to decompress text that starts so
_SCAN_BYTES = 1 << 17


def split_rows(data: bytes, separator: str, first_line: int = 1) -> pl.DataFrame:
    """Return the columns `line`, `text`, `cells` (null where empty and not quoted) and `misquoted`."""
    between = r"[ \t]+" if separator == WHITESPACE else re.escape(separator)
    plain = r"[^ \t\n]*" if separator == WHITESPACE else rf"[^{between}\n]*"
    padding = "" if separator == WHITESPACE else f"[{_BLANKS.replace(separator, '')}]*"
    cell = f"(?:{padding}{_QUOTED}{padding}|{plain})"
    text, member = pl.col("text"), pl.element().str.strip_chars(_BLANKS)
    trimmed = text.str.strip_chars(_BLANKS) if separator == WHITESPACE else text
    if b'"' not in data:  # a newline in front keeps Polars from taking the text for compressed
        rows = pl.read_lines(b"\n" + data, name="text")[1:].with_row_index("line", first_line)
        cells = text.str.extract_all(r"[^ \t]+") if separator == WHITESPACE else text.str.split(separator)
        return rows.with_columns(cells=cells.list.eval(pl.when(member != "").then(member)), misquoted=False)
    whole = pl.Series("text", [data.removesuffix(b"\n") + b"\n"]).cast(pl.String)
    records = whole.str.extract_all(rf"[#%] [^\n]*\n|{cell}(?:{between}{cell})*\r?\n").explode(empty_as_null=False)
    line_count = text.str.count_matches("\n", literal=True)
    rows = records.to_frame().select(
        line=line_count.cum_sum() - line_count + first_line, text=text.str.strip_suffix("\n").str.strip_suffix("\r")
    )
    ended = (trimmed + separator).str.extract_all(cell + between)
    cells = ended.list.eval(pl.element().str.strip_suffix(separator).str.strip_chars(_BLANKS))
    member = pl.element()
    is_quoted = member.str.contains(f"^{_QUOTED}$")
    is_open = member.str.starts_with('"') & (member.str.count_matches('"', literal=True) % 2 == 1)
    inner = member.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return rows.with_columns(cells=cells).with_columns(
        cells=pl.col("cells").list.eval(pl.when(is_quoted).then(inner).when(member != "").then(member)),
        misquoted=pl.col("cells").list.eval(is_open).list.any(),
    )


def split_regular(data: bytes, separator: str, width: int, integers: Collection[int]) -> list[pl.Series] | None:
    """Return the columns, one row a line, or None if the text needs `split_rows`.

    The columns in `integers` come as Int64 if every cell in them is an integer in its one plain spelling.
    """
    if data.startswith(_LIKE_ZLIB) or _has_comment_mark(data) or (separator == WHITESPACE and b"\t" in data):
        return None
    quoted = b'"' in data
    frame = None
    if integers and not quoted and not _has_padded_integer(data):
        frame = _read_csv(data, separator, [pl.Int64 if at in integers else pl.String for at in range(width)])
    if frame is None and (frame := _read_csv(data, separator, [pl.String] * width)) is None:
        return None
    texts = frame.select(pl.col(pl.String))
    if quoted and any(column.str.contains("\n", literal=True).any() for column in texts):
        return None
    if frame[:, -1].null_count():  # Polars fills a short row with nulls
        in_cells = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in texts)
        if data.count(separator.encode()) != frame.height * (width - 1) + in_cells:
            return None
    if separator == WHITESPACE and any(column.null_count() for column in frame):
        return None
    if any(blank.encode()[-1:] in data for blank in _BLANKS.replace(separator, "")):
        trimmed = texts.select(pl.all().str.strip_chars(_BLANKS))
        if quoted:  # spaces inside quotes count, and Polars does not say which cells had quotes
            return frame.get_columns() if trimmed.equals(texts) else None
        frame = frame.with_columns(trimmed.select(pl.all().replace("", None)))
    return frame.get_columns()


def _read_csv(data: bytes, separator: str, types: list[type[pl.DataType]]) -> pl.DataFrame | None:
    schema = {str(at): dtype for at, dtype in enumerate(types)}
    try:
        return pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _has_comment_mark(data: bytes) -> bool:
    """Looking for a mark alone is far faster than looking for one after a newline, and usually settles it."""
    return any(mark in data and re.search(rb"(?m)^[ \t]*" + mark, data) for mark in (b"#", b"%"))


def _has_padded_integer(data: bytes) -> bool:
    """Tell whether some cell may be spelt like `007`, `+7` or `-0`, which Polars would read as plain integers."""
    if b"+" in data or data.endswith(b"-0") or re.match(rb"0\d", data):
        return True
    text = np.frombuffer(data, np.uint8)
    for start in range(0, len(text), _SCAN_BYTES):
        part = text[start : start + _SCAN_BYTES + 2]
        is_digit = part - np.uint8(ord("0")) < 10
        leading_zeros = np.flatnonzero((part[1:-1] == ord("0")) & ~is_digit[:-2])
        before = part[leading_zeros]
        if ((is_digit[leading_zeros + 2] & (before != ord("."))) | (before == ord("-"))).any():
            return True
    return False
