"""The job runner of every tool: in this process, in others, or on a Ray cluster."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from cardenvs.core.checks import true_or_false, whole_number
from cardenvs.core.child_process import end_with_parent
from cardenvs.core.errors import OptionError, require_extra

type Job = tuple[Any, ...]
type Progress = Callable[[int, int], object]
"""A function that is told how much work is done, and how much there is in all."""

EVERY_CORE = -1
_SAFE_PATH = "PYTHONSAFEPATH"


@dataclass(frozen=True)
class Workers:
    count: int = 1
    ray: bool = False

    def __post_init__(self) -> None:
        if self.count != EVERY_CORE:
            whole_number("jobs", self.count, 1)
        if true_or_false("ray", self.ray):
            require_extra("ray", "Running on Ray")
            if self.count == 1:
                raise OptionError("Ray needs jobs of 2 or more, or -1 for the whole cluster")

    def run[Outcome](
        self, work: Callable[..., Outcome], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Outcome]]:
        """Call `work(*job)` for each job, and yield the jobs in order, each with its outcome."""
        cores = joblib.cpu_count() if self.count == EVERY_CORE else self.count
        if cores == 1 and not self.ray:
            yield from ((job, work(*job)) for job in jobs)
            return
        started = deque[Job]()

        def calls() -> Iterator[Job]:
            for job in jobs:
                started.append(job)
                yield Path.cwd(), work, job

        run_all = _on_ray if self.ray else _in_processes
        with contextlib.closing(run_all(calls(), self.count)) as outcomes:
            for outcome in outcomes:
                yield started.popleft(), outcome


IN_THIS_PROCESS = Workers()


def _in_processes(calls: Iterator[Job], count: int) -> Generator[Any]:
    # A new Python would take a file such as random.py in the working folder for its own.
    was_safe, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
    try:
        # Processes, whatever the caller has configured. Mapped arrays would be read-only.
        options = {"return_as": "generator", "batch_size": 1, "max_nbytes": None}
        start = {"initializer": _start_worker, "initargs": (os.getpid(), was_safe)}
        parallel = joblib.Parallel(count, "loky", **options, **start)
        yield from parallel(joblib.delayed(_run)(*call) for call in calls)
    finally:
        _restore_safe_path(was_safe)


def _start_worker(parent: int, was_safe: str) -> None:
    _restore_safe_path(was_safe)  # Bots that are Python programs import from beside themselves.
    end_with_parent(parent)
    os.dup2(2, 1)  # A worker's standard output is the caller's, and bots' prints are no result.


def _restore_safe_path(was_safe: str) -> None:
    if was_safe:
        os.environ[_SAFE_PATH] = was_safe
    else:
        os.environ.pop(_SAFE_PATH, None)


def _on_ray(calls: Iterator[Job], count: int) -> Generator[Any]:
    """Jobs beyond what the cluster has room for simply wait there."""
    import ray

    if not ray.is_initialized():
        ray.init()
    count = int(ray.cluster_resources().get("CPU", 1)) if count == EVERY_CORE else count
    remote, sent, running = ray.remote(_run), deque[Any](), list[Any]()
    for call in calls:
        sent.append(remote.remote(*call))
        running.append(sent[-1])
        if len(running) >= count:
            running = ray.wait(running)[1]
        while sent and sent[0] not in running:
            yield ray.get(sent.popleft())
    yield from map(ray.get, sent)


def _run[Outcome](directory: Path, work: Callable[..., Outcome], job: Job) -> Outcome:
    with contextlib.chdir(directory if directory.is_dir() else "."):  # A worker starts elsewhere.
        return work(*job)
