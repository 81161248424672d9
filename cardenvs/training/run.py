"""A training run's loop and its folder: snapshots, evaluations and checkpoints."""

import contextlib
import dataclasses
import importlib.metadata
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from cardenvs.agents.networks.models import Model, read_tensors, write_tensors
from cardenvs.analysis.training_files import (
    CHECKPOINT,
    CHECKPOINT_KIND,
    MODEL,
    SNAPSHOTS,
    snapshot_name,
    snapshots_in,
)
from cardenvs.core.compiler.jit import timing_compilation
from cardenvs.core.results import Result
from cardenvs.training.evaluation import Evaluator
from cardenvs.training.learner import LOSSES, Learner, diverged

_LARGEST_WEIGHT = 1e6
SNAPSHOTS_A_RUN = 20
SECONDS_BETWEEN_CHECKPOINTS = 20
SECONDS_BETWEEN_EVALUATIONS = 15
"""This applies to a budget in minutes, which a short run would otherwise spend on its curve."""


@dataclass(frozen=True)
class TrainingResult(Result):
    """`train` returns this. Its one table is the curve.

    Attributes:
        model: The path of the final model, which is an agent spec.
        steps: How many steps the whole run has made.
        seconds: How long they took.
        curve: A row for each evaluation and judge, with the arena's columns.
        notes: Any players or hooks whose versions cannot be fully known.
    """

    model: Path
    steps: int
    seconds: float
    curve: pd.DataFrame
    notes: Sequence[str] = ()

    def about(self) -> dict[str, Any]:
        length = {"steps": self.steps, "seconds": self.seconds}
        return {"model": str(self.model), **length, "notes": self.notes}


@dataclass
class Progress:
    """How far a run has come. `on_progress` is given this before each round, and at the end.

    Attributes:
        steps: The steps made so far.
        seconds: The time that they took.
        share_done: The share of the budget that is spent, from 0 to 1.
        snapshots: The names of the models in the run's `checkpoints` folder.
        curve: The rows of the learning curve so far.
        losses: The last round's losses and other statistics, by name.
    """

    steps: int = 0
    seconds: float = 0.0
    share_done: float = 0.0
    snapshots: list[str] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)
    losses: dict[str, float] = field(default_factory=dict)
    make_model: dataclasses.InitVar[Any] = None

    def __post_init__(self, make_model: Callable[[], Model]) -> None:
        self._make_model = make_model

    @property
    def model(self) -> Model:
        """A copy of the model as it is now. It can be saved, and is an agent spec."""
        return self._make_model()


class Run:
    """A run drives a learner through its budget, and keeps its files."""

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], learner: Learner, evaluator: Evaluator
    ) -> None:
        self.folder, self.settings, self.learner, self.evaluator = (
            folder,
            settings,
            learner,
            evaluator,
        )
        self.progress, self._ended_early_under = Progress(make_model=self._model), None
        self._budget = settings["steps"] or settings["minutes"]
        self._net_digest = evaluator.shipped_net_digest
        self._provenance = environment() | {n: settings[n] for n in ("method", "reward", "seed")}
        if (folder / CHECKPOINT).exists():
            about, tensors = read_tensors(folder / CHECKPOINT, CHECKPOINT_KIND)
            self.progress = Progress(**about["progress"], make_model=self._model)
            self._net_digest = about.get("shipped_net")
            learner.restore(tensors)
            learner.num_timesteps = self.progress.steps
            if about.get("ended_early_under") != self._budget:
                self.progress.share_done = self._share_spent()

    def finish(self, on_progress: Callable[[Progress], object] | None) -> TrainingResult:
        progress = self.progress
        if trains := progress.share_done < 1:
            if self._net_digest != self.evaluator.shipped_net_digest:
                self._measure_the_curve_again()
            with self._torch_threads():
                self._train(on_progress or (lambda _: None))
        # An extended run keeps its earlier model and curve until now.
        model, path = self._model(), self.folder / MODEL
        if trains or not (path.exists() and _has_the_same_weights(Model.load(path), model)):
            self.evaluator.write_curve(self.folder, pd.DataFrame(progress.curve))
            model.save(path)  # Last: it marks the end.
        curve = pd.DataFrame(progress.curve)
        return TrainingResult(self.folder / MODEL, progress.steps, progress.seconds, curve)

    def _model(self) -> Model:
        provenance = self._provenance | {"steps": self.progress.steps}
        return dataclasses.replace(self.learner.to_model(), provenance=provenance)

    @contextlib.contextmanager
    def _torch_threads(self) -> Iterator[None]:
        """Give torch one thread beside a compiled network, since its idle threads spin."""
        threads, network = torch.get_num_threads(), self.learner.network
        torch.set_num_threads(1 if network.is_compiled else threads)
        try:
            yield
        finally:
            torch.set_num_threads(threads)

    def _train(self, report: Callable[[Progress], object]) -> None:
        progress, learner = self.progress, self.learner
        (self.folder / SNAPSHOTS).mkdir(exist_ok=True)
        for steps, path in snapshots_in(self.folder).items():
            if path.name not in progress.snapshots and steps > progress.steps:
                path.unlink()  # Left by a kill between a snapshot and its checkpoint.
        self._logger = Logger(None, [TensorBoardOutputFormat(str(self.folder / "tensorboard"))])
        with contextlib.closing(self._logger), timing_compilation() as seconds_compiling:

            def clock() -> float:
                """Tell the time, leaving out what is spent on compiling kernels."""
                return time.monotonic() - seconds_compiling()

            if progress.snapshots:
                self._offer_snapshots()
            else:
                self._snapshot_and_evaluate()
            learner.share_left = 1 - progress.share_done
            learner.start(self._logger, self.settings["steps"])
            last_time = last_saved = clock()
            while progress.share_done < 1:
                report(progress)
                interval = int(progress.share_done * SNAPSHOTS_A_RUN)
                learner.share_left = 1 - progress.share_done
                self._ended_early_under = None if self._improve() else self._budget
                now = clock()
                self._record_round(now - last_time)
                last_time = now
                snapshot_is_due = int(progress.share_done * SNAPSHOTS_A_RUN) > interval
                if snapshot_is_due:
                    self._snapshot_and_evaluate()
                if snapshot_is_due or now - last_saved > SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_checkpoint()
                    last_saved = now
                self._logger.dump(progress.steps)
            learner.finish()
            report(progress)

    def _improve(self) -> bool:
        """Learn for one round. An error that NaNs have caused is reported as divergence."""
        try:
            goes_on = self.learner.improve()
        except ValueError, RuntimeError, IndexError:
            self._check_divergence()
            raise
        self._check_divergence()
        return goes_on

    def _check_divergence(self) -> None:
        loss = self._logger.name_to_value.get(f"{LOSSES}loss", 0)
        if not (math.isfinite(loss) and self.learner.largest_weight() < _LARGEST_WEIGHT):
            raise diverged(self.learner.num_timesteps)

    def _measure_the_curve_again(self) -> None:
        """Evaluate the snapshots again, since an upgrade has changed the net that judges them."""
        points = {row["steps"]: row["seconds"] for row in self.progress.curve}
        kept, self._net_digest = snapshots_in(self.folder), self.evaluator.shipped_net_digest
        self.progress.curve = [
            {"steps": steps, "seconds": seconds} | row
            for steps, seconds in points.items()
            if steps in kept
            for row in self.evaluator.evaluate(Model.load(kept[steps]))
        ]

    def _share_spent(self) -> float:
        spent = self.progress.steps if self.settings["steps"] else self.progress.seconds / 60
        return float(min(spent / self._budget, 1))

    def _record_round(self, seconds: float) -> None:
        progress, logged = self.progress, self._logger.name_to_value
        progress.steps = self.learner.num_timesteps
        progress.seconds += seconds
        progress.share_done = 1 if self._ended_early_under else self._share_spent()
        progress.losses = {
            name.removeprefix(LOSSES): float(value)
            for name, value in logged.items()
            if name.startswith(LOSSES)
        } or progress.losses
        self._logger.record("time/steps_a_second", progress.steps / progress.seconds)

    def _snapshot_and_evaluate(self) -> None:
        """Save a snapshot, evaluate it if that is due, and offer it as an opponent."""
        progress, model = self.progress, self._model()
        progress.snapshots.append(snapshot_name(progress.steps))
        model.save(self.folder / SNAPSHOTS / progress.snapshots[-1])
        if self._evaluation_is_due():
            for row in self.evaluator.evaluate(model):
                progress.curve.append({"steps": progress.steps, "seconds": progress.seconds} | row)
                for metric in "points", "margin", "wins":
                    self._logger.record(f"{metric}/against {row['opponent']}", row[metric])
        self._offer_snapshots()

    def _evaluation_is_due(self) -> bool:
        progress = self.progress
        if self.settings["steps"] or not progress.curve or progress.share_done == 1:
            return True
        then, now = progress.curve[-1]["seconds"], progress.seconds
        return bool(now // SECONDS_BETWEEN_EVALUATIONS > then // SECONDS_BETWEEN_EVALUATIONS)

    def _offer_snapshots(self) -> None:
        self.learner.set_snapshots(
            [self.folder / SNAPSHOTS / name for name in self.progress.snapshots]
        )

    def _save_checkpoint(self) -> None:
        about = {
            "progress": dataclasses.asdict(self.progress),
            "ended_early_under": self._ended_early_under,
            "shipped_net": self._net_digest,
        }
        write_tensors(self.folder / CHECKPOINT, CHECKPOINT_KIND, about, self.learner.tensors())


def environment() -> dict[str, Any]:
    """Return what a run's weights depend on beside its settings: the release and the threads."""
    installed = importlib.metadata.distributions(name="cardenvs")
    release = next((each.version for each in installed), "not installed")
    return {"release": release, "threads": torch.get_num_threads()}


def _has_the_same_weights(first: Model, second: Model) -> bool:
    return all(np.array_equal(first.weights.get(name, ()), w) for name, w in second.weights.items())
