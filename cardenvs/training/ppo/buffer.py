"""A rollout buffer that holds only choices, so that forced moves cost no samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.utils import obs_as_tensor

from cardenvs.core.arrays import read_only
from cardenvs.core.types import Flags, Floats, Ints, Singles
from cardenvs.games.protocol import Game
from cardenvs.training.network.own_policy import policy_input
from cardenvs.training.ppo.advantages import FORCED, Timeline, estimate_advantages
from cardenvs.training.ppo.env import TableStep
from cardenvs.training.tuning import Tuning

_MIN_BATCH_SIZE = 2  # The advantage of one could not be normalised.


class ChoiceBuffer:
    """This buffer has only the members that `MaskablePPO.train` and callbacks use."""

    def __init__(self, game: Game, tuning: Tuning, history: bool, device: torch.device) -> None:
        self._tuning, self._device = tuning, device
        shape = tuning.n_steps + 1, tuning.num_envs  # The last step only gives values.
        rows = shape[0] * shape[1]
        self._timeline = Timeline(
            np.zeros(shape, np.int64),
            np.zeros(shape, np.int64),
            np.zeros((*shape, game.players)),
            np.zeros(shape, np.bool_),
        )
        self._observations = np.zeros((rows, game.observation_layout.size), np.int8)
        self._histories = np.zeros((rows, game.history_size), np.int8) if history else None
        self._masks = np.zeros((rows, len(game.action_names)), np.bool_)
        self._actions, self._usable = np.zeros(rows, np.int64), np.zeros(rows, np.bool_)
        self._values, self._logs, self._advantages = np.zeros((3, rows), np.float32)
        self.reset()

    def reset(self) -> None:
        self._step = self._size = 0
        self._rows: Ints = np.empty(0, np.int64)

    def add_positions(self, seen: TableStep, tables: Ints) -> tuple[Any, Any]:
        """Note the tables where there is a choice, and return their observations and masks."""
        timeline, self._new = self._timeline, slice(self._size, self._size + len(tables))
        timeline.movers[self._step], timeline.choices[self._step] = seen.movers, FORCED
        timeline.choices[self._step, tables] = np.arange(self._new.start, self._new.stop)
        self._size = self._new.stop
        observations = seen.observations.take(tables, 0, self._observations[self._new], "wrap")
        masks = seen.masks.view(np.bool_).take(tables, 0, self._masks[self._new], "wrap")
        histories = None
        if self._histories is not None and seen.histories is not None:
            histories = seen.histories.take(tables, 0, self._histories[self._new], "wrap")
        return policy_input(observations, histories), masks

    def add_choices(self, actions: Any, values: Any, log_probabilities: Any) -> None:
        self._actions[self._new], self._values[self._new] = actions, values
        self._logs[self._new] = log_probabilities

    def add_outcomes(self, step: TableStep, dones: Flags) -> None:
        self._seats = step.rewards.shape[1]
        self._timeline.rewards[self._step, :, : self._seats] = step.rewards
        self._timeline.dones[self._step] = dones
        self._step += 1

    def finish(self) -> None:
        gamma, gae_lambda = float(self._tuning.gamma), float(self._tuning.gae_lambda)
        estimate_advantages(
            self._timeline,
            self._seats,
            gamma,
            gae_lambda,
            self._values,
            self._advantages,
            self._usable,
        )
        self._rows = np.flatnonzero(self._usable[: self._size])
        self.values, self.advantages = self._values[self._rows], self._advantages[self._rows]
        self.returns = self.values + self.advantages

    @property
    def rewards(self) -> Floats:
        """What each step paid its mover: (steps so far, tables)."""
        timeline, steps = self._timeline, slice(self._step)
        paid = np.take_along_axis(timeline.rewards[steps], timeline.movers[steps, :, None], 2)
        return read_only(paid[:, :, 0])

    @property
    def log_probs(self) -> Singles:
        """Like `values`, `advantages` and `returns`, it has an entry for each choice."""
        return read_only(self._logs[self._rows])

    @property
    def has_batch(self) -> bool:
        return len(self._rows) >= _MIN_BATCH_SIZE

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        """Batches of equal size, as near to the one asked for as can be."""
        size = len(self._rows)
        batches = max(1, min(round(size / batch_size), size // _MIN_BATCH_SIZE))
        for rows in np.array_split(np.random.permutation(self._rows), batches):  # noqa: NPY002
            values, advantages = self._values[rows], self._advantages[rows]
            histories = None if self._histories is None else self._histories.take(rows, 0)
            columns = (
                policy_input(self._observations.take(rows, 0), histories),
                self._actions[rows],
                values,
                self._logs[rows],
                advantages,
                values + advantages,
                self._masks.take(rows, 0),
            )
            tensors: Any = (obs_as_tensor(column, self._device) for column in columns)
            yield MaskableRolloutBufferSamples(*tensors)
