"""MaskablePPO, set up for these games. Its updates are sb3-contrib's, and its rollouts are ours."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, obs_as_tensor
from torch import Tensor

from cardenvs.agents.networks.architectures import Weights
from cardenvs.agents.networks.models import Model, ModelAgent
from cardenvs.core.streams import key_for, seed_for
from cardenvs.core.types import Ints
from cardenvs.training.learner import LOSSES, Experiment, Learner, diverged
from cardenvs.training.network.optimisers import Muon, checkpoint, restore, skip_capture_check
from cardenvs.training.network.own_policy import OwnPolicy
from cardenvs.training.ppo.buffer import ChoiceBuffer
from cardenvs.training.ppo.env import TrainingEnv
from cardenvs.training.ppo_policy import SuitPolicy
from cardenvs.training.tuning import Tuning

POOL_SIZE = 6
_SUIT_POLICY_OPTIONS = ("width", "depth", "live_ranks", "muon", "weight_decay")
_ENDLESS = 1 << 40  # Steps, for callbacks that ask how many a run in minutes will have.


class PpoLearner(Learner):
    def __init__(self, experiment: Experiment, tuning: Tuning) -> None:
        self.game, self._experiment, self._tuning = experiment.game, experiment, tuning
        self.env = TrainingEnv(experiment, tuning)
        self._callback: BaseCallback | None = None
        self._losses: dict[str, float] = {}
        self._stage = 0.0
        ours = {name: getattr(tuning, name) for name in _SUIT_POLICY_OPTIONS}
        self.ppo = ppo = MaskablePPO(
            experiment.policy or SuitPolicy,
            self.env,
            learning_rate=tuning.learning_rate,
            n_steps=tuning.n_steps,
            batch_size=tuning.batch_size,
            n_epochs=tuning.n_epochs,
            gamma=tuning.gamma,
            gae_lambda=tuning.gae_lambda,
            clip_range=tuning.clip_range,
            vf_coef=tuning.vf_coef,
            max_grad_norm=tuning.max_grad_norm or math.inf,
            policy_kwargs=dict(experiment.policy_kwargs or {})
            if experiment.policy
            else {"game": self.game, **ours},
            seed=seed_for(experiment.seed, "network"),
            device=experiment.device,
        )
        self._rate = ppo.lr_schedule = ConstantSchedule(tuning.learning_rate)
        self._ent_coef = ppo.ent_coef = float(np.float64(tuning.ent_coef))  # A new object.
        self._buffer = ChoiceBuffer(self.game, tuning, experiment.history, ppo.device)
        ppo.rollout_buffer = self._buffer  # type: ignore[assignment]
        if type(ppo.policy) is SuitPolicy:
            self.network = ppo.policy.network
            if tuning.priors and isinstance(ppo.policy.optimizer, Muon):
                ppo.policy.optimizer.use_priors(self.network)
        else:
            self.network = OwnPolicy(ppo.policy, self.game, experiment.history)
            if tuning.muon:
                ppo.policy.optimizer = Muon(ppo.policy, tuning.learning_rate, tuning.weight_decay)
        skip_capture_check(ppo.policy.optimizer)
        if experiment.init:
            self.network.take_weights(experiment.init, self.env.reward_scale)

    @property
    def num_timesteps(self) -> int:
        return self.ppo.num_timesteps

    @num_timesteps.setter
    def num_timesteps(self, steps: int) -> None:
        self.ppo.num_timesteps = steps

    def start(self, logger: Logger, steps: int | None) -> None:
        ppo, seed = self.ppo, self._experiment.seed
        ppo.set_logger(logger)
        ppo.set_random_seed(seed_for(seed, "training", self.num_timesteps))
        self.env.seed(key_for(seed, "training deals", self.num_timesteps))
        self._follow_schedule()
        left = steps - self.num_timesteps if steps else _ENDLESS
        total, self._callback = ppo._setup_learn(left, self._experiment.callback, False)
        self._callback.on_training_start({"self": ppo, "total_timesteps": total}, {})

    def improve(self) -> bool:
        ppo, tuning = self.ppo, self._tuning
        self._follow_schedule()
        for name, loss in self._losses.items():  # Where callbacks look for the last ones.
            ppo.logger.record(name, loss)
        ppo._current_progress_remaining = self.share_left
        if not self._collect_rollouts():
            return False
        self._rate.val = tuning.learning_rate * self.lr_scale(tuning.batch_size)
        if ppo.ent_coef is self._ent_coef:  # Otherwise a callback has taken it over.
            share = 1 - tuning.ent_decay * (1 - self.share_left)
            self._ent_coef = ppo.ent_coef = tuning.ent_coef * share
        if self._buffer.has_batch:
            ppo.train()
        logged = ppo.logger.name_to_value
        self._losses = {name: logged[name] for name in logged if name.startswith(LOSSES)}
        return True

    def set_snapshots(self, snapshots: Sequence[Path]) -> None:
        if self._experiment.self_play:
            # They sample their moves: a pool that always played its best would be overfitted to.
            models = map(Model.load, snapshots[-POOL_SIZE:])
            self.env.set_snapshots([ModelAgent(each, self.game, temperature=1) for each in models])

    def finish(self) -> None:
        assert self._callback
        self._callback.on_training_end()

    def close(self) -> None:
        self.env.close()

    def to_model(self) -> Model:
        return self.network.to_model()

    def tensors(self) -> Weights:
        return checkpoint(self.network.layers, self.ppo.policy.optimizer)

    def restore(self, tensors: Weights) -> None:
        restore(self.network.layers, self.ppo.policy.optimizer, tensors)

    def _follow_schedule(self) -> None:
        schedule = self._experiment.opponents
        stage = max(start for start in schedule if start <= 1 - self.share_left)
        if stage != self._stage:
            self._stage = stage
            self.env.set_opponents(schedule[stage])
        self.env.apply_opponents()

    def _collect_rollouts(self) -> bool:
        """Collect as sb3-contrib does, with its names for callbacks, but skip forced moves."""
        ppo, env, callback, rollout_buffer = self.ppo, self.env, self._callback, self._buffer
        assert callback
        ppo.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        for n_steps in range(ppo.n_steps):  # noqa: B007
            action_masks, (actions, values, log_probs) = env.action_masks(), self._choose()
            movers, (new_obs, rewards, dones, infos) = env.latest.movers, env.step(actions)
            ppo.num_timesteps += env.num_envs
            ppo._last_obs, original_rewards = env.latest.policy_input, rewards.copy()
            callback.update_locals(locals() | {"self": ppo})
            if not callback.on_step():
                return False
            if self._experiment.callback:  # It may have changed them in place.
                env.latest.rewards[np.arange(env.num_envs), movers] += rewards - original_rewards
            rollout_buffer.add_outcomes(env.latest, dones)
        self._choose()  # For the values that the last choices are measured against.
        rollout_buffer.finish()
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _choose(self) -> tuple[Ints, Tensor | None, Tensor | None]:
        """Return each table's action and, for a callback, its value and log-probability."""
        seen, policy, device = self.env.latest, self.ppo.policy, self.ppo.device
        actions: Ints = seen.masks.view(np.bool_).argmax(axis=1)
        tables = np.flatnonzero(seen.masks.sum(axis=1, dtype=np.int8) > 1)
        observations, masks = self._buffer.add_positions(seen, tables)
        logs = np.empty(0, np.float32)
        if len(tables):
            outputs: Any = policy(obs_as_tensor(observations, device), action_masks=masks)
            actions[tables], values, logs = (each.cpu().numpy().ravel() for each in outputs)
            if not np.isfinite(values + logs).all():
                raise diverged(self.num_timesteps)
            self._buffer.add_choices(actions[tables], values, logs)
        if not self._experiment.callback:
            return actions, None, None
        all_logs = torch.zeros(len(actions))
        all_logs[tables] = torch.from_numpy(logs)
        all_values = policy.predict_values(obs_as_tensor(seen.policy_input, device))
        return actions, all_values, all_logs.to(device)
