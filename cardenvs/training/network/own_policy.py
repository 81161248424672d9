"""A user's own Stable-Baselines3 policy, as a model that plays without the user's code."""

import copy
import warnings
from typing import Any
from unittest import mock

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.torch_graph import traced
from cardenvs.core.checks import one_of, shown
from cardenvs.core.errors import ModelError, OptionError
from cardenvs.core.user_code.named_code import PYTHON_SPEC, NamedCode
from cardenvs.core.versions import Versioned, source_of
from cardenvs.envs.batch import Batch
from cardenvs.games.protocol import Game

_PREFIX = "policy."
_SAMPLE_TABLES, _TOLERANCE = 37, 1e-3


def policy_class(policy: object) -> tuple[type[MaskableActorCriticPolicy], Versioned]:
    """Read a class, an alias such as `MlpPolicy`, or `file.py:Name`."""
    version = Versioned((source_of(policy) if isinstance(policy, type) else None,), is_code=True)
    if isinstance(policy, str) and (spec := PYTHON_SPEC.fullmatch(policy)):
        code = NamedCode(spec, "policy", OptionError)
        with code.loading() as (policy, _):
            version = Versioned((code.name, code.options), code.sources, is_code=True)
    elif isinstance(policy, str):
        policy = MaskablePPO.policy_aliases[one_of("policy", policy, ["MlpPolicy"])]
    if not (isinstance(policy, type) and issubclass(policy, MaskableActorCriticPolicy)):
        raise OptionError(
            f"policy must be a MaskableActorCriticPolicy subclass, not {shown(policy)}"
        )
    return policy, version


class _LogitsAndValues(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.policy.get_distribution(observations).distribution.logits
        return logits, self.policy.predict_values(observations)


class TracedPolicy:
    """It is traced once, before training, so that a policy that cannot be kept costs no time."""

    def __init__(self, policy: MaskableActorCriticPolicy, game: Game) -> None:
        self._policy, self._game = policy, game
        example = torch.zeros(2, game.observation_layout.size)
        validating = torch.distributions.Distribution._validate_args
        torch.distributions.Distribution.set_default_validate_args(False)  # It reads the numbers.
        try:
            # The warnings are of torch's own workings, and it would start a GPU that may not work.
            with (
                warnings.catch_warnings(action="ignore"),
                mock.patch("torch.cuda.is_available", bool),
            ):
                module = _LogitsAndValues(copy.deepcopy(policy)).cpu().eval()
                self._graph, self._constants = traced(module, example)
            self._check()
        except Exception as error:
            raise OptionError(
                f"{type(policy).__name__} cannot be kept as a model. Its get_distribution and "
                "predict_values must be made of torch operations, with no branch on the numbers, "
                f"and agree with its evaluate_actions ({type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]})"
            ) from error
        finally:
            torch.distributions.Distribution.set_default_validate_args(validating)

    def to_model(self) -> Model:
        tensors = self._constants | self._policy.state_dict(prefix=_PREFIX)
        weights = {name: np.array(x.detach().cpu().float().numpy()) for name, x in tensors.items()}
        return Model(self._game, {"kind": "graph", **self._graph}, weights)

    def take_weights(self, model: Model) -> None:
        own = self._policy.state_dict()
        for name, tensor in own.items():
            if np.shape(model.weights.get(_PREFIX + name, [])) != tensor.shape:
                raise ModelError(f"init is not a model of this policy: it does not fit {name}")
        self._policy.load_state_dict({n: torch.tensor(model.weights[_PREFIX + n]) for n in own})

    @torch.no_grad()
    def _check(self) -> None:
        batch, policy = Batch(self._game, _SAMPLE_TABLES, seed=0), self._policy
        batch.reset()
        step = batch.step(batch.random_actions())
        actions = batch.random_actions()
        logs = torch.tensor(self.to_model().network().logits(batch.view())).log_softmax(1)
        policy.set_training_mode(False)
        arguments = step.observation, actions, step.action_mask.astype(np.bool_)
        _, own, _ = policy.evaluate_actions(
            *(torch.tensor(a, device=policy.device) for a in arguments)
        )
        if (logs[np.arange(len(actions)), actions] - own.cpu()).abs().max() > _TOLERANCE:
            raise ValueError("they give different probabilities")
