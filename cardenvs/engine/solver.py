"""This module finds the value of each action with all cards open, in games that have a solver."""

import time

import numpy as np

from cardenvs.core.arrays import clone
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Floats, States
from cardenvs.engine.kernel_types import objective_kind
from cardenvs.engine.kernels import solver_loop
from cardenvs.engine.kernels.solver_loop import Solution, SolverProgress
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import Worlds
from cardenvs.games import solving
from cardenvs.games.protocol import Game

ENDING_HASH_BITS, WHOLE_DEAL_HASH_BITS = 10, 18
# Nodes searched between checks of the clock and of Ctrl-C: about 0.1 ms and 10 ms of work.
_NODES_WITH_DEADLINE, _NODES_WITHOUT_DEADLINE = 2_000, 200_000


class OpenCardSolver:
    """This runs a game's open-card solver, and keeps its workspace."""

    def __init__(self, game: Game, hash_bits: int = WHOLE_DEAL_HASH_BITS) -> None:
        self._game = game
        self._work = solving.workspace(game.solver, game.code.STATE, hash_bits)

    def solve(self, states: States, objective: int, deadline: float = np.inf) -> Solution:
        """Solve the states in order, and return those done by `deadline`, a `perf_counter` time."""
        out = Solution(*np.full((2, len(states), len(self._game.action_names)), np.nan))
        nodes = _NODES_WITHOUT_DEADLINE if deadline == np.inf else _NODES_WITH_DEADLINE
        solve_actions = kernels_for(self._game)[solver_loop.solve_actions]
        progress = SolverProgress(0, 0)
        while True:
            stopped = solve_actions(states, objective, progress, nodes, self._work, out)
            progress = SolverProgress(*stopped)
            if progress.row == len(states) or time.perf_counter() > deadline:
                return Solution(out.worths[: progress.row], out.margins[: progress.row])


def ending_workspace(game: Game) -> solving.Workspace:
    """Return a small workspace, for kernels that solve only once nothing is hidden."""
    return solving.workspace(game.solver, game.code.STATE, ENDING_HASH_BITS)


def require_solver(game: Game, what: str) -> None:
    if game.solver is solving:
        raise OptionError(f"{what} needs a game with an exact solver, such as 66, not {game.title}")


def solve(worlds: Worlds, objective: str = "score") -> Floats:
    """Return each action's value to the mover in 66, with all cards open and perfect play.

    Args:
        worlds: From `env.worlds()` or `view.sample(rng, count)`.
        objective: `score`, `margin` or `match`.

    Returns:
        (worlds, actions), with NaN for illegal actions.

    Raises:
        OptionError: If the game is 3-6-9, which has no such solver.
    """
    if not isinstance(worlds, Worlds):
        raise OptionError("solve takes worlds: env.worlds(), or view.sample(rng, count)")
    require_solver(worlds.game, "solve")
    return OpenCardSolver(worlds.game).solve(clone(worlds.states), objective_kind(objective)).worths
