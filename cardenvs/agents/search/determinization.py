"""Types shared by the kernels that search in determinizations: worlds that agree with a view."""

from typing import NamedTuple

import numpy as np

from cardenvs.core.types import Bits, Floats, Key, States
from cardenvs.games.protocol import Game

MOST_LAYOUTS = 64


class Slice(NamedTuple):
    """The part of one move's search that a kernel does in a single call."""

    key: Key
    turn: int
    """The counter that, with `key`, identifies the move's random stream."""
    first: int
    last: int
    """The slice covers the worlds or simulations in `range(first, last)`."""


class Scratch(NamedTuple):
    sampler: Floats
    """(SAMPLER_SIZE,). What `prepare_sampler` has worked out for the view."""
    world: States
    """(1,). The determinization."""
    trial: States
    """(1,). A copy of the world, for playouts to change."""
    cards: Bits
    """(cards,). The world's cards as they were dealt."""
    layouts: States
    """(MOST_LAYOUTS,). A world for each layout of the hidden cards, when there are few."""


def scratch_for(game: Game) -> Scratch:
    world, trial = np.empty((2, 1), game.code.STATE)
    cards = np.empty(len(game.deck), np.int8)
    layouts = np.empty(MOST_LAYOUTS, game.code.STATE)
    return Scratch(np.empty(game.code.SAMPLER_SIZE), world, trial, cards, layouts)
