"""This module writes as LLVM instructions the few operations that Numba cannot express fast.

Each lowering is followed by the plain Python that it stands for.
"""

import threading
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from cardenvs.core.compiler.jit import lowered_by
from cardenvs.core.types import Bitboard, Bits, Ints, Struct

WORD_BITS = 64
_BIT, _BYTE, _LANE, _WORD = map(ir.IntType, (1, 8, 32, WORD_BITS))
_DEFINED_FOR_ZERO = _BIT(0)
_PAIR_OF_LINES = _WORD(128)  # A processor fetches a cache line's neighbour by itself.
_DATA_TO_WRITE_SOON = _LANE(1), _LANE(3), _LANE(1)  # The flags of llvm.prefetch.
_COUNTING = threading.Lock()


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
    """Return the lowest member of a set, which must not be empty."""
    return int(bits & -bits).bit_length() - 1


def _highest(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(_WORD.width - 1), builder.ctlz(args[0], _DEFINED_FOR_ZERO))

    return types.int64(types.int64), emit


@lowered_by(_highest)
def highest(bits: Bitboard) -> int:
    """Return the highest member of a set, which must not be empty."""
    return int(bits).bit_length() - 1


def members(bits: Bitboard) -> list[int]:
    """Return a set's members, lowest first. Compiled code can only loop over the result."""
    bits, found = int(bits), []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


class _Members(types.SimpleIteratorType):  # type: ignore[misc]
    """This is Numba's type for an iterator over a bitboard: a pointer to the remaining bits."""

    def __init__(self) -> None:
        super().__init__("members", types.int64)


register_model(_Members)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer())
)
type_callable(members)(lambda _: lambda bits: _Members())


@lower_builtin(members, types.Integer)  # type: ignore[untyped-decorator]
def _start_members(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = context.cast(builder, args[0], signature.args[0], types.int64)
    return cgutils.alloca_once_value(builder, bits)


@lower_builtin("iternext", _Members)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_member(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits = builder.load(args[0])
    result.set_valid(builder.icmp_unsigned("!=", bits, _WORD(0)))
    result.yield_(builder.cttz(bits, _DEFINED_FOR_ZERO))
    builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), args[0])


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
    """Return the set that holds only the `n`th lowest member, counted from 0."""
    return _nth_bit_by_loop(bits, n)


def _choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        # Empty assembly stops LLVM from rewriting the choice, which would lose that mark.
        return builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [chosen], False)

    return types.int64(types.boolean, types.int64, types.int64), emit


@lowered_by(_choose)
def choose(condition: object, if_true: int, if_false: int) -> int:
    """Select a value without branching, for conditions that a processor cannot predict."""
    return int(if_true if condition else if_false)


def _write(_: Any, row: Any, start: Any, values: Any) -> Any:
    widths = values.instance_class.widths

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = builder.gep(context.make_array(row)(context, builder, args[0]).data, [args[1]])
        # Neighbouring fields share a word, and each word is stored as one vector.
        word, start, used = _WORD(0), 0, 0
        for place, width in enumerate(widths):
            if used + width > _WORD.width:
                _store_bits(builder, data, start, word, min(_WORD.width, sum(widths) - start))
                word, start, used = _WORD(0), start + used, 0
            value = builder.extract_value(args[2], place)
            value = context.cast(builder, value, values[place], types.int64)
            word = builder.or_(word, builder.shl(value, _WORD(used)))
            used += width
        _store_bits(builder, data, start, word, used)

    return types.void(row, types.int64, values), emit


def _store_bits(builder: Any, data: Any, start: int, word: Any, size: int) -> None:
    # Without AVX-512, a vector of any length but a power of two is built a byte at a time. So such
    # a length is stored as two vectors that overlap.
    lanes = 1 << size.bit_length() - 1
    for first in dict.fromkeys([0, size - lanes]):
        bits = builder.trunc(builder.lshr(word, _WORD(first)), ir.IntType(lanes))
        flags = builder.bitcast(bits, ir.VectorType(_BIT, lanes))
        wide = builder.zext(flags, ir.VectorType(_BYTE, lanes))
        target = builder.gep(data, [_WORD(start + first)])
        builder.store(wide, builder.bitcast(target, wide.type.as_pointer()), align=1)


@lowered_by(_write)
def write(row: Bits, start: int, values: Any) -> None:
    """Write a section's values from `row[start]` on, a bit to a byte. Each must fit its field.

    It is quickest where the fields fill 64-bit words and the last word is 32 or 64 bits long.
    """
    for value, width in zip(values, values.widths, strict=True):
        row[start : start + width] = [int(value) >> place & 1 for place in range(width)]
        start += width


def _read(_: Any, row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.gep(context.make_array(row)(context, builder, args[0]).data, [args[1]])
        vector = ir.VectorType(_BYTE, WORD_BITS)
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, vector(None)), _WORD)

    return types.int64(row, types.int64), emit


@lowered_by(_read)
def read(row: Bits, start: int) -> Bitboard:
    """Return the 64 bytes from `row[start]` on as a bitboard, with a bit for each byte."""
    return sum(1 << place for place, byte in enumerate(row[start:][:WORD_BITS]) if byte)


def _clear(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        parts = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, parts.data, builder.mul(parts.nitems, parts.itemsize), 0)

    return (types.void(array), emit) if array.layout == "C" else None


@lowered_by(_clear)
def clear(array: NDArray[Any]) -> None:
    array.fill(0)


def _copy_padded(_: Any, target: Any, source: Any, length: Any, padding: Any) -> Any:
    size = source.shape[0]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector, lanes = ir.VectorType(_BYTE, size), ir.VectorType(_LANE, size)

        def spread(number: Any) -> Any:
            first = builder.insert_element(vector(None), builder.trunc(number, _BYTE), _LANE(0))
            return builder.shuffle_vector(first, first, lanes(None))

        to, taken = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1)
        )
        values = builder.load(builder.bitcast(taken.data, vector.as_pointer()), align=1)
        is_kept = builder.icmp_unsigned("<", vector(list(range(size))), spread(args[2]))
        padded = builder.select(is_kept, values, spread(args[3]))
        builder.store(padded, builder.bitcast(to.data, vector.as_pointer()), align=1)

    return types.void(target, source, types.int64, types.int64), emit


@lowered_by(_copy_padded)
def copy_padded(target: Bits, source: Bits, length: int, padding: int) -> None:
    """Copy a state's field of bytes, with `padding` in place of those from `length` on."""
    target[: len(source)] = [*source[:length], *[padding] * (len(source) - int(length))]


def _prefetch(_: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        parts = context.make_array(row)(context, builder, args[0])
        kind = ir.FunctionType(ir.VoidType(), [parts.data.type, _LANE, _LANE, _LANE])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, _WORD(0), parts.nitems, _PAIR_OF_LINES) as (
            offset,
            _,
        ):
            builder.call(fetch, [builder.gep(parts.data, [offset]), *_DATA_TO_WRITE_SOON])

    return types.void(row), emit


@lowered_by(_prefetch)
def prefetch(row: Bits) -> None:
    """Start to bring a row into the processor's cache, to be written soon."""


def _add_atomically(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


@lowered_by(_add_atomically)
def add_atomically(counters: Ints, index: int, amount: int) -> int:
    """Add to a counter that threads share, and return what it held before."""
    with _COUNTING:
        counters[index] += amount
        return int(counters[index]) - amount


def _copy_struct(_: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], _WORD(1), target.size)

    return types.void(target, target), emit


@lowered_by(_copy_struct)
def copy_struct(target: Struct, source: Struct) -> None:
    for name in source.dtype.names:
        target[name] = source[name]
