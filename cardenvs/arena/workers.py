"""Running jobs here, in other processes, or on a Ray cluster. Results come back in order."""

import itertools
from collections.abc import Generator, Iterable
from typing import Any

import joblib

from cardenvs.arena.play import Outcome, play_job

_RAY_JOBS_PER_WORKER = 4


def run_jobs(
    jobs: Iterable[tuple[Any, ...]], workers: int, ray: bool
) -> Generator[Outcome | None, None, None]:
    calls = (joblib.delayed(play_job)(*job) for job in jobs)
    if not ray:
        # Arrays are small, and mapped ones would be read-only.
        yield from joblib.Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)(
            calls
        )
        return

    from ray.util.joblib import register_ray

    register_ray()
    # Ray's back end cannot stream results, so they are asked for a wave at a time.
    with joblib.parallel_config("ray"), joblib.Parallel(workers, batch_size=1) as parallel:
        size = _RAY_JOBS_PER_WORKER * joblib.effective_n_jobs(workers)
        while wave := list(itertools.islice(calls, size)):
            yield from parallel(wave)
