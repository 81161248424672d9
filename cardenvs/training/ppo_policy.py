"""The suit network as a MaskablePPO policy.

Saved zips name this module, and `MaskablePPO.load` imports it, so it must not move.
"""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.games import make_game
from cardenvs.games.protocol import Game
from cardenvs.training.network.optimisers import Muon
from cardenvs.training.network.suits import Evaluation, TorchSuits


class SuitPolicy(MaskableActorCriticPolicy):
    """Its `policy_kwargs` are `game`, `width`, `depth`, `muon`, `weight_decay` and `live_ranks`."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        game: str | Game,
        width: int = 128,
        depth: int = 2,
        muon: bool = False,
        weight_decay: float = 0,
        live_ranks: bool = False,
    ) -> None:
        self.game, self._shape = make_game(game), Shape(width, depth, live_ranks)
        self._muon, self._weight_decay = muon, weight_decay
        super().__init__(observation_space, action_space, lr_schedule)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = TorchSuits(self.game, *self._shape)
        rate, decay = lr_schedule(1), self._weight_decay
        self.optimizer = (
            Muon(self, rate, decay)
            if self._muon
            else torch.optim.AdamW(
                self.parameters(), rate, eps=1e-5, weight_decay=decay, fused=True
            )
        )

    def to_model(self) -> Model:
        return self.network.to_model()

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logs, _, values = self._evaluate(obs, action_masks)
        if deterministic:
            actions = logs.argmax(1, keepdim=True)
        elif logs.is_cpu:
            # One uniform number a row is several times quicker than torch.multinomial.
            cumulative = logs.softmax(1).cumsum(1)
            actions = torch.searchsorted(
                cumulative, (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
            ).clamp(max=logs.shape[1] - 1)  # NaNs go past the end.
        else:
            # A GPU's running sum can rise across zeros, and would then pick an illegal action.
            noise = torch.empty_like(logs).exponential_().clamp(min=torch.finfo().tiny)
            actions = (logs - noise.log()).argmax(1, keepdim=True)
        return actions[:, 0], values[:, None], logs.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logs, entropies, values = self._evaluate(obs, action_masks)
        return values[:, None], logs.gather(1, actions[:, None])[:, 0], entropies

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(self.network(obs)[0])
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs, None).values[:, None]

    def _evaluate(self, obs: Tensor, masks: Any) -> Evaluation:
        shape = len(obs), len(self.game.action_names)
        legal = torch.ones(shape, dtype=torch.bool) if masks is None else masks.reshape(shape)
        return self.network.evaluate(obs, legal)
