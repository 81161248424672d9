"""Perfect-information Monte Carlo search."""

import math
import time

import numpy as np

from cardenvs.agents.search.base import MAX_COUNT, Budget, Search, best_legal
from cardenvs.agents.search.montecarlo import MonteCarloAgent
from cardenvs.core.streams import Stream, key_for
from cardenvs.core.thread_safety import per_thread
from cardenvs.core.types import Floats
from cardenvs.engine.solver import OpenCardSolver, require_solver
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

WORLDS_PER_SLICE = 64
FALLBACK_WORLDS = 20


class PimcAgent(Search):
    """An agent that solves sampled worlds with open cards, and plays the best mean action."""

    DEFAULT_COUNT = 20
    MS_A_UNIT = 10

    def __init__(
        self,
        game: Game,
        seed: int | None,
        worlds: int | None = None,
        ms: float | None = None,
        objective: str = "score",
    ) -> None:
        require_solver(game, "pimc")
        self._fallback = MonteCarloAgent(game, seed, FALLBACK_WORLDS, objective=objective)
        super().__init__(game, seed, worlds, ms, objective)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._fallback.reseed(seed)

    @per_thread
    def _solver(self) -> OpenCardSolver:
        return OpenCardSolver(self.game)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        deadline, wanted = math.inf, budget.count
        if budget.seconds is not None:
            deadline, wanted = time.perf_counter() + budget.seconds, MAX_COUNT
            values[:] = self._fallback.values(view)[0]  # Time may run out before a world is solved.
        totals, solved = np.zeros(len(values)), 0
        while solved < wanted:
            key = key_for(*stream, solved)
            worlds = view.sampled_with(key, min(WORLDS_PER_SLICE, wanted - solved))
            worths = self._solver.solve(worlds, self._objective, deadline).worths
            totals, solved = totals + worths.sum(axis=0), solved + len(worths)
            if time.perf_counter() > deadline:
                break
        if solved:
            values[:] = totals / solved
        return int(best_legal(view, values)[0])
