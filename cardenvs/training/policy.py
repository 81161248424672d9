"""The suit network as a MaskablePPO policy."""

import contextlib
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from cardenvs.agents.models import Model
from cardenvs.agents.networks import run_suit_network, split_by_suit, suit_layers
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

_RULED_OUT = -1e8  # A logit, as in sb3-contrib.
_OUTPUT_GAIN = 0.01  # So that the first policy is nearly uniform.


class SuitPolicy(MaskableActorCriticPolicy):
    """Takes `policy_kwargs` of `game`, `width` and `depth`."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        game: str | Game,
        width: int = 128,
        depth: int = 2,
    ) -> None:
        self.game, self.width, self.depth = make_game(game), width, depth
        super().__init__(observation_space, action_space, lr_schedule)

    def _build(self, lr_schedule: Schedule) -> None:
        split = split_by_suit(self.game)
        sizes = suit_layers(split, self.width, self.depth)
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        for name, layer in self.layers.items():
            self.init_weights(layer, _OUTPUT_GAIN if name.endswith("_out") else 1)
        inputs = [*split.suit_inputs.ravel(), *split.table_inputs]
        self._suit_inputs = split.suit_inputs.size
        self._input_order: Tensor
        self._action_order: Tensor
        self.register_buffer("_input_order", torch.tensor(inputs), persistent=False)
        self.register_buffer("_action_order", torch.tensor(split.action_order), persistent=False)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def to_model(self) -> Model:
        weights = {name: w.cpu().numpy().copy() for name, w in self.layers.state_dict().items()}
        return Model(self.game, {"kind": "suits", "depth": self.depth}, weights)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._log_chances(obs, action_masks)
        if deterministic:
            actions = log_chances.argmax(1)
        else:
            # One uniform number a row is several times quicker than torch.multinomial.
            so_far = log_chances.exp().cumsum(1)
            actions = (so_far < (1 - torch.rand_like(values)) * so_far[:, -1:]).sum(1)
        return actions, values, log_chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._log_chances(obs, action_masks)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """For `predict`. In full precision, so that it agrees with the saved model."""
        distribution = self.action_dist.proba_distribution(self._run(obs, quickly=False)[0])
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        return self._run(obs, quickly=True)[1]

    def _log_chances(self, obs: Tensor, masks: Any) -> tuple[Tensor, Tensor]:
        logits, values = self._run(obs, quickly=True)
        if masks is not None:
            legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
            logits = torch.where(legal.reshape(logits.shape), logits, _RULED_OUT)
        return logits.log_softmax(1), values

    def _run(self, obs: Tensor, quickly: bool) -> tuple[Tensor, Tensor]:
        halved = quickly and obs.is_cpu and _has_bfloat16()
        precision = torch.bfloat16 if halved else torch.float32
        inputs = obs.gather(1, self._input_order.expand(len(obs), -1)).to(precision)
        suits = inputs[:, : self._suit_inputs].reshape(len(obs), SUIT_COUNT, -1).transpose(0, 1)
        table = inputs[:, self._suit_inputs :]
        with torch.autocast("cpu", torch.bfloat16) if halved else contextlib.nullcontext():
            by_suit, by_table = run_suit_network(
                suits.contiguous(),
                table,
                self.depth,
                lambda name, x: self.layers[name](x),
                torch.relu,
            )
        outputs = torch.cat([*by_suit, by_table], 1).float()
        return outputs.index_select(1, self._action_order), outputs[:, -1:]


def _has_bfloat16() -> bool:
    """Whether the processor multiplies in half precision itself, which is twice as quick."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
