"""Exact answers about endings, with all cards open."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import clone
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Flags
from cardenvs.engine.inputs import as_seats
from cardenvs.engine.views import Worlds
from cardenvs.games import solving
from cardenvs.games.three_six_nine import endings
from cardenvs.games.three_six_nine.endings import AGAINST_IT, NO, UNKNOWN, WITH_IT, YES
from cardenvs.study.tallies import checked_game

_HASH_BITS, _MOST_HASH_BITS = 14, 22
_NODES_AT_ONCE = 2_000_000  # Compiled code hears no Ctrl-C.


class Endings(NamedTuple):
    """What can still happen to a seat in each world."""

    can_force: Flags
    """The seat can end on a safe count whatever the others play."""
    doomed: Flags
    """It ends on a penalty count whatever anybody plays, itself included."""


def solve_endings(worlds: Worlds, seats: ArrayLike | None = None) -> Endings:
    """Find out with open cards whether a seat of 3-6-9 can end on a safe count of tricks.

    Args:
        worlds: From `env.worlds()` or `view.sample(rng, count)`.
        seats: One seat, or one for each world. By default it is the seat to move.

    Returns:
        Two arrays, (worlds,): where it `can_force` a safe count, and where it is `doomed`.
    """
    if not isinstance(worlds, Worlds):
        raise OptionError("solve_endings takes worlds: env.worlds(), or view.sample(rng, count)")
    game, states = checked_game(worlds.game), clone(worlds.states)
    seats = worlds.player if seats is None else as_seats(game, seats, len(states))
    bits = min(max(_HASH_BITS, 2 * int(states["tricks_left"].max(initial=0)) + 2), _MOST_HASH_BITS)
    work = solving.workspace(endings, game.code.STATE, bits)
    answers, done, effort = np.full((len(states), 2), UNKNOWN, np.int8), 0, _NODES_AT_ONCE
    while done < len(states):
        more = endings.solve_rows(states[done:], seats[done:], effort, work, answers[done:])
        # A paused search starts again with what it has stored, so it may need longer.
        done, effort = done + more, _NODES_AT_ONCE if more else effort + effort // 4
    return Endings(answers[:, AGAINST_IT] == YES, answers[:, WITH_IT] == NO)
