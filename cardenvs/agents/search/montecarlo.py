"""Flat Monte Carlo search."""

import numpy as np

from cardenvs.agents.search import playouts
from cardenvs.agents.search.base import Budget, Search, best_legal
from cardenvs.core.streams import Stream
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

WORLDS_PER_SLICE = 20_000


class MonteCarloAgent(Search):
    """An agent that plays the action whose random playouts in sampled worlds do best."""

    DEFAULT_COUNT = 100
    MS_A_UNIT = 0.001

    def __init__(
        self,
        game: Game,
        seed: int | None,
        worlds: int | None = None,
        ms: float | None = None,
        objective: str = "score",
    ) -> None:
        super().__init__(game, seed, worlds, ms, objective)
        self._config = playouts.PlayoutConfig(self._objective, game.skipped({}, default=False))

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
        add_playouts = kernels_for(self.game)[playouts.add_playouts]
        means[rows] = 0
        for worlds in budget.slices(stream, WORLDS_PER_SLICE):
            add_playouts(views.states_to_move(), rows, worlds, self._config, self._scratch, means)
        means[rows] /= worlds.last
