"""The kinds of network that a model file can hold. To add one, write a class and add a row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from cardenvs.agents.networks import network_moves
from cardenvs.agents.networks.suit_packing import Shape, pack, split_by_suit, with_new_scratch
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import require_extra
from cardenvs.core.layout import Layout
from cardenvs.core.streams import Stream
from cardenvs.core.types import Bits, Floats, Ints, Singles
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.threads import run_parts
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

type Weights = Mapping[str, Singles]

_FEWEST_ROWS_A_THREAD = 64  # Fewer rows take less time than waking a thread.
_ACTIVATIONS: dict[str, Callable[[Singles], Singles]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


class Network(Protocol):
    """A model that is ready to play. It may hold scratch memory, so threads must not share it."""

    def __init__(self, game: Game, architecture: Mapping[str, Any], weights: Weights) -> None:
        """Raise `ValueError` or `KeyError` if the weights do not fit the architecture."""

    @staticmethod
    def widened(game: Game, older: Layout, weights: Weights) -> Weights:
        """Adapt weights from an older observation layout, with zeros for the newer inputs."""

    def logits(self, views: View) -> Floats:
        """Return the logits, (tables, actions), with minus infinity for illegal actions."""

    def choose(self, views: View, temperature: float, stream: Stream, threads: int) -> Ints:
        """Return an action for each table, using at most `threads` threads.

        The number of threads does not change the actions.
        """


class Suits:
    """The compiled suit network."""

    def __init__(self, game: Game, architecture: Mapping[str, Any], weights: Weights) -> None:
        self.packed = pack(game, Shape.of(architecture, weights), weights)
        self._kernels, self._nets = kernels_for(game), [self.packed]

    @staticmethod
    def widened(game: Game, older: Layout, weights: Weights) -> Weights:
        places = older.places_in(game.observation_layout)
        old, new = split_by_suit(game, older), split_by_suit(game, game.observation_layout)
        inputs = {
            "suit_in.weight": (old.suit_inputs[0], new.suit_inputs[0]),
            "table_in.weight": (old.global_inputs, new.global_inputs),
        }
        return dict(weights) | {
            name: _spread(weights[name], (places[then, None] == now).argmax(axis=1), len(now))
            for name, (then, now) in inputs.items()
        }

    def outputs(self, views: View) -> tuple[Floats, Floats]:
        """Return the logits, (tables, actions), and the values, (tables,)."""
        logits = np.full((len(views), len(views.game.action_names)), -np.inf)
        values = np.empty(len(views))
        write = self._kernels[network_moves.write_outputs]
        write(views.states_to_move(), self.packed, logits, values)
        return logits, values

    def logits(self, views: View) -> Floats:
        return self.outputs(views)[0]

    def choose(self, views: View, temperature: float, stream: Stream, threads: int) -> Ints:
        states, play = views.states_to_move(), direct[self._kernels[network_moves.play]]
        actions = np.empty(rows := len(states), np.int64)
        if (parts := min(threads, rows // _FEWEST_ROWS_A_THREAD)) < 2:
            play(states, 0, rows, self.packed, temperature, *stream, actions)
            return actions
        nets = self._nets
        nets += [with_new_scratch(self.packed) for _ in range(parts - len(nets))]

        def work(part: int) -> None:
            first, last = rows * part // parts, rows * (part + 1) // parts
            play(states, first, last, nets[part], temperature, *stream, actions)

        run_parts(work, parts)
        return actions


class _ObservationNetwork(ABC):
    """A base for networks that map observations, and any histories, to logits."""

    _reads_history = False

    @abstractmethod
    def _forward(self, observations: Bits, *histories: Bits) -> Singles: ...

    def _check_outputs(self, game: Game) -> None:
        histories = [np.zeros((1, game.history_size), np.int8)] if self._reads_history else []
        outputs = self._forward(np.zeros((1, game.observation_layout.size), np.int8), *histories)
        if outputs.shape != (1, len(game.action_names)):
            raise ValueError("it has the wrong outputs")

    def logits(self, views: View) -> Floats:
        histories = [views.history] if self._reads_history else []
        return np.where(views.action_mask, self._forward(views.observation, *histories), -np.inf)

    def choose(self, views: View, temperature: float, stream: Stream, threads: int) -> Ints:
        logits = self.logits(views)
        if temperature:  # The Gumbel-max trick samples from the softmax.
            logits += temperature * np.random.default_rng(stream).gumbel(size=logits.shape)
        actions: Ints = logits.argmax(axis=1)
        return actions


class Perceptron(_ObservationNetwork):
    """A multilayer perceptron, as Stable-Baselines3 trains by default."""

    def __init__(self, game: Game, architecture: Mapping[str, Any], weights: Weights) -> None:
        self._weights, self._depth = weights, architecture["depth"]
        self._activation = _ACTIVATIONS[architecture["activation"]]
        self._check_outputs(game)

    @staticmethod
    def widened(game: Game, older: Layout, weights: Weights) -> Weights:
        first = "hidden0.weight" if "hidden0.weight" in weights else "out.weight"
        layout = game.observation_layout
        return {**weights, first: _spread(weights[first], older.places_in(layout), layout.size)}

    def _forward(self, observations: Bits, *histories: Bits) -> Singles:
        hidden = observations.astype(np.float32)
        for layer in range(self._depth):
            hidden = self._activation(self._linear(f"hidden{layer}", hidden))
        return self._linear("out", hidden)

    def _linear(self, name: str, inputs: Singles) -> Singles:
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]


class Graph(_ObservationNetwork):
    """A user's own policy, traced to torch operators.

    The optional weight `columns` lists the entries of the observation that it reads.
    """

    def __init__(self, game: Game, architecture: Mapping[str, Any], weights: Weights) -> None:
        require_extra("train", "Playing a model of a user's own policy")
        from cardenvs.agents.networks.torch_graph import TorchGraph  # Other models need no torch.

        try:
            self.module = TorchGraph(architecture, weights).requires_grad_(False)
            self._reads_history = bool(architecture.get("history"))
            self._check_outputs(game)
        except (RuntimeError, IndexError, AttributeError) as error:
            raise ValueError(error) from None

    @staticmethod
    def widened(game: Game, older: Layout, weights: Weights) -> Weights:
        places = older.places_in(game.observation_layout).astype(np.float32)
        return {
            **weights,
            "columns": places[weights.get("columns", np.arange(older.size)).astype(int)],
        }

    def _forward(self, observations: Bits, *histories: Bits) -> Singles:
        import torch

        logits: Singles = self.module(*map(torch.tensor, (observations, *histories)))[0].numpy()
        return logits


ARCHITECTURES: dict[str, type[Network]] = {"suits": Suits, "mlp": Perceptron, "graph": Graph}


def _spread(weight: Singles, columns: Ints, width: int) -> Singles:
    wide = np.zeros((len(weight), width), np.float32)
    wide[:, columns] = weight
    return wide
