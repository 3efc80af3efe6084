"""Equality, order and membership, with three-valued logic."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from uql.values.convert import assemble, from_python, row_by_row, to_python
from uql.values.kinds import (
    NUMBERS,
    aligned,
    broadcast,
    common_size,
    described,
    fits_double,
    kind_of,
    simplified,
    take_rows,
    variants,
)
from uql.values.operation import ANY, Operation, as_times, is_whole
from uql_engine import arrays
from uql_engine.arrays import Mask
from uql_engine.errors import ArgumentError, MismatchError
from uql_engine.graph.snapshot import Graph
from uql_engine.times import parse_times

Relation = Callable[[Any, Any], Any]
_UNORDERED = ("list", "object", "path")


def ordered_form(graph: Graph, values: pl.Series, within: Sequence[pl.Series] = ()) -> pl.Series:
    """Return a column that Polars sorts as the language does. Only rows that agree in `within` are ever compared."""
    values = simplified(values)
    kind = kind_of(values)
    if kind == "mixed":
        return _mixed_order(graph, values, within)
    if kind in _UNORDERED and values.null_count() < len(values):
        raise MismatchError(f"{described(kind)} has no order")
    if kind in ("node", "edge"):
        return graph.elements(kind).uuids(arrays.to_indices(values))
    return arrays.nulls(len(values), pl.Boolean) if kind in ("null", *_UNORDERED) else values


def _mixed_order(graph: Graph, values: pl.Series, within: Sequence[pl.Series]) -> pl.Series:
    """Rank the values of each group of rows among the groups that hold the same kinds."""
    parts = list(variants(values))
    kinds = [kind_of(part) for _, part in parts]
    if within:
        bits = assemble(len(values), [(rows, pl.Series([1 << bit])) for bit, (rows, _) in enumerate(parts)])
        groups = pl.DataFrame({str(index): column for index, column in enumerate(within)})
        kinds_in_group = pl.col("bits").bitwise_or().over(groups.columns)
        held = groups.with_columns(bits=bits.fill_null(0)).select(kinds_in_group).to_series().to_numpy()
        alike = (arrays.indices_of(held == each) for each in np.unique(held))
        ranks = [(rows, ordered_form(graph, arrays.take(values, rows)).rank("dense").cast(pl.Int64)) for rows in alike]
        return assemble(len(values), ranks)
    if set(kinds) == NUMBERS:
        return _exact_order(values)
    if set(kinds) == {"text", "time"}:
        return assemble(len(values), [(rows, as_times(p) if kind_of(p) == "text" else p) for rows, p in parts])
    raise MismatchError(f"cannot order {' and '.join(map(described, kinds))} together")


def _exact_order(numbers: pl.Series) -> pl.Series:
    flat = to_python(numbers)
    rank = {number: index for index, number in enumerate(sorted({n for n in flat if n is not None}))}
    return pl.Series([rank.get(number) for number in flat], dtype=pl.Int64)


def compare(relation: Relation, graph: Graph, left: pl.Series, right: pl.Series) -> pl.Series:
    kinds = {kind_of(left), kind_of(right)}
    is_equality = relation in (operator.eq, operator.ne)
    if kinds == {"time", "text"}:
        left, right = (as_times(side) if kind_of(side) == "text" else side for side in (left, right))
    elif kinds == NUMBERS:
        if not fits_double(left if kind_of(left) == "integer" else right):
            return row_by_row(relation, left, right).cast(pl.Boolean)  # Python compares these exactly
        left, right = left.cast(pl.Float64), right.cast(pl.Float64)
    elif len(kinds) > 1:
        raise MismatchError(f"cannot compare {described(kind_of(left))} with {described(kind_of(right))}")
    elif (kind := kinds.pop()) in _UNORDERED and is_equality:
        equal = row_by_row(_deep_equal, left, right).cast(pl.Boolean)
        return equal if relation is operator.eq else ~equal
    elif kind == "integer" and left.dtype != right.dtype:
        left, right = left.cast(pl.Int128), right.cast(pl.Int128)
    elif kind in ("node", "edge", *_UNORDERED) and not is_equality:
        left, right = ordered_form(graph, left), ordered_form(graph, right)
    return relation(left, right)


def _deep_equal(left: Any, right: Any) -> bool | None:
    if left is None or right is None:
        return None
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and _deep_equal(list(left.values()), [right[key] for key in left])
    if isinstance(left, list) and isinstance(right, list):
        verdicts = set(map(_deep_equal, left, right))
        return False if len(left) != len(right) or False in verdicts else None if None in verdicts else True
    if {type(left), type(right)} == {datetime, str}:
        left, right = (parse_times(from_python([v]))[0] if isinstance(v, str) else v for v in (left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _equal_or_unlike(graph: Graph, left: pl.Series, right: pl.Series) -> pl.Series:
    """Among list members, values of kinds that cannot be compared are just unequal."""
    try:
        return compare(operator.eq, graph, left, right)
    except MismatchError:
        return arrays.null_like(broadcast(pl.Series([False]), common_size([left, right])), *aligned(left, right))


_MEMBER_EQUAL = Operation("in", _equal_or_unlike, (ANY, ANY), reads_graph=True)


def is_member(graph: Graph, values: pl.Series, lists: pl.Series) -> pl.Series:
    """`values in lists`"""
    size = common_size([values, lists])
    members, lengths = arrays.flatten(lists)
    if len(lists) == 1 and size > 1 and not any(kind_of(part) in _UNORDERED for _, part in variants(values)):
        found = _found_among(values, members)
        doubtful = values.is_null().to_numpy() | bool(members.null_count()) if len(members) else np.zeros(size, bool)
    else:
        if len(lists) < size:
            members, lengths = arrays.flatten(broadcast(lists, size))
        rows = np.repeat(arrays.indices(0, size), lengths)
        equal = broadcast(_MEMBER_EQUAL(graph, take_rows(values, rows), members), len(rows)).cast(pl.Boolean)
        found, doubtful = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        found[rows[is_true(equal)]] = True
        doubtful[rows[equal.is_null().to_numpy()]] = True
    verdicts = arrays.keep_where(pl.Series(found), pl.Series(found | ~doubtful))
    return arrays.null_like(verdicts, broadcast(lists, size))


def _found_among(values: pl.Series, members: pl.Series) -> Mask:
    found = np.zeros(len(values), np.bool_)
    for rows, part in variants(values):
        for _, candidates in variants(members):
            if (pair := in_common_type(part, candidates)) is not None:
                found[rows[is_true(pair[0].is_in(pair[1].drop_nulls().implode()))]] = True
    return found


def in_common_type(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Recast two columns of one kind each, so that a hash finds their equal values. None if they can have none."""
    kinds = {kind_of(left), kind_of(right)}
    if left.dtype == right.dtype:
        return left, right
    if kinds <= NUMBERS:
        return _as_wide_integers(left), _as_wide_integers(right)
    if kinds == {"time", "text"}:
        return (as_times(left), right) if kind_of(left) == "text" else (left, as_times(right))
    return None


def _as_wide_integers(numbers: pl.Series) -> pl.Series:
    whole = arrays.keep_where(numbers, is_whole(numbers)) if kind_of(numbers) == "double" else numbers
    return whole.cast(pl.Int128, strict=False)


def between(lower: Operation, graph: Graph, values: pl.Series, ends: pl.Series) -> pl.Series:
    """`<>` and `<=>`; `lower` is `<` or `<=`."""
    if not (ends.list.len() == 2).all():
        raise ArgumentError("the right side must be a list of two values")
    above = lower(graph, simplified(ends.list.first()), values)
    below = lower(graph, values, simplified(ends.list.last()))
    return above.cast(pl.Boolean) & below.cast(pl.Boolean)


def truth(values: pl.Series) -> pl.Series:
    """Read values as a condition."""
    kind = kind_of(values)
    if kind == "boolean":
        return values
    if kind in NUMBERS:
        return values != 0
    if values.null_count() == len(values):
        return arrays.nulls(len(values), pl.Boolean)
    if kind == "mixed":
        return assemble(len(values), [(rows, truth(part)) for rows, part in variants(values)])
    raise MismatchError(f"a condition must be true, false or a number, not {described(kind)}")


def is_true(verdicts: pl.Series) -> Mask:
    return (verdicts.fill_null(False) if verdicts.null_count() else verdicts).to_numpy()


def relation_operation(symbol: str, relation: Relation) -> Operation:
    return Operation(symbol, partial(compare, relation), (ANY, ANY), reads_graph=True, can_fail=False)
