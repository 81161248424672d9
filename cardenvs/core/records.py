"""Structured arrays, copied as bytes: NumPy would copy them field by field, many times slower."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.types import Ints, Records

Array = TypeVar("Array", bound=NDArray[Any])


def as_bytes(records: Records) -> NDArray[np.uint8]:
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def clone(records: Records) -> Records:
    return records.view(np.uint8).copy().view(records.dtype)


def gather(records: Records, rows: Ints) -> Records:
    return as_bytes(records).take(rows, axis=0).reshape(-1).view(records.dtype)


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


def join(parts: Sequence[Records]) -> Records:
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
