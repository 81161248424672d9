"""Behaviour cloning: the policy learns a teacher's choices, and the value their outcomes."""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor

from cardenvs.agents.networks.architectures import Weights
from cardenvs.agents.networks.models import Model
from cardenvs.agents.player import Player
from cardenvs.core.arrays import as_bytes, gather
from cardenvs.core.global_generators import seed_global_generators
from cardenvs.core.streams import key_for
from cardenvs.engine.arrays import histories, observe
from cardenvs.engine.matches import Matches
from cardenvs.tables.many_tables import SeatAtManyTables
from cardenvs.training.demonstrations import Examples, teacher_examples
from cardenvs.training.learner import LOSSES, Experiment, GradientLearner
from cardenvs.training.network.own_policy import OwnPolicy, policy_input
from cardenvs.training.tuning import CloningTuning

REPLAY_SIZE = 1_000_000
"""How many of a teacher's latest choices are kept."""
_BATCHES_A_ROUND, _MAX_HELD_OUT = 16, 8192
_PATIENCE_IN_PASSES, _MIN_PATIENCE_IN_ROUNDS = 10, 20
_MAX_IN_A_CHECKPOINT = 200_000
_STATES, _ACTIONS, _OUTCOMES = "taught/", "taught actions", "taught worths"
_BEST, _BEST_LOSS, _BEST_STEPS = "best/", "best loss", "best steps"


def cloning_learner(experiment: Experiment, tuning: CloningTuning) -> _Cloning:
    if isinstance(experiment.teacher, Player):
        return _FromTeacher(experiment, tuning, experiment.teacher)
    assert experiment.teacher is not None
    return _FromRecords(experiment, tuning, experiment.teacher)


class _Cloning(GradientLearner[CloningTuning]):
    def start(self, logger: Logger, steps: int | None) -> None:
        super().start(logger, steps)
        self._key = key_for(self.experiment.seed, "training", self.num_timesteps)
        self._rng = np.random.default_rng(self._key)

    def _metrics(self, examples: Examples) -> dict[str, Tensor]:
        game, states, metrics = self.game, examples.states, {}
        seats = states["player"].astype(np.int64)
        observations, masks = observe(game, states, seats)
        actions, outcomes = (torch.from_numpy(each).to(self.device) for each in examples[1:3])
        if isinstance(self.network, OwnPolicy):
            self.network.layers.set_training_mode(torch.is_grad_enabled())
            past = histories(game, states, seats) if self.experiment.history else None
            seen = policy_input(observations, past)
            chosen, values = self.network.evaluate_actions(seen, masks, examples.actions)
        else:
            logs, _, values = self.network.evaluate(observations, masks)
            chosen = logs.gather(1, actions[:, None])[:, 0]
            metrics["agreement"] = (chosen == logs.amax(1)).float().mean()  # Touching cards tie.
        known = ~outcomes.isnan()
        errors = values[known] - outcomes[known] / game.spread
        value_loss = errors.square().sum() / len(outcomes)
        return {"cross_entropy": -chosen.mean(), "value_loss": value_loss, **metrics}

    def _learn(self, batch: Examples) -> None:
        metrics = self._metrics(batch)
        loss = metrics["cross_entropy"] + self.tuning.vf_coef * metrics["value_loss"] / 2
        self.gradient_step(loss, **metrics)


class _FromTeacher(_Cloning):
    def __init__(self, experiment: Experiment, tuning: CloningTuning, teacher: Player) -> None:
        super().__init__(experiment, tuning)
        self._player = teacher
        self._teacher: SeatAtManyTables | None = None
        self._matches = Matches(self.game, tuning.num_envs, pool=experiment.starts)
        kinds = self.game.code.STATE, np.int64, np.float32, np.bool_
        self._replay = Examples._make(np.zeros(REPLAY_SIZE, kind) for kind in kinds)
        self._collected, self._batches_due = 0, 0.0

    def start(self, logger: Logger, steps: int | None) -> None:
        super().start(logger, steps)
        seed_global_generators(self._key)
        self._teacher = SeatAtManyTables(self._player, self._key)
        self._matches.reset(self._key)
        self._matches.keep_events(range(self.game.players) if self._teacher.listens else ())

    def improve(self) -> bool:
        tuning = self.tuning
        while self._batches_due < 1:
            self._batches_due += self._collect() * tuning.replays / tuning.batch_size
        for _ in range(min(int(self._batches_due), _BATCHES_A_ROUND)):
            rows = self._rng.integers(min(self._collected, REPLAY_SIZE), size=tuning.batch_size)
            self._learn(self._replay.rows(rows))
            self._batches_due -= 1
        return True

    def close(self) -> None:
        if self._teacher:
            self._teacher.close()

    def tensors(self) -> Weights:
        """Include a slow teacher's latest choices, which would take long to get again."""
        count = 0 if self._player.is_quick else min(self._collected, _MAX_IN_A_CHECKPOINT)
        rows = np.arange(self._collected - count, self._collected) % REPLAY_SIZE
        states, actions, outcomes, _ = self._replay.rows(rows)
        fields = {_STATES + name: states[name] for name in states.dtype.names or ()}
        kept: dict[str, Any] = {**fields, _ACTIONS: actions, _OUTCOMES: outcomes}
        return {**super().tensors(), **kept}

    def restore(self, tensors: Weights) -> None:
        super().restore(tensors)
        actions = tensors[_ACTIONS].astype(np.int64)
        states = gather(self.game.blank, np.zeros_like(actions))
        for name in {*(states.dtype.names or ())} - {"spare"}:
            if _STATES + name not in tensors:  # States have changed, so the teacher is asked anew.
                return
            states[name] = tensors[_STATES + name]
        self._add_to_replay(Examples(states, actions, tensors[_OUTCOMES], actions < 0))

    def _collect(self) -> int:
        assert self._teacher
        # A teacher with memory would assume that its own move was played.
        epsilon = 0 if self._teacher.has_memory else self.tuning.whims
        return self._add_to_replay(
            teacher_examples(self._teacher, self._matches, self.objective, epsilon, self._rng)
        )

    def _add_to_replay(self, new: Examples) -> int:
        rows = (self._collected + np.arange(len(new.actions))) % REPLAY_SIZE
        as_bytes(self._replay.states)[rows] = as_bytes(new.states)
        self._replay.actions[rows], self._replay.outcomes[rows] = new.actions, new.outcomes
        self._collected += len(rows)
        return len(rows)


class _FromRecords(_Cloning):
    """Records can be overfitted, so the model is the one that did best on those held out."""

    def __init__(self, experiment: Experiment, tuning: CloningTuning, examples: Examples) -> None:
        super().__init__(experiment, tuning)
        held_out = examples.held_out & ~examples.held_out.all()
        self._examples, self._rows = examples, np.flatnonzero(~held_out)
        stride = math.ceil(held_out.sum() / _MAX_HELD_OUT) or 1
        self._held_out = examples.rows(np.flatnonzero(held_out)[::stride])
        self._best, self._best_loss, self._best_steps = super().to_model(), math.inf, 0
        self._patience = max(
            _PATIENCE_IN_PASSES * len(self._rows),
            _MIN_PATIENCE_IN_ROUNDS * _BATCHES_A_ROUND * tuning.batch_size,
        )

    def improve(self) -> bool:
        size = self.tuning.batch_size
        for _ in range(min(math.ceil(len(self._rows) / size), _BATCHES_A_ROUND)):
            self._learn(self._examples.rows(self._rng.choice(self._rows, size)))
        loss = -float(self.num_timesteps)  # With nothing held out, the latest is taken for best.
        if len(self._held_out.actions):
            with torch.no_grad():
                metrics = self._metrics(self._held_out)
            for name, metric in metrics.items():
                self.logger.record(f"{LOSSES}held_out_{name}", metric.item())
            loss = metrics["cross_entropy"].item()
        if loss < self._best_loss:
            self._best, self._best_loss = super().to_model(), loss
            self._best_steps = self.num_timesteps
        return self.num_timesteps - self._best_steps < self._patience

    def to_model(self) -> Model:
        return self._best

    def tensors(self) -> Weights:
        best = {_BEST + name: weight for name, weight in self._best.weights.items()}
        scalars = {_BEST_LOSS: np.array(self._best_loss), _BEST_STEPS: np.array(self._best_steps)}
        return {**super().tensors(), **best, **scalars}

    def restore(self, tensors: Weights) -> None:
        super().restore(tensors)
        weights = {name: tensors[_BEST + name] for name in self._best.weights}
        self._best = Model(self.game, self._best.architecture, weights)
        self._best_loss, self._best_steps = float(tensors[_BEST_LOSS]), int(tensors[_BEST_STEPS])
