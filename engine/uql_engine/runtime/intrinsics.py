"""Processor instructions for kernels. Each has a Python body for the uncompiled tier."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from uql_engine.arrays import Array
from uql_engine.runtime.kernel import Kernel, P, R

# Widens an index in both tiers. Once compiled, `int` leaves a uint32 unsigned, so that differences wrap.
signed = cast(Callable[[Any], int], np.int64)


class _Intrinsic(Kernel[P, R]):
    def __init__(self, function: Callable[P, R], definition: Callable[..., Any]) -> None:
        super().__init__(function)
        self._definition = definition

    def _make_dispatcher(self) -> Any:
        from numba.extending import intrinsic

        return intrinsic(self._definition)


def compiled_as(definition: Callable[..., Any]) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Compile calls of a function by a Numba intrinsic's `definition`."""
    return lambda function: _Intrinsic(function, definition)


def _bit_count(word_type: Any, instruction: Callable[[Any, Any], Any]) -> Any:
    from numba import types

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.cast(builder, instruction(builder, arguments[0]), word_type, types.int64)

    return types.int64(word_type), generate


def _ctpop(_: Any, word: Any) -> Any:
    return _bit_count(word, lambda builder, value: builder.ctpop(value))


def _cttz(_: Any, word: Any) -> Any:
    from llvmlite import ir

    return _bit_count(word, lambda builder, value: builder.cttz(value, ir.Constant(ir.IntType(1), 1)))


def _prefetch(array: Any, index: Any, *, to_write: bool) -> Any:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        int32 = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        instruction = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        purpose, keep_close, data_cache = int32(int(to_write)), int32(3), int32(1)
        builder.call(instruction, [builder.bitcast(address, cgutils.voidptr_t), purpose, keep_close, data_cache])
        return context.get_dummy_value()

    return types.void(array, index), generate


def _swap_if(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    from numba import types

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        return builder.extract_value(builder.cmpxchg(address, arguments[2], arguments[3], "monotonic"), 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate


@compiled_as(_ctpop)
def count_ones(word: Any) -> int:
    """Count the set bits of an unsigned integer."""
    return int(word).bit_count()


@compiled_as(_cttz)
def trailing_zeros(word: Any) -> int:
    """Return the index of the lowest set bit of an unsigned integer that is not 0."""
    return (int(word) & -int(word)).bit_length() - 1


@compiled_as(lambda _, array, index: _prefetch(array, index, to_write=False))
def prefetch(array: Array, index: Any) -> None:
    """Start to fetch an item of a contiguous array, by its flat index, into the cache. Any index is safe."""


@compiled_as(lambda _, array, index: _prefetch(array, index, to_write=True))
def prefetch_to_write(array: Array, index: Any) -> None:
    """Like `prefetch`, and also start to take the item's cache line away from the other cores."""


@compiled_as(_swap_if)
def swap_if(array: Array, index: Any, expected: Any, new: Any) -> bool:
    """Replace an item of a contiguous array if it is as expected, in one step for all threads. Tell whether it was."""
    if is_expected := bool(array[index] == expected):
        array[index] = new
    return is_expected
