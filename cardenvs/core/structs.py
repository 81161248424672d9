"""Structured arrays, copied as bytes: NumPy would copy them field by field, many times slower."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.types import Ints, Structs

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
