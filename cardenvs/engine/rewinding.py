"""These functions rewind states to the start of their deal, and replay the moves since."""

import numpy as np

from cardenvs.core.arrays import gather
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Ints, Key, States
from cardenvs.engine.kernels import stepping
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.games.state import any_from_a_diagram


def refuse_diagrams(states: States) -> None:
    if any_from_a_diagram(states):
        raise OptionError(
            "A position from a diagram has no earlier moves, which a history, a start and a bot "
            "that follows events all need. Give the position with its moves."
        )


def rewound(game: Game, states: States, key: Key = 0) -> States:
    """Return each state at its deal's start. For sampled cards, `key` makes up the draws' order."""
    refuse_diagrams(states)
    starts, cards = np.empty(len(states), states.dtype), np.empty(len(game.deck), np.int8)
    kernels_for(game)[stepping.rewind](states, key, cards, starts)
    return starts


def earlier_turns(game: Game, world: States) -> States:
    """Return, in order, the positions of this deal in which the seat now to move has moved."""
    counts = np.arange(int(world["move_count"][0]))
    copies = np.zeros_like(counts)
    before = _played(game, gather(rewound(game, world), copies), world["moves"][copies], counts)
    return gather(before, np.flatnonzero(before["player"] == world["player"]))


def with_histories(game: Game, worlds: States, key: Key = 0) -> States:
    """Return the same worlds replayed from the deal's start, so that every seat has a history."""
    return _played(game, rewound(game, worlds, key), worlds["moves"], worlds["move_count"])


def _played(game: Game, states: States, moves: Ints, counts: Ints) -> States:
    """Make the first `counts` of each table's moves in place, and return the states."""
    move = kernels_for(game)[stepping.move]
    for number in range(counts.max(initial=0)):
        rows = np.flatnonzero(counts > number)
        move(states, rows, moves[rows, number].astype(np.int64))
    return states
