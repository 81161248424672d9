"""How a deal came to a state."""

import numpy as np

from cardenvs.core.arrays import gather
from cardenvs.core.types import Ints, Key, States
from cardenvs.engine.kernels import stepping
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game


def rewound(game: Game, states: States, key: Key = 0) -> States:
    """Each deal at its beginning. Where sampled cards have no past, `key` makes one up."""
    starts, cards = np.empty(len(states), states.dtype), np.empty(len(game.deck), np.int8)
    kernels_for(game)[stepping.rewind](states, key, cards, starts)
    return starts


def earlier_turns(game: Game, world: States) -> States:
    """The positions of one deal in which the seat that is now to move has moved, in order."""
    counts = np.arange(int(world["move_count"][0]))
    before = _played(
        game, gather(rewound(game, world), 0 * counts), world["moves"][0 * counts], counts
    )
    return gather(before, np.flatnonzero(before["player"] == world["player"]))


def with_pasts(game: Game, worlds: States, key: Key = 0) -> States:
    """The same worlds, played from a deal, so that every seat has a history."""
    return _played(game, rewound(game, worlds, key), worlds["moves"], worlds["move_count"])


def _played(game: Game, states: States, moves: Ints, counts: Ints) -> States:
    """Make the first so many of each table's moves, in place."""
    move = kernels_for(game)[stepping.move]
    for number in range(counts.max(initial=0)):
        rows = np.flatnonzero(counts > number)
        move(states, rows, moves[rows, number].astype(np.int64))
    return states
