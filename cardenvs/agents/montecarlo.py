"""Flat Monte Carlo search."""

from functools import cached_property

import numpy as np

from cardenvs.agents.baselines import Stream
from cardenvs.agents.search import Budget, Search, best_legal
from cardenvs.core.types import Floats, Ints, Records
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

WORLDS_PER_SLICE = 20_000


class MonteCarloAgent(Search):
    """Samples worlds, tries each legal action in each with a random playout, and takes the best."""

    DEFAULT_COUNT = 100

    def __init__(
        self,
        game: Game,
        seed: int | None,
        worlds: int | None = None,
        ms: float | None = None,
        objective: str = "score",
    ) -> None:
        super().__init__(game, seed, worlds, ms, objective)
        self._skipped = game.skipped({}, default=False)

    @cached_property
    def _scratch(self) -> tuple[Floats, Records]:
        return np.empty(self.game.code.SAMPLER_SIZE), np.empty(2, self.game.code.STATE)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        means = values[np.newaxis]
        self._average(view, np.zeros(1, np.int64), budget, stream, means)
        return int(best_legal(view, means)[0])

    def _estimate_rows(
        self, views: View, rows: Ints, every_value: bool, stream: Stream, values: Floats
    ) -> Ints:
        if self._budget.seconds is not None:
            return super()._estimate_rows(views, rows, every_value, stream, values)
        at_once = max(1, WORLDS_PER_SLICE // self._budget.count)
        for first in range(0, len(rows), at_once):
            self._average(views, rows[first : first + at_once], self._budget, stream, values)
        return best_legal(views, values)[rows]

    def _average(
        self, views: View, rows: Ints, budget: Budget, stream: Stream, means: Floats
    ) -> None:
        settings = self._objective, self._skipped, *stream, *self._scratch
        means[rows] = 0
        for worlds in budget.slices(WORLDS_PER_SLICE):
            self._kernels.add_playouts(views.records_to_move(), rows, worlds, *settings, means)
        means[rows] /= worlds[1]
