"""MaskablePPO, set up for these games."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from threadpoolctl import threadpool_limits

from cardenvs.agents.models import Model, Weights
from cardenvs.core.records import gather
from cardenvs.core.streams import key_for
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.rewards import WIN
from cardenvs.engine.shaping import Potential
from cardenvs.envs.sb3 import SeatVecEnv
from cardenvs.games.protocol import Game
from cardenvs.training.policy import SuitPolicy
from cardenvs.training.settings import Tuning

_SEEDS = 1 << 32  # What NumPy's global generator accepts.


class TrainingEnv(SeatVecEnv):
    """Scales the rewards and, where they are paid by the deal, ends a return with each deal.

    Later deals would add only noise to it. The match goes on, so every score is met in training.
    """

    def __init__(self, game: Game, tuning: Tuning, **options: Any) -> None:
        super().__init__(game, tuning.num_envs, dtype=np.int8, on_illegal="raise", **options)
        self._by_deal = self.tables.matches.reward != WIN
        self._scale = tuning.reward_scale if self._by_deal else 1

    def step_wait(self) -> tuple[Any, Any, Any, Any]:
        turn = self.tables.step(self._actions, restart=True)
        dones = turn.deals_ended > 0 if self._by_deal else np.zeros(self.num_envs, np.bool_)
        going_on = dones.copy()
        if turn.endings:
            dones[turn.endings.rows], going_on[turn.endings.rows] = True, False
        self._settle_potentials(np.flatnonzero(going_on), turn.rewards)
        rewards = (turn.rewards / self._scale).astype(np.float32)
        return self._observations(), rewards, dones, [{}] * self.num_envs

    def _settle_potentials(self, rows: Ints, rewards: Floats) -> None:
        """A potential must count as 0 where a return ends, or it would change the best policy."""
        matches = self.tables.matches
        for hook in matches.hooks:
            if isinstance(hook, Potential) and len(rows):
                credit = hook.credit(gather(matches.states, rows))
                rewards[rows] -= credit[np.arange(len(rows)), self.tables.seats[rows]]


class Learner(MaskablePPO):
    policy: SuitPolicy

    def __init__(self, env: TrainingEnv, tuning: Tuning, seed: int, device: str) -> None:
        self.share_left, self.game = 1.0, env.game
        super().__init__(
            SuitPolicy,
            env,
            learning_rate=lambda _: tuning.learning_rate * self.share_left,
            n_steps=tuning.n_steps,
            batch_size=tuning.batch_size,
            n_epochs=tuning.n_epochs,
            gamma=tuning.gamma,
            gae_lambda=tuning.gae_lambda,
            clip_range=tuning.clip_range,
            ent_coef=tuning.ent_coef,
            vf_coef=tuning.vf_coef,
            policy_kwargs={"game": env.game, "width": tuning.width, "depth": tuning.depth},
            seed=key_for(seed, "network") % _SEEDS,
            device=device,
        )

    def start(self, seed: int) -> None:
        """Seed the play. A run that goes on from a checkpoint gets deals that it has not seen."""
        assert self.env
        self.set_random_seed(key_for(seed, "training", self.num_timesteps) % _SEEDS)
        self.env.seed(key_for(seed, "training deals", self.num_timesteps))

    def improve(self) -> None:
        """Collect one rollout, and learn from it."""
        self.learn(self.n_steps * self.n_envs, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]

    def to_model(self) -> Model:
        return self.policy.to_model()

    def tensors(self) -> Weights:
        return self.policy.network.checkpoint(self.policy.optimizer)

    def restore(self, tensors: Weights) -> None:
        self.policy.network.restore(tensors, self.policy.optimizer)

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        pass  # A Python loop over every table, for statistics that evaluation gives better.


@contextlib.contextmanager
def borrowed_process() -> Iterator[None]:
    """Put back the global generators, which SB3 uses, and keep NumPy off torch's cores."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())), threadpool_limits(1, "blas"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
