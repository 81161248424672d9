"""Running jobs here, in other processes, or on a Ray cluster. Results come back in order."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")

_RAY_JOBS_PER_WORKER = 4


def run_jobs(
    work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: int, ray: bool = False
) -> Generator[Result, None, None]:
    directory = Path.cwd()
    calls = (joblib.delayed(_run)(directory, work, job) for job in jobs)
    if not ray:
        # Processes, whatever the caller has configured. Mapped arrays would be read-only.
        options = {"return_as": "generator", "batch_size": 1, "max_nbytes": None}
        yield from joblib.Parallel(workers, "loky", **options)(calls)
        return

    from ray.util.joblib import register_ray

    register_ray()
    # Ray's back end cannot stream results, so they are asked for a wave at a time.
    with joblib.parallel_config("ray"), joblib.Parallel(workers, batch_size=1) as parallel:
        size = _RAY_JOBS_PER_WORKER * joblib.effective_n_jobs(workers)
        while wave := list(itertools.islice(calls, size)):
            yield from parallel(wave)


def _run(directory: Path, work: Callable[..., Result], job: tuple[Any, ...]) -> Result:
    with (
        contextlib.chdir(directory if directory.is_dir() else "."),  # A worker starts elsewhere.
        contextlib.redirect_stdout(sys.stderr),  # Bots' prints are no result.
    ):
        return work(*job)
