"""A user's own Stable-Baselines3 policy, as a model that plays without the user's code."""

import copy
import warnings
from typing import Any
from unittest import mock

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor, nn

from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.torch_graph import traced
from cardenvs.core.checks import one_of, shown
from cardenvs.core.errors import ModelError, OptionError
from cardenvs.core.types import Bits, Ints
from cardenvs.core.user_code.named_code import PYTHON_SPEC, NamedCode
from cardenvs.core.versions import Versioned, source_of
from cardenvs.envs.batch import Batch
from cardenvs.envs.spaces import Actions, observation_dict
from cardenvs.games.protocol import Game

_PREFIX = "policy."
_SAMPLE_TABLES, _SAMPLE_MOVES, _TOLERANCE = 37, 5, 1e-3


def policy_class(
    policy: object, history: bool
) -> tuple[type[MaskableActorCriticPolicy], Versioned]:
    """Read a class, an alias such as `MlpPolicy`, or `file.py:Name`."""
    version = Versioned((source_of(policy) if isinstance(policy, type) else None,), is_code=True)
    if isinstance(policy, str) and (spec := PYTHON_SPEC.fullmatch(policy)):
        code = NamedCode(spec, "policy", OptionError)
        with code.loading() as (policy, _):
            version = Versioned((code.name, code.options), code.sources, is_code=True)
    elif isinstance(policy, str):
        aliases = ["MlpPolicy", "MultiInputPolicy"] if history else ["MlpPolicy"]
        policy = MaskablePPO.policy_aliases[one_of("policy", policy, aliases)]
    if not (isinstance(policy, type) and issubclass(policy, MaskableActorCriticPolicy)):
        reason = ""
        if "Recurrent" in str(policy):
            reason = ". RecurrentPPO has no masks, so give a sequence model history=True instead"
        raise OptionError(
            f"policy must be a MaskableActorCriticPolicy subclass, not {shown(policy)}{reason}"
        )
    return policy, version


def policy_spaces(game: Game, history: bool) -> tuple[gymnasium.Space[Any], Actions]:
    """Return the spaces that our environments have, so that a saved zip loads onto them."""
    parts = observation_dict(game, np.float32, mask=False, history=history)
    return parts if history else parts["observation"], Actions(len(game.action_names))


def policy_input(observations: Any, histories: Any) -> Any:
    """Return the observations, or with histories the dict that our environments give."""
    return (
        observations if histories is None else {"observation": observations, "history": histories}
    )


class _LogitsAndValues(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor, histories: Any = None) -> tuple[Tensor, Tensor]:
        seen = policy_input(observations, histories)
        logits = self.policy.get_distribution(seen).distribution.logits
        return logits, self.policy.predict_values(seen)


class OwnPolicy:
    """It is traced once, before training, so that a policy that cannot be kept costs no time.

    Its values have no known unit, so its models name no objective.
    """

    is_compiled = False

    def __init__(self, policy: MaskableActorCriticPolicy, game: Game, history: bool) -> None:
        self.layers, self._game, self._history = policy, game, history
        try:
            self._trace_and_check()
        except Exception as error:
            given = "a dict of observation and history" if history else "one flat observation"
            raise OptionError(
                f"{type(policy).__name__} cannot be kept as a model. Its get_distribution and "
                f"predict_values must take {given}, be made of torch operations with no branch on "
                f"the numbers, and agree with its evaluate_actions ({type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]})"
            ) from error

    def evaluate_actions(self, seen: Any, masks: Bits, actions: Ints) -> tuple[Tensor, Tensor]:
        """Return the actions' log-probabilities and the values, each (rows,)."""
        policy = self.layers
        values, logs, _ = policy.evaluate_actions(
            obs_as_tensor(seen, policy.device),  # type: ignore[arg-type]
            torch.as_tensor(actions, device=policy.device),
            torch.as_tensor(masks, dtype=torch.bool, device=policy.device),
        )
        return logs, values.flatten()

    def to_model(self, objective: str | None = None, value_unit: float = 1) -> Model:
        tensors = self._constants | self.layers.state_dict(prefix=_PREFIX)
        lowest = torch.finfo(torch.float32).min  # A model is finite, but attention masks hold -inf.
        weights = {n: x.detach().cpu().float().clamp(lowest).numpy() for n, x in tensors.items()}
        return Model(self._game, {"kind": "graph", **self._graph}, weights)

    def take_weights(self, model: Model, value_unit: float = 1) -> None:
        own = self.layers.state_dict()
        for name, tensor in own.items():
            weight = model.weights.get(_PREFIX + name)
            if weight is None or weight.shape != tensor.shape:
                raise ModelError(f"init is not a model of this policy: it does not fit {name}")
        self.layers.load_state_dict({n: torch.tensor(model.weights[_PREFIX + n]) for n in own})

    def _trace_and_check(self) -> None:
        batch = Batch(self._game, _SAMPLE_TABLES, seed=0)
        batch.reset()
        for _ in range(_SAMPLE_MOVES):
            batch.step(batch.random_actions())
        views, actions = batch.view(), batch.random_actions()
        observations, histories = views.observation, views.history if self._history else None
        self.layers.set_training_mode(False)
        with torch.no_grad():  # This also leaves weight_norm's weights fit to be copied.
            seen = policy_input(observations, histories)
            expected = self.evaluate_actions(seen, views.action_mask, actions)[0].cpu()
        self._trace([torch.tensor(x).float() for x in (observations, histories) if x is not None])
        logs = torch.tensor(self.to_model().network().logits(views)).log_softmax(1)
        if not (logs[np.arange(len(actions)), actions] - expected).abs().max() < _TOLERANCE:
            raise ValueError("they give different probabilities")

    def _trace(self, examples: list[Tensor]) -> None:
        with (
            warnings.catch_warnings(action="ignore"),  # They are about torch's own workings.
            mock.patch("torch.cuda.is_available", bool),  # It would start a GPU that may not work.
            # Validating the arguments of a distribution branches on their numbers.
            mock.patch.object(torch.distributions.Distribution, "_validate_args", False),
        ):
            module = _LogitsAndValues(copy.deepcopy(self.layers)).cpu().eval()
            self._graph, self._constants = traced(module, *examples)
