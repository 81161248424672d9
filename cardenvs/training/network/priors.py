"""What the suit network's first and last weights are expected to look like, before any play.

Cards of neighbouring ranks matter in much the same way, a card that is gone is gone whoever played
it, and some fields matter more than others. A matrix `W` with the prior `P` learns as `V` would in
`W = V P`, so those patterns are learnt first and the rest later. The network itself is unchanged.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cardenvs.agents.networks.suit_packing import LIVE_RANKS, Shape, split_by_suit
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.layout import Field
from cardenvs.core.types import Floats
from cardenvs.games.protocol import Game

_SHARED_BY_RANKS, _SHARED_BY_SEATS = 0.7, 0.7  # Of a weight's variance.
_LENGTH_SCALE = 0.19  # How far apart two ranks are still alike, as a share of all ranks.


class Scale(NamedTuple):
    """A scale says how large a field's weights are expected to be, where 1 is usual."""

    own: float
    rivals: float = 1
    """In a field of each seat, this is the other seats' scale, and `own` is the observer's."""


_SCALES: Mapping[str, Mapping[str, Scale]] = {
    "369": {
        **dict.fromkeys(("hand", "trick", "beating", "tricks_left"), Scale(1.5)),
        **dict.fromkeys(("score", "deals_left", "dealer"), Scale(0.15, 0.15)),
        "played": Scale(0.6, 0.6),
        "tricks": Scale(2.5, 0.7),
    },
    LIVE_RANKS: {
        **dict.fromkeys(("by_higher", "beaten_by", "beats", "taking"), Scale(1.5)),
        **dict.fromkeys(("held", "out", "tricks_left"), Scale(1.5)),
        **dict.fromkeys(("score", "deals_left"), Scale(0.15, 0.15)),
        "tricks": Scale(2.5, 0.7),
    },
    "66": {
        **dict.fromkeys(("hand", "led"), Scale(2.5)),
        **dict.fromkeys(("deals_left", "dealer", "score"), Scale(0.3, 0.3)),
        **dict.fromkeys(("draws_left", "tricks"), Scale(0.5, 0.5)),
        "face_up": Scale(1.5),
        "played": Scale(0.8, 0.8),
    },
}


def priors_for(game: Game, shape: Shape) -> dict[str, Tensor]:
    """Return the root of each layer's covariance: across its inputs, or `suit_out`'s outputs."""
    layout, ranks = shape.input_layout(game), len(game.deck.ranks)
    split, scales = (
        split_by_suit(game, layout),
        _SCALES.get(LIVE_RANKS if shape.live_ranks else game.name, {}),
    )
    inputs = np.zeros((layout.size, layout.size))
    for field, places in layout:
        own, rivals = scales.get(field.name, Scale(1))
        sizes = np.array([own, *[rivals] * (len(np.atleast_2d(places)) - 1)])
        shared = _SHARED_BY_SEATS * (field.name == "played")
        seats = ((1 - shared) * np.eye(len(sizes)) + shared) * np.outer(sizes, sizes)
        inputs[np.ix_(places.ravel(), places.ravel())] = np.kron(
            seats, _field_covariance(field, ranks)
        )
    outputs = np.eye(split.suit_actions)
    outputs[:ranks, :ranks] = _rank_covariance(ranks)
    return {
        "suit_in": _square_root(inputs[np.ix_(split.suit_inputs[0], split.suit_inputs[0])]),
        "table_in": _square_root(inputs[np.ix_(split.global_inputs, split.global_inputs)]),
        "suit_out": _square_root(outputs),
    }


def _field_covariance(field: Field, ranks: int) -> NDArray[Any]:
    if field.code == "set" and field.width == SUIT_COUNT * ranks:
        return np.kron(np.eye(SUIT_COUNT), _rank_covariance(ranks))
    if field.code == "tally" and field.weights:  # Each mark counts for what it is worth.
        points: Floats = np.array(field.weights) / max(field.weights)
        return np.diag(points) / 2 + np.outer(points, points) / 4
    return _rank_covariance(field.width) if field.name == "tricks_left" else np.eye(field.width)


def _rank_covariance(size: int) -> Floats:
    gaps = np.subtract.outer(np.arange(size), np.arange(size)) / (_LENGTH_SCALE * size)
    covariance: Floats = _SHARED_BY_RANKS * np.exp(-(gaps**2) / 2)
    return covariance + (1 - _SHARED_BY_RANKS) * np.eye(size)


def _square_root(covariance: Floats) -> Tensor:
    variances, directions = np.linalg.eigh(covariance)
    return torch.tensor((directions * np.sqrt(variances)) @ directions.T, dtype=torch.float32)
