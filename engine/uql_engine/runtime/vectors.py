"""Small loops in vector registers, which Numba does not vectorise by itself. All arrays must be contiguous.

The Python body of each, which the uncompiled tier runs, says what it does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from uql_engine.arrays import MISSING, Array, Floats, Indices
from uql_engine.runtime.intrinsics import compiled_as

ROW_WIDTH = 16
COST_LANES = 32
SLACK = 16  # the items that some of these may touch past the end of a run
_COPIED_AT_ONCE = 8


class _Code:
    """An LLVM builder's vector operations."""

    def __init__(self, builder: Any) -> None:
        from llvmlite import ir
        from numba.core import cgutils

        self.builder, self.ir, self.utils = builder, ir, cgutils

    def item(self, array: Any, index: Any) -> Any:
        return self.builder.load(self.builder.gep(array.data, [index]))

    def lanes(self, array: Any, start: Any, width: int) -> Any:
        """Point to `width` items from `start` on."""
        vector = self.ir.VectorType(array.data.type.pointee, width)
        return self.builder.bitcast(self.builder.gep(array.data, [start]), vector.as_pointer())

    def row(self, table: Any, index: Any, width: int) -> Any:
        index = self.builder.zext(index, self.utils.intp_t)
        return self.lanes(table, self.builder.mul(index, index.type(width)), width)

    def load(self, pointer: Any) -> Any:
        return self.builder.load(pointer, align=1)

    def store(self, value: Any, pointer: Any) -> None:
        self.builder.store(value, pointer, align=1)

    def variable(self, value: Any) -> Any:
        return self.utils.alloca_once_value(self.builder, value)

    def repeated(self, value: Any, width: int) -> Any:
        int32 = self.ir.IntType(32)
        first = self.builder.insert_element(self.ir.VectorType(value.type, width)(None), value, int32(0))
        return self.builder.shuffle_vector(first, first, self.ir.VectorType(int32, width)(None))

    def is_less(self, first: Any, second: Any) -> Any:
        compare = self.builder.icmp_unsigned if self._are_integers(first) else self.builder.fcmp_ordered
        return compare("<", first, second)

    def add(self, first: Any, second: Any) -> Any:
        return (self.builder.add if self._are_integers(first) else self.builder.fadd)(first, second)

    def lower(self, variable: Any, offers: Any) -> None:
        known = self.load(variable)
        self.store(self.builder.select(self.is_less(known, offers), known, offers), variable)

    def _are_integers(self, vector: Any) -> bool:
        return isinstance(vector.type.element, self.ir.IntType)

    def steps(self, start: Any, stop: Any, width: int = 1) -> Any:
        return self.utils.for_range_slice(self.builder, start, stop, start.type(width))


def _typed(result: str, body: Callable[..., Any], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    """Define an intrinsic by `body(code, *arguments)`, which gets arrays as they are and integers in 64 bits."""
    from numba import types

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = (
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.intp)
            for kind, value in zip(kinds, arguments, strict=True)
        )
        found = body(_Code(builder), *values)
        return context.get_dummy_value() if found is None else found

    return getattr(types, result)(*kinds), generate


def _summing(code: _Code, table: Any, rows: Any, sums: Any) -> None:
    zero = rows.nitems.type(0)
    total = code.variable(code.repeated(code.ir.DoubleType()(0), ROW_WIDTH))
    with code.steps(zero, rows.nitems) as (index, _):
        added = code.load(code.row(table, code.item(rows, index), ROW_WIDTH))
        code.store(code.add(code.load(total), added), total)
    code.store(code.load(total), code.lanes(sums, zero, ROW_WIDTH))


@compiled_as(lambda _, table, rows, sums: _typed("void", _summing, table, rows, sums))
def sum_rows(table: Floats, rows: Indices, sums: Floats) -> None:
    """Sum some rows of a table that is `ROW_WIDTH` wide."""
    sums[:] = table[rows].sum(axis=0)


def _lowering(code: _Code, table: Any, row: Any, rows: Any, lengths: Any) -> Any:
    builder, own = code.builder, code.row(table, row, COST_LANES)
    least = code.variable(before := code.load(own))
    with code.steps(rows.nitems.type(0), rows.nitems) as (index, _):
        costs = code.load(code.row(table, code.item(rows, index), COST_LANES))
        code.lower(least, code.add(costs, code.repeated(code.item(lengths, index), COST_LANES)))
    code.store(code.load(least), own)
    lowered = builder.bitcast(code.is_less(code.load(least), before), code.ir.IntType(COST_LANES))
    return builder.icmp_unsigned("!=", lowered, lowered.type(0))


@compiled_as(lambda _, table, row, rows, lengths: _typed("boolean", _lowering, table, row, rows, lengths))
def lower_row(table: Array, row: Any, rows: Indices, lengths: Array) -> bool:
    """Lower a row of a table that is `COST_LANES` wide to the least of some rows, each plus its length.

    Tell whether it changed. The lengths must have the table's type: floats, or unsigned and too small to wrap.
    """
    least = np.vstack((table[row], table[rows] + lengths[:, None])).min(axis=0)
    changed = bool((least < table[row]).any())
    table[row] = least
    return changed


def _copying(code: _Code, source: Any, start: Any, stop: Any, copies: Any, place: Any) -> None:
    builder = code.builder
    has_room = builder.icmp_signed("<=", builder.add(stop, stop.type(_COPIED_AT_ONCE)), source.nitems)
    with builder.if_else(has_room, likely=True) as branches:
        for branch, width in zip(branches, (_COPIED_AT_ONCE, 1), strict=True):
            with branch, code.steps(start, stop, width) as (index, _):
                target = code.lanes(copies, builder.add(index, builder.sub(place, start)), width)
                code.store(code.load(code.lanes(source, index, width)), target)


@compiled_as(lambda _, source, start, stop, copies, place: _typed("void", _copying, source, start, stop, copies, place))
def copy_run(source: Indices, start: Any, stop: Any, copies: Indices, place: Any) -> None:
    """Copy so that short runs all take the same branches. It may spoil the `SLACK` items after the copy."""
    copies[int(place) : int(place) + int(stop) - int(start)] = source[start:stop]


def _choosing(code: _Code, values: Any, tags: Any, start: Any, stop: Any, tag: Any) -> Any:
    builder, int32 = code.builder, code.ir.IntType(32)
    none, wanted = (
        code.repeated(int32(MISSING), SLACK),
        code.repeated(builder.trunc(tag, tags.data.type.pointee), SLACK),
    )
    least, places = code.variable(none), none.type(list(range(SLACK)))
    with code.steps(start, stop, SLACK) as (index, _):
        inside = code.is_less(places, code.repeated(builder.trunc(builder.sub(stop, index), int32), SLACK))
        counts = builder.and_(inside, builder.icmp_unsigned("==", code.load(code.lanes(tags, index, SLACK)), wanted))
        code.lower(least, builder.select(counts, code.load(code.lanes(values, index, SLACK)), none))
    signature, name = code.ir.FunctionType(int32, [none.type]), f"llvm.vector.reduce.umin.v{SLACK}i32"
    return builder.call(code.utils.get_or_insert_function(builder.module, signature, name), [code.load(least)])


@compiled_as(lambda _, values, tags, start, stop, tag: _typed("uint32", _choosing, values, tags, start, stop, tag))
def least_tagged(values: Indices, tags: Array, start: Any, stop: Any, tag: Any) -> np.uint32:
    """Return the least value with this tag in a run, or MISSING. Both arrays must go on for `SLACK` more items."""
    return values[start:stop].min(where=tags[start:stop] == tag, initial=MISSING)
