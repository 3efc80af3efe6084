"""Writes batches of rows to CSV, Parquet or JSON Lines: whole or not at all, and only under the output directory."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl
from msgspec import Struct, field

from uql_engine.errors import FileError
from uql_engine.times import format_times

# Leading apostrophes count as part of the formula, so that adding one here and removing one on loading is exact.
FORMULA = r"(?s)^'*(?:=|[+\-@].*[(|!])"
DATABASE_MARKER = "catalog.sqlite"  # the file that makes a folder a database
_NOT_WRITTEN = re.compile(r"\.(?:arrows?|bz2|feather|gexf|gml|graphml|ipc|json|mtx|ods|pq|tsv|xls[mx]?|xml|xz|zip|zst)")


class TextOptions(Struct, frozen=True):
    header: bool = False
    raw: bool = False  # leave text that a spreadsheet would run as it is
    overwrite: bool = False  # allow replacing a file that this connection has read


class Document(NamedTuple):
    """In CSV, `prefix` replaces the columns that it reads and starts each line, after the `heading` lines."""

    name: str
    batches: Iterable[pl.DataFrame]  # at least one
    prefix: pl.Expr | None = None
    heading: Sequence[Any] = ()


class OutputFolder(Struct):
    """Where statements may write. `root` is None for the working directory; `inputs` are the files read so far."""

    root: Path | None = None
    inputs: set[Path] = field(default_factory=set)

    def protect(self, path: Path) -> None:
        self.inputs.add(path.resolve())

    def target(self, name: str, *, overwrite: bool = False) -> Path:
        """Return where a file of this name goes, or say why it may not be written."""
        if not name or "\0" in name or name.endswith(("/", os.sep)):
            raise FileError(f"{name!r} is not a file name.")
        root = (self.root or Path.cwd()).resolve()
        try:
            path = (root / Path(name).expanduser()).resolve()
            if not path.is_relative_to(root):
                raise FileError(f'"{name}" is outside the output directory, {root}.')
            if any((folder / DATABASE_MARKER).exists() for folder in path.parents):
                raise FileError(f'"{name}" is inside a database folder.')
            if path.name.lower() == DATABASE_MARKER:
                raise FileError(f'"{name}" would make its folder look like a database. Choose another name.')
            if path.exists() and not path.is_file():
                raise FileError(f'"{name}" exists and is not a plain file.')
            if not overwrite and path.exists() and any(read.exists() and path.samefile(read) for read in self.inputs):
                raise FileError(f'"{name}" was read by this connection. To replace it, add overwrite: true.')
        except (OSError, RuntimeError) as error:
            raise FileError(f'"{name}" cannot be written: {getattr(error, "strerror", error)}.') from error
        return path

    def write(self, documents: Sequence[Document], options: TextOptions) -> None:
        writers = [(document.name, partial(_write_document, document, options)) for document in documents]
        self.publish(writers, overwrite=options.overwrite)

    def publish(self, writers: Sequence[tuple[str, Callable[[Path], None]]], *, overwrite: bool = False) -> None:
        """Let each writer fill a draft in a folder of its own, and give the drafts their names once all are done.

        A file whose name ends in .gz is compressed.
        """
        targets = [self.target(name, overwrite=overwrite) for name, _ in writers]
        if len(set(targets)) < len(targets):
            raise FileError("Each file needs a name of its own.")
        name = ""
        try:
            with ExitStack() as cleanup:
                drafts = []
                for (name, writer), target in zip(writers, targets, strict=True):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".uql-", dir=target.parent))
                    drafts.append(Path(folder) / "draft")
                    writer(drafts[-1])
                    if name.lower().endswith(".gz"):
                        drafts[-1] = _compressed(drafts[-1])
                    with drafts[-1].open("rb+") as finished:
                        os.fsync(finished.fileno())
                for draft, target in zip(drafts, targets, strict=True):
                    if target.exists():
                        draft.chmod(target.stat().st_mode)
                    draft.replace(target)
        except OSError as error:
            raise FileError(f'"{name}" could not be written: {error.strerror or error}.') from error


def check_table_name(name: str) -> None:
    """Refuse a name that would pass CSV off as another format."""
    if _NOT_WRITTEN.fullmatch(suffix := _suffix(name)):
        raise FileError(f'"{name}" cannot be written: a table is saved as .csv, .parquet or .jsonl, not as {suffix}.')


def is_csv(name: str) -> bool:
    return _suffix(name) not in _OTHER_FORMATS


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _compressed(draft: Path) -> Path:
    packed = draft.with_suffix(".gz")
    with draft.open("rb") as plain, packed.open("wb") as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packer:
        shutil.copyfileobj(plain, packer)
    return packed


def defuse_formulas(texts: pl.Expr) -> pl.Expr:
    return pl.when(texts.str.contains(FORMULA)).then("'" + texts).otherwise(texts)


def _is_harmless(values: pl.Series) -> bool:
    """Rule formulas out of a column of text by their first letters, which is much quicker than the pattern."""
    if values.dtype != pl.String:
        return False
    return not (((values >= "'") & (values < ".")) | ((values >= "=") & (values < "A"))).any()


def write_csv(
    frame: pl.DataFrame, file: IO[bytes], *, header: bool, raw: bool = False, prefix: pl.Expr | None = None
) -> None:
    """Append a frame to a CSV file. The members of a list become fields of their own."""

    def as_text(values: pl.Expr, dtype: Any) -> pl.Expr:
        if dtype == pl.Datetime:
            return format_times(values)
        return defuse_formulas(values) if dtype == pl.String and not raw else values

    def quoted(values: pl.Expr, dtype: Any) -> pl.Expr:
        if isinstance(dtype, pl.List):
            return values.list.eval(quoted(pl.element(), dtype.inner)).list.join(",")
        texts = as_text(values, dtype).cast(pl.String)
        needs_quotes = texts.str.contains('^$|[",\r\n]')
        return pl.when(needs_quotes).then('"' + texts.str.replace_all('"', '""') + '"').otherwise(texts).fill_null("")

    if header:
        write_csv(pl.DataFrame([frame.columns], orient="row"), file, header=False, raw=raw)
    frame_types = frame.schema.items()
    if prefix is None and not any(isinstance(dtype, pl.List) for _, dtype in frame_types):
        fields = (
            (pl.nth(index) if _is_harmless(column) else as_text(pl.nth(index), column.dtype)).alias(str(index))
            for index, column in enumerate(frame.get_columns())
        )
        frame.select(fields).write_csv(file, include_header=False)
        return
    in_prefix = () if prefix is None else prefix.meta.root_names()
    fields = (quoted(pl.col(name), dtype) for name, dtype in frame_types if name not in in_prefix)
    line = pl.concat_str(fields, separator=",", ignore_nulls=True)
    frame.select(line if prefix is None else prefix + line).write_csv(file, include_header=False, quote_style="never")


def _write_document(document: Document, options: TextOptions, path: Path) -> None:
    if not is_csv(document.name):
        _OTHER_FORMATS[_suffix(document.name)](document.batches, path)
        return
    with path.open("wb") as file:
        if document.heading:
            write_csv(pl.DataFrame([document.heading]), file, header=False, raw=options.raw)
        for index, frame in enumerate(document.batches):
            write_csv(frame, file, header=options.header and index == 0, raw=options.raw, prefix=document.prefix)


def _write_json_lines(batches: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in batches:
            frame.with_columns(format_times(pl.col(pl.Datetime))).write_ndjson(file)


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk beside the draft."""
    parts = []
    for index, frame in enumerate(batches):
        parts.append(path.with_name(f"part-{index}"))
        frame.write_ipc(parts[-1], compression="lz4")
    pl.scan_ipc(parts, glob=False).sink_parquet(path)


_OTHER_FORMATS: Mapping[str, Callable[[Iterable[pl.DataFrame], Path], None]] = {
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
}
