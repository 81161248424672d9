"""The few operations that Numba cannot express fast, as LLVM instructions.

Each lowering is followed by the plain Python that it stands for.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from cardenvs.core.jit import lowered_by
from cardenvs.core.types import Bitboard, Bits, Record

_BIT, _BYTE, _LANE, _WORD = (ir.IntType(width) for width in (1, 8, 32, 64))
_DEFINED_FOR_ZERO = _BIT(0)


def _count(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@lowered_by(_count)
def count(bits: Bitboard) -> int:
    return int(bits).bit_count()


def _lowest(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], _DEFINED_FOR_ZERO)

    return types.int64(types.int64), emit


@lowered_by(_lowest)
def lowest(bits: Bitboard) -> int:
    """The lowest member of a set that is not empty."""
    return int(bits & -bits).bit_length() - 1


def _highest(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(_WORD.width - 1), builder.ctlz(args[0], _DEFINED_FOR_ZERO))

    return types.int64(types.int64), emit


@lowered_by(_highest)
def highest(bits: Bitboard) -> int:
    """The highest member of a set that is not empty."""
    return int(bits).bit_length() - 1


def _nth_bit_by_loop(bits: Bitboard, n: int) -> Bitboard:
    for _ in range(n):
        bits &= bits - 1
    return bits & -bits


def _nth_bit(_: Any, bits: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *_, cpu_features = context.codegen().magic_tuple()
        if "+bmi2" not in cpu_features.split(","):
            return context.compile_internal(builder, _nth_bit_by_loop, signature, args)
        deposit = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_WORD, [_WORD, _WORD]), "llvm.x86.bmi.pdep.64"
        )
        return builder.call(deposit, [builder.shl(_WORD(1), args[1]), args[0]])

    return types.int64(types.int64, types.int64), emit


@lowered_by(_nth_bit)
def nth_bit(bits: Bitboard, n: int) -> Bitboard:
    """The set that holds only the `n`th lowest member, counted from 0."""
    return _nth_bit_by_loop(bits, n)


def _choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@lowered_by(_choose)
def choose(condition: object, if_true: int, if_false: int) -> int:
    """A conditional without a jump, for what the cards decide and no processor can predict."""
    return int(if_true if condition else if_false)


def _spread(_: Any, field: Any, bits: Any) -> Any:
    (width,) = field.shape
    lanes = max(_BYTE.width, 1 << (width - 1).bit_length())

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        flags = builder.bitcast(builder.trunc(args[1], ir.IntType(lanes)), _vector(_BIT, lanes))
        wide = builder.zext(flags, _vector(_BYTE, lanes))
        kept = builder.shuffle_vector(wide, wide, _vector(_LANE, width)(list(range(width))))
        data = context.make_array(field)(context, builder, args[0]).data
        builder.store(kept, builder.bitcast(data, kept.type.as_pointer()), align=1)

    return types.void(field, types.int64), emit


def _vector(element: Any, length: int) -> Any:
    return ir.VectorType(element, length)


@lowered_by(_spread)
def spread(field: Bits, bits: int) -> None:
    """Fill a record's array field with the low bits of `bits`, one to a byte."""
    field[:] = [int(bits) >> place & 1 for place in range(len(field))]


def _overlay(_: Any, row: Any, start: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(row)(context, builder, args[0]).data
        return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(dtype.dtype))

    return dtype.dtype(row, types.int64, dtype), emit


@lowered_by(_overlay)
def overlay(row: Bits, start: int, dtype: np.dtype[Any]) -> Record:
    """The bytes of `row` from `start` on, seen as one record with named fields."""
    return row[start : start + dtype.itemsize].view(dtype)[0]


def _copy_record(_: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], _WORD(1), target.size)

    return types.void(target, target), emit


@lowered_by(_copy_record)
def copy_record(target: Record, source: Record) -> None:
    for name in source.dtype.names:
        target[name] = source[name]
