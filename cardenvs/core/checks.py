"""These functions check what users pass in, since compiled code checks nothing."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cardenvs.core.errors import OptionError

shown = reprlib.repr
"""This formats a value for an error message, and cuts it short if it is long."""


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise OptionError(f"{name} must be a whole number {span}, not {shown(value)}")


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    raise OptionError(f"{name} must be a number {span}, not {shown(value)}")


def true_or_false(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise OptionError(f"{name} must be true or false, not {shown(value)}")


def one_of(kind: str, name: object, known: Collection[str]) -> str:
    """Return `name` if it is known, and otherwise raise with the nearest match."""
    if isinstance(name, str) and name in known:
        return name
    near = nearest(name, known)
    hint = f"Did you mean {near!r}? " if near else ""
    choices = f"Choose from: {', '.join(known)}." if known else "There are none."
    raise OptionError(f"Unknown {kind} {shown(name)}. {hint}{choices}")


def nearest(name: object, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(str(name).lower(), known, n=1)
    return matches[0] if matches else None


def as_list(name: str, value: object) -> Sequence[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise OptionError(f"{name} must be a list, not {shown(value)}")
    return list(value)


def for_each_seat(name: str, value: object, players: int) -> Sequence[Any]:
    if len(items := as_list(name, value)) != players:
        raise OptionError(f"{name} needs {players} items, one for each seat, not {len(items)}")
    return items
