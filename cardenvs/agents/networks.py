"""The networks that models are made of, in NumPy."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.cards import SUIT_COUNT, SUITS
from cardenvs.core.types import Bits, Ints
from cardenvs.games.protocol import Game

Array: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = Mapping[str, Array]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


class SuitSplit(NamedTuple):
    """A game's inputs and actions, sorted into those of each suit and those of the whole table."""

    suit_inputs: Ints
    """(suits, inputs of one suit)."""
    table_inputs: Ints
    suit_actions: int
    table_actions: int
    action_order: Ints
    """Where each action's output is, among those of the suits in turn and then the table's."""


def split_by_suit(game: Game) -> SuitSplit:
    by_suit, by_table = [], []
    for field, places in game.observation_layout:
        if field.weights is None:  # A set of cards or of suits, so laid out suit by suit.
            by_suit += [row.reshape(SUIT_COUNT, -1) for row in np.atleast_2d(places)]
        else:
            by_table.append(places.ravel())
    suit_of_action = [SUITS.find(name[-1]) % (SUIT_COUNT + 1) for name in game.action_names]
    return SuitSplit(
        np.hstack(by_suit),
        np.hstack(by_table),
        suit_of_action.count(0),
        suit_of_action.count(SUIT_COUNT),
        np.argsort(np.argsort(suit_of_action, kind="stable")),
    )


def suit_layers(split: SuitSplit, width: int, depth: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer of a suit network."""
    layers = {
        "suit_in": (split.suit_inputs.shape[1], width),
        "table_in": (len(split.table_inputs), width),
    }
    for block in range(depth):
        layers |= {f"own{block}": (width, width), f"all{block}": (width, width)}
    return layers | {
        "suit_out": (width, split.suit_actions),
        "table": (width, width),
        "table_out": (width, split.table_actions + 1),
    }


def run_suit_network(
    suits: Any,
    table: Any,
    depth: int,
    linear: Callable[[str, Any], Any],
    relu: Callable[[Any], Any],
) -> tuple[Any, Any]:
    """One small network, shared by the four suits, each of which also sees their mean.

    Suits are interchangeable, so what is learnt of one holds for all. This runs on NumPy arrays
    and on torch tensors, with suits as the first axis. It returns the suits' logits, and the
    table's logits followed by the value.
    """
    context = linear("table_in", table)
    hidden = relu(linear("suit_in", suits) + context)
    for block in range(depth):
        shared = linear(f"all{block}", _mean_over_suits(hidden))
        hidden = hidden + relu(linear(f"own{block}", hidden) + shared)
    summary = relu(linear("table", _mean_over_suits(hidden)) + context)
    return linear("suit_out", hidden), linear("table_out", summary)


def _mean_over_suits(hidden: Any) -> Any:
    clubs, diamonds, hearts, spades = hidden  # torch's own mean is slow in half precision.
    return (clubs + diamonds + hearts + spades) / SUIT_COUNT


class Network:
    """Logits from observations. `architecture` is as a model file states it."""

    def __init__(self, game: Game, architecture: Mapping[str, Any], weights: Weights) -> None:
        self._architecture, self._weights = architecture, weights
        self._split = split_by_suit(game)

    def __call__(self, observations: Bits) -> Array:
        kinds = {"suits": self._suits, "mlp": self._mlp}
        return kinds[self._architecture["kind"]](observations)

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs.reshape(*inputs.shape[:-1], -1)

    def _mlp(self, observations: Bits) -> Array:
        activation = ACTIVATIONS[self._architecture["activation"]]
        hidden = observations.astype(np.float32)
        for layer in range(self._architecture["depth"]):
            hidden = activation(self._linear(f"hidden{layer}", hidden))
        return self._linear("out", hidden)

    def _suits(self, observations: Bits) -> Array:
        split = self._split
        suits = observations[:, split.suit_inputs].swapaxes(0, 1).astype(np.float32, order="C")
        table = observations[:, split.table_inputs].astype(np.float32)
        depth = self._architecture["depth"]
        by_suit, by_table = run_suit_network(suits, table, depth, self._linear, ACTIVATIONS["relu"])
        logits: Array = np.hstack([*by_suit, by_table])[:, split.action_order]
        return logits
