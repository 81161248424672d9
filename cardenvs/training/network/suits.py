"""The suit network in torch: the trainable twin of `suit_network`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardenvs.agents.networks.architectures import Weights
from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.suit_packing import Shape, packing_for, split_by_suit, suit_layers
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.thread_safety import per_thread
from cardenvs.games.protocol import Game
from cardenvs.training.network.backpropagation import ILLEGAL_LOG_PROBABILITY, Inputs
from cardenvs.training.network.compiled_passes import CompiledPasses
from cardenvs.training.network.live_ranks import LiveRanks

_OUTPUT_GAIN = 0.01  # So that the first policy is nearly uniform.
_MAX_COMPILED_WIDTH = 128  # Wider weights leave the cache, and torch's batched products win.


class Evaluation(NamedTuple):
    log_probabilities: Tensor
    """(rows, actions), with -1e8 for illegal actions."""
    entropies: Tensor
    """(rows,), like `values`."""
    values: Tensor


class TorchSuits(nn.Module):
    """The four suits share one small network, and each also sees their mean.

    Args:
        game: The game whose observations it reads.
        width: The size of each layer.
        depth: The number of residual blocks.
        live_ranks: Whether it reads and chooses through `LiveRanks`, which only 3-6-9 has.
    """

    def __init__(self, game: Game, width: int, depth: int, live_ranks: bool = False) -> None:
        super().__init__()
        self.shape = Shape(width, depth, live_ranks)
        split = split_by_suit(game, self.shape.input_layout(game))
        sizes = suit_layers(split, width, depth)
        self.game, self.width, self.depth = game, width, depth
        self.front_end = LiveRanks(game) if live_ranks else None
        self.threads = torch.get_num_threads()
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        for name, parameter in self.layers.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
            else:
                nn.init.orthogonal_(parameter, _OUTPUT_GAIN if "_out" in name else 1)
        inputs = [*split.suit_inputs.ravel(), *split.global_inputs]
        self._suit_inputs = split.suit_inputs.size
        self._input_order: Tensor
        self._action_order: Tensor
        self.register_buffer("_input_order", torch.tensor(inputs), persistent=False)
        self.register_buffer("_action_order", torch.tensor(split.action_order), persistent=False)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Map (rows, observation size) to logits, (rows, actions), and values, (rows, 1)."""
        layers: Any = self.layers
        features, places = self.front_end(observations) if self.front_end else (observations, None)
        inputs = features.index_select(1, self._input_order).to(layers["table"].bias.dtype)
        suits = inputs[:, : self._suit_inputs].unflatten(1, (SUIT_COUNT, -1)).transpose(0, 1)
        context = layers["table_in"](inputs[:, self._suit_inputs :])
        hidden = torch.relu_(layers["suit_in"](suits.contiguous()) + context)
        for block in range(self.depth):
            shared = layers[f"all{block}"](_mean_over_suits(hidden))
            hidden = hidden + torch.relu_(layers[f"own{block}"](hidden) + shared)
        summary = torch.relu_(layers["table"](_mean_over_suits(hidden)) + context)
        outputs = torch.cat([*layers["suit_out"](hidden).unbind(), layers["table_out"](summary)], 1)
        logits = outputs.index_select(1, self._action_order)
        return logits if places is None else logits.gather(1, places), outputs[:, -1:]

    @property
    def is_compiled(self) -> bool:
        """Whether `evaluate` runs compiled code, which brings its own threads."""
        return self._input_order.is_cpu and self.width <= _MAX_COMPILED_WIDTH

    def evaluate(self, observations: Any, masks: Any) -> Evaluation:
        """Compute the policy over the legal actions, and the values, compiled if that is quicker.

        Both arguments are arrays or tensors of zeros and ones. Each row needs a legal action.
        """
        device = self._input_order.device
        observations = torch.as_tensor(observations, device=device)
        masks = torch.as_tensor(masks, dtype=torch.bool, device=device)
        shapes = [
            (len(masks), size)
            for size in (self.game.observation_layout.size, len(self._action_order))
        ]
        if [observations.shape, masks.shape] != shapes:
            raise ValueError(f"Observations and masks must have the shapes {shapes}")
        if self.is_compiled:
            if not masks.numpy().any(axis=1).all():  # A kernel would look past its actions.
                raise ValueError("Each row needs a legal action")
            seen = np.ascontiguousarray(observations.numpy(), np.int8)
            inputs = Inputs(seen, np.ascontiguousarray(masks.numpy()))
            return Evaluation(*self._passes(inputs, [*self.layers.parameters()]))
        has_bfloat16 = observations.is_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            logits, values = self(observations)
        logs = torch.where(masks, logits.float(), ILLEGAL_LOG_PROBABILITY).log_softmax(1)
        return Evaluation(logs, -(logs.exp() * logs).sum(1), values.float()[:, 0])

    def to_model(self, objective: str | None = None, value_unit: float = 1) -> Model:
        """Copy the weights into a model, which can be saved and can play.

        Args:
            objective: What the value estimates, if `champion` may rely on it.
            value_unit: The points that a value of 1 stands for.
        """
        weights = {name: w.cpu().numpy().copy() for name, w in self.layers.state_dict().items()}
        about = self.shape.architecture | ({"objective": objective} if objective else {})
        return Model(self.game, about, _with_value_scaled(weights, value_unit))

    def take_weights(self, model: Model, value_unit: float = 1) -> None:
        """Copy a model of the same shape. A value that is in points is divided by the unit."""
        factor = 1 / value_unit if "objective" in model.architecture else 1
        weights = _with_value_scaled(model.weights, factor)
        self.layers.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})

    @per_thread
    def _passes(self) -> CompiledPasses:
        return CompiledPasses(packing_for(self.game, self.shape), self.threads)


def _with_value_scaled(weights: Weights, factor: float) -> Weights:
    heads = {name: weights[name].copy() for name in ("table_out.weight", "table_out.bias")}
    for head in heads.values():
        head[-1] *= factor
    return {**weights, **heads}


def _mean_over_suits(hidden: Tensor) -> Tensor:
    clubs, diamonds, hearts, spades = hidden.unbind()  # torch's mean is slow in half precision.
    mean: Tensor = (clubs + diamonds + hearts + spades) / SUIT_COUNT
    return mean
