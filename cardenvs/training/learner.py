"""What a training run asks of a method. `methods` lists those that there are."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from stable_baselines3.common.logger import Logger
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
from cardenvs.training.examples import Examples
from cardenvs.training.optimisers import Muon, checkpoint, restore
from cardenvs.training.torch_network import TorchSuits
from cardenvs.training.tunings import CloningTuning, LookaheadTuning

SELF = "self"
"""In place of opponents: the learner plays every seat, and learns from them all."""
LOSSES = "train/"
"""How the names of losses begin in the logger, as in Stable-Baselines3."""
_WARM_UP_UPDATES = 16
OwnTuning = TypeVar("OwnTuning", LookaheadTuning, CloningTuning)


def diverged(steps: int) -> DivergenceError:
    return DivergenceError(
        f"Training diverged after {steps:,} steps: its weights or its loss blew up. Try a smaller "
        "learning_rate or smaller rewards, in a new folder."
    )


class Experiment(NamedTuple):
    """What to learn, whatever the method."""

    game: Game
    reward: str
    seed: int = 0
    device: str = "cpu"
    starts: Dealing | None = None
    init: Model | None = None
    shaping: Shaping = None
    opponents: Mapping[float, Opponents] = {0: SELF}
    """By the share of the budget at which they take over."""
    self_play: float = 0
    policy: Any = None
    policy_kwargs: Mapping[str, Any] | None = None
    callback: Any = None
    teacher: Player | Examples | None = None


class Learner(ABC):
    game: Game
    num_timesteps: int
    share_left: float = 1.0
    """Of the budget. The run sets it, and schedules read it."""
    network: TorchSuits | None
    trained: nn.Module
    """What the optimiser changes."""

    @abstractmethod
    def start(self, logger: Logger, steps: int | None) -> None:
        """Begin at `num_timesteps`, with deals not seen before. `steps` is any budget of them."""

    @abstractmethod
    def improve(self) -> bool:
        """Play a little, and learn from it. False ends the run before its budget does."""

    @abstractmethod
    def to_model(self) -> Model: ...

    @abstractmethod
    def tensors(self) -> Weights:
        """All that `restore` needs to go on."""

    @abstractmethod
    def restore(self, tensors: Weights) -> None: ...

    def meet(self, snapshots: Sequence[Path]) -> None:  # noqa: B027
        """Hear of the models kept so far, oldest first, which it may play against."""

    def finish(self) -> None:  # noqa: B027
        """The last round has been learnt."""

    def close(self) -> None:  # noqa: B027
        """The run has ended, or has been stopped."""

    @torch.no_grad()
    def largest_weight(self) -> float:
        """It is NaN if any weight is."""
        return nn.utils.parameters_to_vector(self.trained.parameters()).abs().max().item()

    def warmth(self, batch_size: int) -> float:
        """The share of the learning rate that applies now: it rises quickly, and then falls."""
        return min(self.share_left, self.num_timesteps / batch_size / _WARM_UP_UPDATES)


class SuitLearner(Learner, Generic[OwnTuning]):
    """A method that steps a suit network down a loss of its own. Its value learns the reward."""

    network: TorchSuits

    def __init__(self, experiment: Experiment, tuning: OwnTuning) -> None:
        self.game, self.experiment, self.num_timesteps = experiment.game, experiment, 0
        self.tuning: OwnTuning = tuning
        self.objective = objective_kind(experiment.reward)
        torch.manual_seed(key_for(experiment.seed, "network"))
        self.device = torch.device(experiment.device)
        self.network = TorchSuits(self.game, tuning.width, tuning.depth, tuning.live_ranks).to(
            self.device
        )
        self.trained = self.network.layers
        self.optimiser = Muon(self.network, tuning.learning_rate, tuning.weight_decay)
        if tuning.priors:
            self.optimiser.follow_priors(self.network)
        if experiment.init:
            self.network.take_weights(experiment.init, self.game.spread)

    def start(self, logger: Logger, steps: int | None) -> None:
        self.logger = logger

    def descend(self, loss: Tensor, **figures: Tensor) -> None:
        """Learn from one batch, and log its figures."""
        tuning = self.tuning
        self.num_timesteps += tuning.batch_size
        self.optimiser.param_groups[0]["lr"] = tuning.learning_rate * self.warmth(tuning.batch_size)
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        for name, figure in {"loss": loss, **figures}.items():
            self.logger.record_mean(LOSSES + name, figure.item())

    def to_model(self) -> Model:
        return self.network.to_model(self.experiment.reward, self.game.spread)

    def tensors(self) -> Weights:
        return checkpoint(self.trained, self.optimiser)

    def restore(self, tensors: Weights) -> None:
        restore(self.trained, self.optimiser, tensors)
