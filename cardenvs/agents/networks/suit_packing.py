"""The suit network's layers, and how their weights are laid out for compiled code."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cardenvs.agents.networks import live_ranks
from cardenvs.agents.networks.suit_network import FIRST_LAYER, LAYER_ROWS, TABLE, SuitNetwork
from cardenvs.core.cards import SUIT_COUNT, SUITS
from cardenvs.core.compiler.intrinsics import WORD_BITS
from cardenvs.core.compiler.matrices import TILE, aligned
from cardenvs.core.errors import OptionError
from cardenvs.core.layout import Layout
from cardenvs.core.types import Bits, Ints, Singles
from cardenvs.games.protocol import Game
from cardenvs.games.three_six_nine.game import ThreeSixNine

LIVE_RANKS = "live ranks 1"
"""The front end's name in model files. A change to its inputs needs a new name."""


class SuitSplit(NamedTuple):
    """A game's inputs and actions, sorted into those of each suit and the global ones."""

    suit_inputs: Ints
    """(suits, inputs of one suit)."""
    global_inputs: Ints
    suit_actions: int
    global_actions: int
    action_order: Ints
    """Where each action's output is, among those of the suits in turn and then the table's."""


class Shape(NamedTuple):
    """The sizes and options that determine a suit network's weights."""

    width: int
    depth: int
    live_ranks: bool = False
    """Whether the network has the `live_ranks` front end."""

    @staticmethod
    def of(architecture: Mapping[str, Any], weights: Mapping[str, Singles]) -> Shape:
        """Read the shape from a model's architecture and weights."""
        front_end = architecture.get("front_end")
        if front_end not in (None, LIVE_RANKS):
            raise ValueError(f"its front end {front_end} needs a later release of cardenvs")
        return Shape(len(weights["table.bias"]), architecture["depth"], bool(front_end))

    @property
    def architecture(self) -> dict[str, Any]:
        front_end = {"front_end": LIVE_RANKS} if self.live_ranks else {}
        return {"kind": "suits", "depth": self.depth, **front_end}

    def input_layout(self, game: Game) -> Layout:
        if not self.live_ranks:
            return game.observation_layout
        if not isinstance(game, ThreeSixNine):
            raise OptionError(
                f"live_ranks is for 3-6-9, since ranks are worth points in {game.title}"
            )
        return live_ranks.layout(game.players)


@functools.lru_cache
def split_by_suit(game: Game, layout: Layout) -> SuitSplit:
    by_suit, shared = [], []
    for field, places in layout:
        if field.weights is None:  # A set of cards or of suits, so laid out suit by suit.
            by_suit += [row.reshape(SUIT_COUNT, -1) for row in np.atleast_2d(places)]
        else:
            shared.append(places.ravel())
    suit_of_action = [SUITS.find(name[-1]) % (SUIT_COUNT + 1) for name in game.action_names]
    return SuitSplit(
        np.hstack(by_suit),
        np.hstack(shared),
        suit_of_action.count(0),
        suit_of_action.count(SUIT_COUNT),
        np.argsort(np.argsort(suit_of_action, kind="stable")),
    )


def suit_layers(split: SuitSplit, width: int, depth: int) -> dict[str, tuple[int, int]]:
    """Return each linear layer's input and output sizes. The very last output is the value."""
    layers = {
        "suit_in": (split.suit_inputs.shape[1], width),
        "table_in": (len(split.global_inputs), width),
    }
    for block in range(depth):
        layers |= {f"own{block}": (width, width), f"all{block}": (width, width)}
    return layers | {
        "suit_out": (width, split.suit_actions),
        "table": (width, width),
        "table_out": (width, split.global_actions + 1),
    }


class Packing:
    """The layout of a suit network's weights in one flat array.

    The width is padded with zeros to whole tiles.
    """

    def __init__(self, game: Game, shape: Shape) -> None:
        width, depth, layout = shape.width, shape.depth, shape.input_layout(game)
        split, spare = split_by_suit(game, layout), -width % TILE
        self._ranked_seats = game.players if shape.live_ranks else 0
        self._observation_size = game.observation_layout.size
        self.shapes: dict[str, tuple[int, ...]] = {}
        """The shape of each weight and bias, in the order that `flattened` joins them."""
        matrix, bias, self._size = {}, {}, 1  # Place 0 holds the zero that pads.
        for name, (inputs, outputs) in suit_layers(split, width, depth).items():
            self.shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
            places = self._size + np.arange((inputs + 1) * outputs)
            rows = (0, 0 if name.endswith("_in") else spare)
            columns = (0, 0 if name.endswith("_out") else spare)
            matrix[name] = np.pad(places[:-outputs].reshape(outputs, inputs).T, (rows, columns))
            bias[name] = np.pad(places[-outputs:], columns)
            self._size += len(places)
        self._width, self._depth, self._actions = width + spare, depth, len(game.action_names)

        own = [f"own{block}" for block in range(depth)]
        shared = [*(f"all{block}" for block in range(depth)), "table"]
        heads, order = ["suit_out"] * SUIT_COUNT + ["table_out"], [*split.action_order, -1]
        square = -1, self._width, self._width
        self._sources = {
            "inputs": np.vstack([matrix["suit_in"], matrix["table_in"]]),
            "input_biases": np.array([bias["table_in"], *[bias["suit_in"]] * SUIT_COUNT]),
            "own": np.array([matrix[name] for name in own], np.int64).reshape(square),
            "own_biases": np.array([bias[name] for name in own], np.int64).reshape(square[:2]),
            "shared": np.array([matrix[name] for name in shared]),
            "shared_biases": np.array([bias[name] for name in shared]),
            "outputs": np.vstack([matrix[head].T for head in heads])[order],
            "output_biases": np.hstack([bias[head] for head in heads])[order],
        }
        self.sources: Ints = np.concatenate([each.ravel() for each in self._sources.values()])
        """For each packed number, its place among the flattened weights."""

        per_suit, suit_rows = split.suit_inputs.shape[1], FIRST_LAYER + np.arange(SUIT_COUNT)
        self._routes = routes = np.empty((layout.size, 2), np.int64)
        routes[split.suit_inputs, 0] = np.arange(per_suit)
        routes[split.suit_inputs, 1] = suit_rows[:, None]
        routes[split.global_inputs, 0] = per_suit + np.arange(len(split.global_inputs))
        routes[split.global_inputs, 1] = TABLE
        read = [*(suit_rows + depth * LAYER_ROWS), TABLE]
        self._output_rows = np.repeat(read, [len(bias[head]) for head in heads])[order]

    def flattened(self, weights: Mapping[str, Singles]) -> Singles:
        parts = (weights[name].ravel() for name in self.shapes)
        return np.concatenate([np.zeros(1, np.float32), *parts])

    def gradients(self, packed: Singles) -> list[Singles]:
        """Convert the gradient of the packed array into one for each weight and bias."""
        flat = np.bincount(self.sources, packed, self._size).astype(np.float32)
        found, start = [], 1
        for shape in self.shapes.values():
            found.append(flat[start : (start := start + math.prod(shape))].reshape(shape))
        return found

    def network(self, packed: Singles) -> SuitNetwork:
        """Return a network that reads this packed array, with scratch memory of its own."""
        arrays, start = {}, 0
        for name, sources in self._sources.items():
            arrays[name] = packed[start : (start := start + sources.size)].reshape(sources.shape)
        rows = FIRST_LAYER + (self._depth + 1) * LAYER_ROWS
        observation = _readable_in_words(self._observation_size)
        return SuitNetwork(
            **arrays,
            input_routes=self._routes,
            output_rows=self._output_rows,
            ranked_seats=self._ranked_seats,
            observation=observation,
            features=_readable_in_words(len(self._routes)) if self._ranked_seats else observation,
            output_of=np.arange(self._actions + 1),
            hidden=aligned(np.zeros((rows, self._width))),
            pooled=aligned(np.zeros(self._width)),
            probabilities=np.zeros(self._actions),
        )


def _readable_in_words(size: int) -> Bits:
    """Return zeros, padded so that a whole word can be read from any index."""
    return np.zeros(size + WORD_BITS, np.int8)[:size]


packing_for = functools.lru_cache(maxsize=8)(Packing)


def pack(game: Game, shape: Shape, weights: Mapping[str, Singles]) -> SuitNetwork:
    """Pack weights for compiled code. Raise `ValueError` or `KeyError` if they do not fit."""
    if not 0 <= shape.depth <= len(weights):
        raise ValueError(f"it cannot have {shape.depth} blocks")
    split = split_by_suit(game, shape.input_layout(game))
    for name, (inputs, outputs) in suit_layers(split, shape.width, shape.depth).items():
        found = weights[f"{name}.weight"].shape, weights[f"{name}.bias"].shape
        if found != ((outputs, inputs), (outputs,)):
            raise ValueError(f"the layer {name} has the wrong shape")
    packing = packing_for(game, shape)
    return packing.network(aligned(packing.flattened(weights)[packing.sources]))


def with_new_scratch(net: SuitNetwork) -> SuitNetwork:
    """Return a network for another thread: the same weights, with new scratch memory."""
    observation = _readable_in_words(len(net.observation))
    return net._replace(
        observation=observation,
        features=_readable_in_words(len(net.features)) if net.ranked_seats else observation,
        output_of=net.output_of.copy(),
        hidden=aligned(net.hidden),
        pooled=aligned(net.pooled),
        probabilities=net.probabilities.copy(),
    )
