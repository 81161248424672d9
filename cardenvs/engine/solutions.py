"""The value of each action with all cards open, in games that have a solver."""

import time
from typing import NamedTuple

import numpy as np

from cardenvs.core.errors import OptionError
from cardenvs.core.records import clone
from cardenvs.core.types import Floats, Records
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.rewards import objective_kind
from cardenvs.engine.views import Worlds
from cardenvs.games import solving
from cardenvs.games.protocol import Game

ENDING_TABLE_BITS, WHOLE_DEAL_TABLE_BITS = 10, 18
# Between looks at the clock and at Ctrl-C: about a tenth of a millisecond, and ten.
_NODES_AGAINST_THE_CLOCK, _NODES_AT_LEISURE = 2_000, 200_000


class Solution(NamedTuple):
    """By state and action, for the seat to move. NaN where the action is illegal."""

    worths: Floats
    margins: Floats


class OpenCards:
    """A solver with its working space."""

    def __init__(self, game: Game, table_bits: int = WHOLE_DEAL_TABLE_BITS) -> None:
        self._game = game
        self._work = solving.workspace(game.solver, game.code.STATE, table_bits)
        self._trial = clone(game.blank)

    def solve(self, states: Records, objective: int, deadline: float = np.inf) -> Solution:
        """If `time.perf_counter()` passes the deadline, only of the states solved by then."""
        results = np.full((2, len(states), len(self._game.action_names)), np.nan)
        nodes = _NODES_AT_LEISURE if deadline == np.inf else _NODES_AGAINST_THE_CLOCK
        row = untried = 0
        while True:
            row, untried = kernels_for(self._game).solve_actions(
                states, row, untried, nodes, objective, self._work, self._trial, *results
            )
            if row == len(states) or time.perf_counter() > deadline:
                return Solution(*results[:, :row])


def require_solver(game: Game, what: str) -> None:
    if game.solver is solving:
        raise OptionError(f"{what} needs a game with an exact solver, such as 66, not {game.title}")


def solve(worlds: Worlds, objective: str = "score") -> Floats:
    """By world and action, what the seat to move gets if all cards are open and play is perfect.

    Illegal actions are NaN.
    """
    if not isinstance(worlds, Worlds):
        raise OptionError("solve takes worlds: env.worlds(), or view.sample(rng, count)")
    require_solver(worlds.game, "solve")
    return OpenCards(worlds.game).solve(clone(worlds.states), objective_kind(objective)).worths
