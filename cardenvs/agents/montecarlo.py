"""Flat Monte Carlo search."""

import time
from typing import Any

import numpy as np

from cardenvs.agents.agent import check_view
from cardenvs.agents.baselines import CompiledAgent
from cardenvs.core.checks import real_number, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.rewards import objective_kind
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

DEFAULT_WORLDS = 100
MAX_WORLDS = 10**9
# Compiled code hears no Ctrl-C, so it returns to Python after about a tenth of a second.
WORLDS_PER_SLICE = 20_000


class MonteCarloAgent(CompiledAgent):
    """Samples worlds, tries each legal action in each with a random playout, and takes the best.

    The budget is `worlds` or `ms` a move. The `objective` is the deal's `score` or `margin`.
    """

    def __init__(
        self,
        game: Game,
        seed: int | None,
        worlds: int | None = None,
        ms: float | None = None,
        objective: str = "score",
    ) -> None:
        super().__init__(game, seed)
        if worlds is not None and ms is not None:
            raise OptionError("Give montecarlo a budget of worlds or of ms, not both")
        worlds = DEFAULT_WORLDS if worlds is None else worlds
        self._worlds = whole_number("worlds", worlds, 1, MAX_WORLDS)
        self._seconds = None if ms is None else real_number("ms", ms, 0) / 1000
        self._objective = objective_kind(objective)
        self._skipped = game.skipped({}, default=False)

    def choose_batch(self, views: View) -> Ints:
        means = self._search(views, even_if_forced=False)
        best: Ints = np.where(views.action_mask, means, -np.inf).argmax(axis=1)
        return best

    def values(self, view: View) -> Any:
        """The mean result of each legal action, and NaN for the others."""
        check_view(view)
        means = view.shaped(self._search(view, even_if_forced=True))
        return np.where(view.action_mask, means, np.nan)

    def _search(self, views: View, even_if_forced: bool) -> Floats:
        records = self._records(views)
        totals = np.zeros((len(views), len(self.game.action_names)))
        work = np.empty(self.game.code.SAMPLER_SIZE), np.empty(2, records.dtype), totals
        settings = self._objective, self._skipped, even_if_forced, *self._next_stream()

        def run(rows: tuple[int, int], first: int, last: int) -> None:
            self._kernels.add_playouts(records, rows, (first, last), *settings, *work)

        run((0, 0), 0, 0)  # Loading the kernel is not thinking time.
        if self._seconds is None:
            rows_per_slice = max(1, WORLDS_PER_SLICE // self._worlds)
            for row in range(0, len(views), rows_per_slice):
                rows = row, min(row + rows_per_slice, len(views))
                for first in range(0, self._worlds, WORLDS_PER_SLICE):
                    run(rows, first, min(first + WORLDS_PER_SLICE, self._worlds))
            return totals / self._worlds

        choices = views.action_mask.reshape(totals.shape).sum(axis=1)
        for row in np.flatnonzero(even_if_forced | (choices > 1)).tolist():
            start, done, batch = time.perf_counter(), 0, 1
            while batch > 0:
                run((row, row + 1), done, done + batch)
                done += batch
                spent = time.perf_counter() - start
                # Half of what seems to fit, so that a slow slice cannot overrun by much.
                fitting = int(done * (self._seconds - spent) / spent / 2)
                batch = min(fitting, WORLDS_PER_SLICE)
            totals[row] /= done
        return totals
