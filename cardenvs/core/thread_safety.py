"""Locks and per-thread scratch memory let several threads use one object."""

import _thread
import threading
from collections.abc import Callable
from typing import Any

_SCRATCH = "_per_thread"


class Lock(_thread.RLock):  # type: ignore[misc]
    """This re-entrant lock can be copied and pickled. The copy is a new lock."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


class _Local(threading.local):
    def __reduce__(self) -> tuple[Any, ...]:
        return _Local, ()


class per_thread[Value]:
    """This works as `cached_property` does, with a value for each thread. Copies start empty."""

    def __init__(self, make: Callable[[Any], Value]) -> None:
        self._make = make

    def __get__(self, owner: object, _: object = None) -> Value:
        if owner is None:
            return self  # type: ignore[return-value]
        own: dict[Any, Value] = vars(vars(owner).get(_SCRATCH) or _new_scratch(owner))
        if self not in own:
            own[self] = self._make(owner)
        return own[self]


def _new_scratch(owner: object) -> object:
    return vars(owner).setdefault(_SCRATCH, _Local())


def share_scratch(owner: object, twin: object) -> None:
    """Let a copy use its original's `per_thread` values."""
    vars(twin)[_SCRATCH] = _new_scratch(owner)
