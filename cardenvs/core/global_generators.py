"""This module seeds and restores the global random generators, which bots and SB3 draw on."""

import contextlib
import importlib
import random
import sys
from collections.abc import Iterator

import numpy as np

from cardenvs.core.streams import seed_for

numba_random = importlib.import_module("numba._helperlib")


def seed_global_generators(seed: int) -> None:
    """Seed `random`, NumPy, Numba's copies of both and, if it is imported, torch."""
    random.seed(seed_for(seed, "random"))
    np.random.seed(seed_for(seed, "numpy"))  # noqa: NPY002
    for number, pointer in enumerate(_numba_generators()):
        numba_random.rnd_seed(pointer, seed_for(seed, "numba", number))
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed_for(seed, "torch"))


def seed_for_seats(*seeds: int, stage: str) -> None:
    """Seed the global generators from the seeds of the bots that share them, reproducibly."""
    seed_global_generators(seed_for(seeds[0], stage, *seeds))


@contextlib.contextmanager
def preserving_global_generators() -> Iterator[None]:
    """Restore the states of the global generators when the block ends."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        for pointer in _numba_generators():
            stack.callback(numba_random.rnd_set_state, pointer, numba_random.rnd_get_state(pointer))
        if torch := sys.modules.get("torch"):
            # Only GPUs that are in use: an old driver counts devices that it cannot start.
            used = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            stack.enter_context(torch.random.fork_rng(used))
        yield


def _numba_generators() -> tuple[int, int]:
    return numba_random.rnd_get_py_state_ptr(), numba_random.rnd_get_np_state_ptr()
