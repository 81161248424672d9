"""Four floats that compiled code works on at once, with the same arithmetic as one float.

A formula that is written for floats takes lanes as it is, with `at_least` and `at_most` for `max`
and `min`. With the JIT off, lanes are a NumPy array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cardenvs.core.compiler.jit import lowered_by

LANE_COUNT = 4
type Lanes = Any
_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANE_COUNT)(None))


def _lane_by_lane(function: Callable[..., Any], emit: Callable[..., Any], arity: int) -> None:
    """Compile a function for lanes. A number among its arguments stands in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: _LANES if a == _LANES else None)
        lower_builtin(function, _LanesType)(lower)
        return
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(lower)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        full_name = f"llvm.{name}.v{LANE_COUNT}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, full_name), [values]
        )

    return emit


def _selecting(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def at_least(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b)


def at_most(a: Lanes, b: Lanes) -> Lanes:
    return np.minimum(a, b)


def floor(a: Lanes) -> Lanes:
    return np.floor(a)


def ceiling(a: Lanes) -> Lanes:
    return np.ceil(a)


def square_root(a: Lanes) -> Lanes:
    return np.sqrt(a)


_lane_by_lane(operator.add, ir.IRBuilder.fadd, 2)
_lane_by_lane(operator.sub, ir.IRBuilder.fsub, 2)
_lane_by_lane(operator.mul, ir.IRBuilder.fmul, 2)
_lane_by_lane(operator.truediv, ir.IRBuilder.fdiv, 2)
_lane_by_lane(at_least, _selecting(">"), 2)
_lane_by_lane(at_most, _selecting("<"), 2)
_lane_by_lane(abs, _llvm("fabs"), 1)
_lane_by_lane(floor, _llvm("floor"), 1)
_lane_by_lane(ceiling, _llvm("ceil"), 1)
_lane_by_lane(square_root, _llvm("sqrt"), 1)


def _zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@lowered_by(_zeros)
def zero_lanes() -> Lanes:
    return np.zeros(LANE_COUNT)


def _pushed(_: Any, lanes: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = ir.VectorType(ir.IntType(32), LANE_COUNT)([*range(1, LANE_COUNT + 1)])
        return builder.shuffle_vector(
            args[0], _as_vector(context, builder, args[1], number), places
        )

    return _LANES(lanes, number), emit


@lowered_by(_pushed)
def pushed(lanes: Lanes, number: float) -> Lanes:
    """Move every lane down by one, and put the number in the last."""
    return np.append(lanes[1:], number)


def _lane(_: Any, lanes: Any, place: Any) -> Any:
    return types.float64(lanes, types.int64), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@lowered_by(_lane)
def lane(lanes: Lanes, place: int) -> float:
    return float(lanes[place])
