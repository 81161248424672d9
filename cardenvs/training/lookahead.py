"""Self-play that tries the alternatives to each move in the same cards, so that luck cancels.

The policy climbs the gradient of all its actions at once, with an entropy bonus, and the value
learns what the policy is worth. The shipped nets are trained this way.
"""

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from cardenvs.agents import lookahead
from cardenvs.agents.models import Model, Weights
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.matches import Matches
from cardenvs.engine.rewards import objective_kind
from cardenvs.engine.solutions import ENDING_TABLE_BITS
from cardenvs.games.protocol import Game
from cardenvs.games.solving import workspace
from cardenvs.tables import selfplay
from cardenvs.tables.selfplay import Habits, Lessons, Notes
from cardenvs.training.network import TorchSuits
from cardenvs.training.settings import LookaheadTuning

_RULED_OUT = -1e4  # A logit.
_NEGLIGIBLE = -40  # A log chance. Smaller ones would be denormal numbers, which are slow.
_WARM_UP_ROUNDS = 4


class LookaheadLearner:
    logger: Logger

    def __init__(
        self, game: Game, objective: str, tuning: LookaheadTuning, seed: int, device: str
    ) -> None:
        self.game, self._objective, self._tuning = game, objective, tuning
        self.num_timesteps, self.share_left = 0, 1.0
        torch.manual_seed(key_for(seed, "network"))
        self._device = torch.device("cpu" if device == "auto" else device)
        self._network = TorchSuits(game, tuning.width, tuning.depth).to(self._device)
        named = dict(self._network.layers.named_parameters())
        inner = [name for name in named if name.endswith("weight") and "_out" not in name]
        # Muon gets several times further than Adam in the same time, but is for inner matrices.
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(
                [named.pop(name) for name in inner],
                weight_decay=tuning.weight_decay,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.Adam(named.values(), betas=(0.9, 0.99), fused=True),
        ]
        self._habits = Habits(
            objective_kind(objective), *map(float, (tuning.breadth, tuning.whims, tuning.trace))
        )
        self._matches = Matches(game, 2)  # The table, and one for trials.
        self._work = workspace(game.solver, game.code.STATE, ENDING_TABLE_BITS)
        longest, actions = game.code.STATE["moves"].shape[0], len(game.action_names)
        self._notes = Notes(
            np.zeros(longest, np.int64), np.zeros(longest), np.zeros(longest), np.zeros(actions)
        )
        self._round = tuning.batch_size * tuning.batches
        rows = self._round + longest
        self._lessons = Lessons(
            np.zeros((rows, game.observation_layout.size), np.int8),
            np.zeros(rows, np.int64),
            np.zeros((rows, actions), np.float32),
            np.zeros(rows, np.float32),
        )

    def set_logger(self, logger: Logger) -> None:
        self.logger = logger

    def start(self, seed: int) -> None:
        self._seed = seed
        self._matches.reset(key_for(seed, "training deals", self.num_timesteps))

    def improve(self) -> None:
        """Play one round of deals, and learn from it."""
        tuning, key = self._tuning, key_for(self._seed, "training", self.num_timesteps)
        kernels_for(self.game, selfplay, lookahead).play_deals(
            self._matches.states,
            self._matches.chosen,
            self._round,
            self._habits,
            self.to_model().packed(),
            self._work,
            self._notes,
            key,
            self._lessons,
        )
        self.num_timesteps += self._round
        warmth = self.num_timesteps / self._round / _WARM_UP_ROUNDS
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = tuning.learning_rate * min(self.share_left, warmth)
        for rows in np.random.default_rng(key).permutation(self._round).reshape(tuning.batches, -1):
            self._learn(rows)

    def to_model(self) -> Model:
        weights = self._network.weights()
        for part in "weight", "bias":  # It learns values near 1, and gives them in points.
            weights[f"table_out.{part}"][-1] *= self.game.spread
        about = {"kind": "suits", "depth": self._tuning.depth, "objective": self._objective}
        return Model(self.game, about, weights)

    def tensors(self) -> Weights:
        return self._network.checkpoint(*self._optimisers)

    def restore(self, tensors: Weights) -> None:
        self._network.restore(tensors, *self._optimisers)

    def _learn(self, rows: Ints) -> None:
        tuning, spread = self._tuning, self.game.spread
        observations, legal, advantages, targets = (
            torch.from_numpy(column[rows]).to(self._device) for column in self._lessons
        )
        logits, values = self._network(observations)
        with torch.no_grad():  # The gradients are simple, and quicker written out.
            mask = (legal[:, None] >> torch.arange(logits.shape[1], device=self._device) & 1).bool()
            log_chances = torch.where(mask, logits, _RULED_OUT).log_softmax(1)
            chances = log_chances.clamp(min=_NEGLIGIBLE).exp() * mask
            bonus = tuning.last_ent_coef + self.share_left * (
                tuning.ent_coef - tuning.last_ent_coef
            )
            gains = chances * (advantages / spread - bonus * log_chances)
            descent = chances * gains.sum(1, keepdim=True) - gains
            errors = values - targets[:, None] / spread
        self._network.zero_grad()
        torch.autograd.backward(
            [logits, values], [descent / len(rows), errors * (tuning.vf_coef / len(rows))]
        )
        for optimiser in self._optimisers:
            optimiser.step()
        self.logger.record_mean("train/entropy", -(chances * log_chances).sum().item() / len(rows))
        self.logger.record_mean("train/value_loss", errors.square().mean().item())
