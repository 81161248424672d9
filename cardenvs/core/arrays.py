"""Fast copies of structured arrays, and output arrays that reuse their memory."""

import weakref
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.types import Bits, Ints, Structs

Array = TypeVar("Array", bound=NDArray[Any])


def empty(count: int, dtype: np.dtype[Any]) -> Structs:
    """`np.empty`, like `view`, spends microseconds on a look at every field."""
    return np.frombuffer(np.empty(count * dtype.itemsize, np.uint8), dtype)


def as_bytes(structs: Structs) -> NDArray[np.uint8]:
    return structs.view(np.uint8).reshape(len(structs), structs.itemsize)


def clone(structs: Structs) -> Structs:
    return np.frombuffer(structs.view(np.uint8).copy(), structs.dtype)


def gather(structs: Structs, rows: Ints) -> Structs:
    return np.frombuffer(as_bytes(structs).take(rows, axis=0), structs.dtype)


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def writable(attributes: dict[str, Any]) -> dict[str, Any]:
    """Unpickled attributes, with copies of any arrays that joblib or Ray mapped read-only."""
    return {
        name: np.array(value)
        if isinstance(value, np.ndarray) and not value.flags.writeable
        else value
        for name, value in attributes.items()
    }


def join(parts: Sequence[Structs]) -> Structs:
    return np.frombuffer(np.concatenate([part.view(np.uint8) for part in parts]), parts[0].dtype)


_SMALL = 1 << 17  # Below this many bytes, malloc recycles well by itself.
_KEPT = 3  # The step in hand, the one being made, and one that a learner still holds.


class Recycler:
    """Hands out int8 arrays of one shape, reusing memory only once nothing refers to it.

    Large arrays otherwise come as fresh pages, and faulting those in costs more than a step.
    """

    def __init__(self, *shape: int) -> None:
        self._shape = shape
        self._size = int(np.prod(shape))
        self._loans: list[tuple[memoryview, weakref.ref[Bits]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._shape

    def take(self) -> Bits:
        if self._size < _SMALL:
            return np.empty(self._shape, np.int8)
        for place, (memory, borrower) in enumerate(self._loans):  # noqa: B007
            if borrower() is None:
                del self._loans[place]
                break
        else:
            memory = np.empty(self._size, np.int8).data
            del self._loans[: 1 - _KEPT]
        # NumPy makes this the base of every view, so it lives as long as any of them does.
        loan = np.frombuffer(memory, np.int8)
        self._loans.append((memory, weakref.ref(loan)))
        return loan.reshape(self._shape)
