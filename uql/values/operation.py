"""What every operator and function shares: nulls, columns of mixed kinds, and checks of the arguments' kinds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_

import polars as pl
from msgspec import Struct

from uql.values.convert import assemble, grouping_key
from uql.values.kinds import NUMBERS, bounds, broadcast, common_size, described, kind_of, take_rows, variants
from uql_engine import arrays
from uql_engine.errors import ArgumentError, DataError, MismatchError
from uql_engine.graph.snapshot import Graph
from uql_engine.times import parse_times

Run = Callable[..., pl.Series]

ANY = "any"  # any one kind but null
RAW = "raw"  # whatever the column holds, nulls and mixed kinds included
INTEGER_OVERFLOW = "integer overflow: the result is outside int64"


class Operation(Struct, frozen=True):
    """`takes` has a word per argument: a kind, `number`, several joined by `|`, ANY or RAW.

    Unless an argument is RAW, null in it gives null, and `run` sees one kind at a time. `time` takes time text too.
    The last `optional` arguments may be missing; with `variadic`, the last may repeat.
    """

    name: str
    run: Run
    takes: tuple[str, ...]
    optional: int = 0
    variadic: bool = False
    reads_graph: bool = False  # `run` gets the snapshot first
    can_fail: bool = True  # on some values of the right kinds

    def __call__(self, graph: Graph, *arguments: pl.Series) -> pl.Series:
        size = common_size(arguments)
        if not size:
            arguments = tuple(argument.clear() for argument in arguments)
        checked = [(index, takes) for index, takes in enumerate(self.takes[: len(arguments)]) if takes != RAW]
        kinds = [kind_of(arguments[index]) for index, _ in checked]
        if "null" in kinds:
            return arrays.nulls(size)
        try:
            if "mixed" in kinds:
                return self._by_kind(graph, arguments, checked[kinds.index("mixed")][0], size)
            accepted = list(arguments)
            for (index, takes), kind in zip(checked, kinds, strict=True):
                if takes != kind and takes != ANY:
                    accepted[index] = _accepted(arguments[index], takes)
            return self.run(graph, *accepted) if self.reads_graph else self.run(*accepted)
        except (ArgumentError, DataError):
            # An error counts only if a row without nulls gives it.
            complete = reduce(and_, (arguments[index].is_not_null() for index, _ in checked), pl.Series([True]))
            if size and complete.all():
                raise
        rows = arrays.indices_of(broadcast(complete, size).to_numpy())
        parts = [(rows, self(graph, *(take_rows(argument, rows) for argument in arguments)))] if len(rows) else []
        return assemble(size, parts)

    def _by_kind(self, graph: Graph, arguments: Sequence[pl.Series], mixed: int, size: int) -> pl.Series:
        parts = []
        for rows, values in variants(arguments[mixed]):
            rows = rows if len(arguments[mixed]) == size else arrays.indices(0, size)
            narrowed = (values if index == mixed else take_rows(other, rows) for index, other in enumerate(arguments))
            parts.append((rows, self(graph, *narrowed)))
        return assemble(size, parts)


def _accepted(values: pl.Series, takes: str) -> pl.Series:
    kind, options = kind_of(values), takes.split("|")
    if kind in options or (kind in NUMBERS and "number" in options):
        return values
    if kind == "text" and "time" in options:
        return as_times(values)
    if kind == "double" and "integer" in options and is_whole(values).all():
        return to_int64(values)
    raise MismatchError(f"needs {' or '.join(map(described, options))}, not {described(kind)}")


def as_times(texts: pl.Series) -> pl.Series:
    times = parse_times(texts)
    if times.null_count() > texts.null_count():
        raise ArgumentError(f'"{texts.filter(times.is_null()).drop_nulls()[0]}" is not a time')
    return times


def is_whole(doubles: pl.Series) -> pl.Series:
    return doubles == doubles.floor()


def to_int64(numbers: pl.Series) -> pl.Series:
    """Narrow whole numbers."""
    low, high = bounds(numbers)
    if not (low >= -(2**63) and high < 2**63):
        raise DataError(INTEGER_OVERFLOW)
    return numbers.cast(pl.Int64, strict=False)


def finite(doubles: pl.Series) -> pl.Series:
    if not doubles.is_finite().all():
        cause = "an argument is outside the domain" if doubles.is_nan().any() else "overflow"
        raise DataError(f"the result is not a finite number: {cause}")
    return doubles


def compute(formula: Callable[..., pl.Expr], *columns: pl.Series) -> pl.Series:
    """Evaluate a Polars expression over columns, of which those with one row act as scalars."""
    return pl.select(formula(*(pl.lit(c).first() if len(c) == 1 else pl.lit(c) for c in columns))).to_series()


def for_each_distinct(
    setting: pl.Series, values: pl.Series, function: Callable[[pl.Series, str], pl.Series]
) -> pl.Series:
    """Apply what Polars does only for one text at a time, such as a format, to the rows that share each text."""
    if len(setting) == 1 and setting[0] is not None:
        return function(values, setting[0])
    groups = grouping_key(setting).alias("key").to_frame().with_row_index().drop_nulls().group_by("key").agg("index")
    parts = [(rows.to_numpy(), key) for key, rows in zip(groups["key"], groups["index"], strict=True)]
    size = common_size([setting, values])
    return assemble(size, [(rows, function(take_rows(values, rows), key)) for rows, key in parts])
