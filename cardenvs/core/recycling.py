"""Output arrays that are new to their caller but not to the operating system."""

import weakref
from typing import Any

import numpy as np

from cardenvs.core.types import Bits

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
