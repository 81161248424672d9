"""What a training run asks of a method. `methods` lists those that there are."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor, nn

from cardenvs.agents.networks.architectures import Weights
from cardenvs.agents.networks.models import Model
from cardenvs.agents.player import Player
from cardenvs.core.errors import DivergenceError
from cardenvs.core.streams import key_for
from cardenvs.engine.kernel_types import Dealing, objective_kind
from cardenvs.engine.shaping import Shaping
from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents
from cardenvs.training.demonstrations import Examples
from cardenvs.training.network.optimisers import Muon, checkpoint, restore, skip_capture_check
from cardenvs.training.network.own_policy import OwnPolicy, policy_spaces
from cardenvs.training.network.suits import TorchSuits
from cardenvs.training.tuning import CloningTuning, LookaheadTuning

SELF = "self"
"""Given this as its opponents, the learner plays every seat, and learns from them all."""
LOSSES = "train/"
"""The prefix of the losses in the logger, as in Stable-Baselines3."""
_WARM_UP_UPDATES = 16


def diverged(steps: int) -> DivergenceError:
    return DivergenceError(
        f"Training diverged after {steps:,} steps: its weights or its loss blew up. Try a smaller "
        "learning_rate or smaller rewards, in a new folder."
    )


class Experiment(NamedTuple):
    """An experiment says what is to be learnt, whatever the method."""

    game: Game
    reward: str
    seed: int = 0
    device: str = "cpu"
    starts: Dealing | None = None
    init: Model | None = None
    shaping: Shaping = None
    opponents: Mapping[float, Opponents] = {0: SELF}
    """The opponents, by the share of the budget at which they take over."""
    self_play: float = 0
    history: bool = False
    policy: Any = None
    policy_kwargs: Mapping[str, Any] | None = None
    callback: Any = None
    teacher: Player | Examples | None = None


class Learner(ABC):
    game: Game
    num_timesteps: int
    share_left: float = 1.0
    """The share of the budget that is left. The run sets it, and schedules read it."""
    network: TorchSuits | OwnPolicy

    @abstractmethod
    def start(self, logger: Logger, steps: int | None) -> None:
        """Begin at `num_timesteps`, with new deals. `steps` is the budget, if it is in steps."""

    @abstractmethod
    def improve(self) -> bool:
        """Play and learn for one round. Return False to end the run early."""

    @abstractmethod
    def to_model(self) -> Model: ...

    @abstractmethod
    def tensors(self) -> Weights:
        """Return all that `restore` needs to go on."""

    @abstractmethod
    def restore(self, tensors: Weights) -> None: ...

    def set_snapshots(self, snapshots: Sequence[Path]) -> None:  # noqa: B027
        """Take the models saved so far, oldest first, as possible opponents."""

    def finish(self) -> None:  # noqa: B027
        """React to the end of the last round."""

    def close(self) -> None:  # noqa: B027
        """Release processes and threads, whether the run has ended or was stopped."""

    @torch.no_grad()
    def largest_weight(self) -> float:
        """Return the largest absolute weight, which is NaN if any weight is."""
        return nn.utils.parameters_to_vector(self.network.layers.parameters()).abs().max().item()

    def lr_scale(self, batch_size: int) -> float:
        """Return the share of the learning rate that applies now: a warm-up, then linear decay."""
        return min(self.share_left, self.num_timesteps / batch_size / _WARM_UP_UPDATES)


class GradientLearner[OwnTuning: (LookaheadTuning, CloningTuning)](Learner):
    """This is the base of the methods that minimise a loss of their own, without SB3's loop."""

    optimiser: torch.optim.Optimizer

    def __init__(self, experiment: Experiment, tuning: OwnTuning) -> None:
        self.game, self.experiment, self.num_timesteps = experiment.game, experiment, 0
        self.tuning: OwnTuning = tuning
        self.objective = objective_kind(experiment.reward)
        torch.manual_seed(key_for(experiment.seed, "network"))
        self.device = torch.device(experiment.device)
        if experiment.policy:
            spaces = policy_spaces(self.game, experiment.history)
            rate, arguments = ConstantSchedule(tuning.learning_rate), experiment.policy_kwargs or {}
            policy = experiment.policy(*spaces, rate, **arguments).to(self.device)
            self.network = OwnPolicy(policy, self.game, experiment.history)
            self.optimiser = policy.optimizer
        else:
            self.network = TorchSuits(self.game, tuning.width, tuning.depth, tuning.live_ranks)
            self.network.to(self.device)
            self.optimiser = Muon(self.network, tuning.learning_rate, tuning.weight_decay)
            if tuning.priors:
                self.optimiser.use_priors(self.network)
        skip_capture_check(self.optimiser)
        if experiment.init:
            self.network.take_weights(experiment.init, self.game.spread)

    def start(self, logger: Logger, steps: int | None) -> None:
        self.logger = logger

    def gradient_step(self, loss: Tensor, **metrics: Tensor) -> None:
        """Learn from one batch, and log its metrics."""
        tuning = self.tuning
        self.num_timesteps += tuning.batch_size
        for group in self.optimiser.param_groups:
            group["lr"] = tuning.learning_rate * self.lr_scale(tuning.batch_size)
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if tuning.max_grad_norm:
            nn.utils.clip_grad_norm_(self.network.layers.parameters(), tuning.max_grad_norm)
        self.optimiser.step()
        for name, metric in {"loss": loss, **metrics}.items():
            self.logger.record_mean(LOSSES + name, metric.item())

    def to_model(self) -> Model:
        return self.network.to_model(self.experiment.reward, self.game.spread)

    def tensors(self) -> Weights:
        return checkpoint(self.network.layers, self.optimiser)

    def restore(self, tensors: Weights) -> None:
        restore(self.network.layers, self.optimiser, tensors)
