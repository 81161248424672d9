"""This module multiplies and combines small float32 matrices with LLVM vector instructions.

A search asks a network about one position at a time, where a BLAS call would cost more than its
work. As in `intrinsics`, each lowering is followed by the plain Python that it stands for.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import ArrayLike

from cardenvs.core.compiler.jit import compiled, lowered_by
from cardenvs.core.types import Singles

TILE = 64
"""This many columns are processed at once. Every row's length must be a multiple of it."""
ROWS_AT_ONCE = 4

_CACHE_LINE = 64
_SINGLE, _LANE, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_TILE = ir.VectorType(_SINGLE, TILE)
_ZEROS = _TILE([0.0] * TILE)
_FUSED = ("contract",)


def aligned(values: ArrayLike) -> Singles:
    """Return a float32 copy that starts on a cache line, so that no vector straddles two."""
    values = np.asarray(values, np.float32)
    memory = np.empty(values.nbytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    copy = memory[start : start + values.nbytes].view(np.float32).reshape(values.shape)
    copy[...] = values
    return copy


class _Emitter:
    """An emitter loads and stores a lowering's array arguments, one vector at a time."""

    def __init__(
        self, context: Any, builder: Any, signature: Any, args: Any, width: int = TILE
    ) -> None:
        self.builder, self.vector = builder, ir.VectorType(_SINGLE, width)
        self.arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, args, strict=True)
            if isinstance(kind, types.Array)
        ]

    def tiles_in(self, length: Any) -> Any:
        return self.builder.udiv(length, _WORD(TILE))

    def _pointer(self, array: Any, tile: Any) -> Any:
        start = self.builder.gep(array.data, [self.builder.mul(tile, _WORD(self.vector.count))])
        return self.builder.bitcast(start, self.vector.as_pointer())

    def load(self, array: Any, tile: Any) -> Any:
        return self.builder.load(self._pointer(array, tile), align=4)

    def store(self, array: Any, tile: Any, value: Any) -> None:
        self.builder.store(value, self._pointer(array, tile), align=4)

    def spread(self, number: Any) -> Any:
        first = self.builder.insert_element(self.vector(None), number, _LANE(0))
        return self.builder.shuffle_vector(
            first, first, ir.VectorType(_LANE, self.vector.count)(None)
        )

    def add_product(self, total: Any, left: Any, right: Any) -> None:
        product = self.builder.fmul(left, right, flags=_FUSED)
        self.builder.store(
            self.builder.fadd(self.builder.load(total), product, flags=_FUSED), total
        )


def _product_of(rows: int) -> Any:
    def lowering(_: Any, target: Any, inputs: Any, weights: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            # The totals must all stay in registers, so a tile may be done in narrower strips.
            _, _, features = context.codegen().magic_tuple()
            width = TILE if "+avx512f" in features else TILE // rows
            e, kind = _Emitter(context, builder, signature, args, width), signature.args[1]
            target, inputs, weights = e.arrays
            size, columns = cgutils.unpack_tuple(builder, weights.shape)
            strips = builder.udiv(columns, _WORD(width))
            totals = [cgutils.alloca_once(builder, e.vector) for _ in range(rows)]

            def at(row: Any, strip: Any) -> Any:
                return builder.add(builder.mul(row, strips), strip)

            with cgutils.for_range(builder, strips) as strip:
                for row, total in enumerate(totals):
                    builder.store(e.load(target, at(_WORD(row), strip.index)), total)
                with cgutils.for_range(builder, size) as step:
                    weight = e.load(weights, at(step.index, strip.index))
                    for row, total in enumerate(totals):
                        place = [_WORD(row), step.index][-kind.ndim :]
                        number = cgutils.get_item_pointer(context, builder, kind, inputs, place)
                        e.add_product(total, e.spread(builder.load(number)), weight)
                for row, total in enumerate(totals):
                    e.store(target, at(_WORD(row), strip.index), builder.load(total))

        return types.void(target, inputs, weights), emit

    return lowering


@lowered_by(_product_of(1))
def add_product(target: Singles, inputs: Singles, weights: Singles) -> None:
    target += inputs @ weights


@lowered_by(_product_of(ROWS_AT_ONCE))
def add_four_products(target: Singles, inputs: Singles, weights: Singles) -> None:
    """Add `inputs @ weights` to `target` for the first four rows, loading each weight once.

    Only `inputs` may be a transposed view.
    """
    target[:ROWS_AT_ONCE] += inputs[:ROWS_AT_ONCE] @ weights


@compiled
def add_matrix_product(target: Singles, inputs: Singles, weights: Singles) -> None:
    """Add `inputs @ weights` to `target`, whose number of rows must be a multiple of four."""
    for row in range(0, len(target), ROWS_AT_ONCE):
        add_four_products(target[row:], inputs[row:], weights)


def _each_tile(combine: Any) -> Any:
    """Return an emitter that sets the first argument to `combine` of all of them, tile by tile."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        e = _Emitter(context, builder, signature, args)
        numbers = [*map(e.spread, args[len(e.arrays) :])]
        with cgutils.for_range(builder, e.tiles_in(e.arrays[0].nitems)) as tile:
            values = [e.load(array, tile.index) for array in e.arrays]
            e.store(e.arrays[0], tile.index, combine(builder, *values, *numbers))

    return emit


def _of_two(combine: Any) -> Any:
    return lambda _, target, source: (types.void(target, source), _each_tile(combine))


def _where_above(builder: Any, values: Any, upper: Any, lower: Any = _ZEROS) -> Any:
    return builder.select(builder.fcmp_ordered(">", upper, lower), values, _ZEROS)


@lowered_by(_of_two(lambda builder, old, new: new))
def assign(target: Singles, source: Singles) -> None:
    target[...] = source


@lowered_by(_of_two(lambda builder, old, new: builder.fadd(old, new)))
def add(target: Singles, source: Singles) -> None:
    target += source


def _rectified_sum(builder: Any, old: Any, new: Any) -> Any:
    total = builder.fadd(old, new)
    return _where_above(builder, total, total)


@lowered_by(_of_two(_rectified_sum))
def add_and_rectify(target: Singles, source: Singles) -> None:
    np.maximum(target + source, 0, out=target)


@lowered_by(_of_two(_where_above))
def keep_where_positive(target: Singles, signs: Singles) -> None:
    target *= signs > 0


def _add_scaled(_: Any, target: Any, source: Any, factor: Any) -> Any:
    def combine(builder: Any, old: Any, new: Any, factor: Any) -> Any:
        return builder.fadd(old, builder.fmul(new, factor, flags=_FUSED), flags=_FUSED)

    return types.void(target, source, types.float32), _each_tile(combine)


@lowered_by(_add_scaled)
def add_scaled(target: Singles, source: Singles, factor: float) -> None:
    target += source * np.float32(factor)


def _assign_where_above(_: Any, target: Any, source: Any, upper: Any, lower: Any) -> Any:
    emit = _each_tile(lambda builder, old, *others: _where_above(builder, *others))
    return types.void(target, source, upper, lower), emit


@lowered_by(_assign_where_above)
def assign_where_above(target: Singles, source: Singles, upper: Singles, lower: Singles) -> None:
    target[...] = source * (upper > lower)


def _assign_mean(_: Any, target: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def combine(builder: Any, old: Any, *rows: Any) -> Any:
        return builder.fmul(functools.reduce(builder.fadd, rows), _TILE([1 / len(rows)] * TILE))

    return types.void(target, first, second, third, fourth), _each_tile(combine)


@lowered_by(_assign_mean)
def assign_mean(
    target: Singles, first: Singles, second: Singles, third: Singles, fourth: Singles
) -> None:
    target[...] = (first + second + third + fourth) / 4


def _dot(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        e = _Emitter(context, builder, signature, args)
        total = cgutils.alloca_once_value(builder, _ZEROS)
        with cgutils.for_range(builder, e.tiles_in(e.arrays[0].nitems)) as tile:
            e.add_product(total, *(e.load(array, tile.index) for array in e.arrays))
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_SINGLE, [_SINGLE, _TILE]),
            f"llvm.vector.reduce.fadd.v{TILE}f32",
        )
        return builder.call(add_up, [_SINGLE(0), builder.load(total)], fastmath=("reassoc",))

    return types.float32(left, right), emit


@lowered_by(_dot)
def dot(left: Singles, right: Singles) -> float:
    return float(left @ right)
