"""This module copies structured arrays fast, and recycles the memory of output arrays."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.types import Bits, Ints, Structs

_MIN_RECYCLED_BYTES = 1 << 17  # Below this many bytes, malloc recycles well by itself.
_BUFFERS_KEPT = 3  # For the current step, the next, and one that a learner still holds.


def empty(count: int, dtype: np.dtype[Any]) -> Structs:
    """Return uninitialised structs, faster than `np.empty`, which inspects every field."""
    return np.frombuffer(np.empty(count * dtype.itemsize, np.uint8), dtype)


def as_bytes(structs: Structs) -> NDArray[np.uint8]:
    return structs.view(np.uint8).reshape(len(structs), structs.itemsize)


def clone(structs: Structs) -> Structs:
    return np.frombuffer(structs.view(np.uint8).copy(), structs.dtype)


def gather(structs: Structs, rows: Ints) -> Structs:
    return np.frombuffer(as_bytes(structs).take(rows, axis=0), structs.dtype)


def join(parts: Sequence[Structs]) -> Structs:
    return np.frombuffer(np.concatenate([part.view(np.uint8) for part in parts]), parts[0].dtype)


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def writable(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return unpickled attributes, copying any array that joblib or Ray mapped read-only."""
    return {
        name: np.array(value)
        if isinstance(value, np.ndarray) and not value.flags.writeable
        else value
        for name, value in attributes.items()
    }


class Recycler:
    """A recycler hands out int8 arrays of one shape, and reuses memory that nothing refers to.

    Large arrays otherwise come as fresh pages, and faulting those in costs more than a step.
    """

    def __init__(self, *shape: int) -> None:
        self._shape = shape
        self._size = int(np.prod(shape))
        self._loans: list[tuple[memoryview, weakref.ref[Bits]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._shape

    def take(self) -> Bits:
        if self._size < _MIN_RECYCLED_BYTES:
            return np.empty(self._shape, np.int8)
        for place, (memory, borrower) in enumerate(self._loans):  # noqa: B007
            if borrower() is None:
                del self._loans[place]
                break
        else:
            memory = np.empty(self._size, np.int8).data
            del self._loans[: 1 - _BUFFERS_KEPT]
        # NumPy makes this the base of every view, so it lives as long as any of them does.
        loan = np.frombuffer(memory, np.int8)
        self._loans.append((memory, weakref.ref(loan)))
        return loan.reshape(self._shape)
