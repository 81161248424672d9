"""Split a range of tables among threads.

Numba's own `parallel=True` may pick an OpenMP that kills forked children, so serial kernels run on
plain threads instead.
"""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

MAX_THREADS = 256
MIN_TABLES_PER_THREAD = 2048  # Fewer are stepped sooner than a thread wakes.


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="cardenvs")


def run_split(kernel: Callable[..., None], tables: int, threads: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on parts that cover the tables."""
    parts = min(threads, tables // MIN_TABLES_PER_THREAD)
    if parts <= 1:
        kernel(0, tables, *arguments)
        return
    own, *others = itertools.pairwise(tables * part // parts for part in range(parts + 1))
    running = [_pool(os.getpid()).submit(kernel, *span, *arguments) for span in others]
    try:
        kernel(*own, *arguments)
    finally:
        wait(running)
    for part in running:
        part.result()
