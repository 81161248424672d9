"""This module shares the tables of a step among threads.

Each thread has its own part of the tables, the same every step, so that they stay in its core's
cache. It claims a few at a time and then helps with the other parts, so the caller never waits
for a helper that wakes late. Numba's own `parallel=True` may pick an OpenMP that kills forked
children, so these are plain threads around a serial kernel.
"""

import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from cardenvs.core.compiler.intrinsics import add_atomically
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.types import Ints

MAX_THREADS = 256
MIN_TABLES_PER_THREAD = 4096  # Stepping fewer takes less time than waking a thread.
_TABLES_PER_CLAIM = 256
_SPINS_BEFORE_YIELDING = 20_000
# Progress is a row of counters for each part, as long as a cache line.
_CLAIMED, _FINISHED, _ROW_LENGTH = 0, 1, 8

_helpers: list[SimpleQueue[tuple[Callable[..., None], tuple[Any, ...]]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.clear)


@compiled
def claim(progress: Ints, thread: int, tables: int, finished: int) -> tuple[int, int]:
    """Report some tables as finished, and get the next range; an empty one once none is left."""
    add_atomically(progress[thread], _FINISHED, finished)
    parts = len(progress)
    for turn in range(parts):
        part = (thread + turn) % parts
        first, last = tables * part // parts, tables * (part + 1) // parts
        start = first + add_atomically(progress[part], _CLAIMED, _TABLES_PER_CLAIM)
        if start < last:
            return start, min(start + _TABLES_PER_CLAIM, last)
    return 0, 0


@kernel
def _finishes_soon(progress: Ints, tables: int) -> bool:
    for _ in range(_SPINS_BEFORE_YIELDING):
        finished = 0
        for thread in range(len(progress)):
            finished += add_atomically(progress[thread], _FINISHED, 0)
        if finished == tables:
            return True
    return False


def _serve(jobs: SimpleQueue[tuple[Callable[..., None], tuple[Any, ...]]]) -> None:
    while True:
        work, arguments = jobs.get()
        work(*arguments)
        del arguments


def _start_helpers(count: int) -> None:
    while len(_helpers) < count:
        jobs: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), name="cardenvs", daemon=True).start()
        _helpers.append(jobs)


def run_parts(work: Callable[[int], object], parts: int) -> None:
    """Run `work(part)` for each part at once. Fixed parts keep sums of floats reproducible."""
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(part: int) -> None:
        try:
            work(part)
            outcomes.put(None)
        except BaseException as error:
            outcomes.put(error)

    _start_helpers(parts - 1)
    for part in range(1, parts):
        _helpers[part - 1].put((run, (part,)))
    run(0)
    if errors := [error for _ in range(parts) if (error := outcomes.get())]:
        raise errors[0]


def run_shared(work: Callable[..., None], tables: int, threads: int, *arguments: Any) -> None:
    """Run the kernel `work(progress, thread, *arguments)`, which `claim`s tables, to the end."""
    threads = max(1, min(threads, tables // MIN_TABLES_PER_THREAD))
    progress = np.zeros((threads, _ROW_LENGTH), np.int64)
    if threads == 1:
        work(progress, 0, *arguments)
        return
    _start_helpers(threads - 1)
    try:
        for thread in range(1, threads):
            _helpers[thread - 1].put((work, (progress, thread, *arguments)))
    finally:  # Even after Ctrl-C the step is made whole, and no helper is left writing.
        work(progress, 0, *arguments)
        while not _finishes_soon(progress, tables):
            time.sleep(0)
