"""The agent for `tree`."""

from functools import cached_property

import numpy as np

from cardenvs.agents import tree
from cardenvs.agents.baselines import Stream
from cardenvs.agents.search import Budget, Search
from cardenvs.core.checks import one_of, real_number
from cardenvs.core.types import Floats, Records
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

MAX_NODES = 1 << 21  # 80 MB, touched only as it fills. A full tree goes on refining its values.
SIMULATIONS_PER_SLICE = 10_000
PLAYOUTS = ("heuristic", "random")


class IsmctsAgent(Search):
    """Plays the most visited action. `exploration` is in units of a deal's usual spread."""

    UNIT = "simulations"
    DEFAULT_COUNT = 1000

    def __init__(
        self,
        game: Game,
        seed: int | None,
        simulations: int | None = None,
        ms: float | None = None,
        objective: str = "score",
        playouts: str = "heuristic",
        exploration: float = 0.7,
    ) -> None:
        super().__init__(game, seed, simulations, ms, objective)
        self._style = (
            real_number("exploration", exploration, 0, 1e6) * game.spread,
            one_of("playouts", playouts, PLAYOUTS) == "heuristic",
            game.skipped({}, default=False),
        )

    @cached_property
    def _scratch(self) -> tuple[Records, Floats, Records]:
        code, budget = self.game.code, self._budget
        nodes = (
            MAX_NODES if budget.seconds else min(budget.count + code.ACTION_COUNT + 1, MAX_NODES)
        )
        return np.empty(nodes, tree.NODE), np.empty(code.SAMPLER_SIZE), np.empty(2, code.STATE)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        kernels, records = kernels_for(self.game, tree), view.records_to_move()
        settings = self._objective, *self._style, *stream, *self._scratch
        size, choices = 0, int(view.action_mask.sum())
        for first, last in budget.slices(SIMULATIONS_PER_SLICE):
            size = kernels.simulate(records, (first, last), size, *settings)
        if last < choices:  # Every action is tried once, whatever the budget.
            kernels.simulate(records, (last, choices), size, *settings)
        visits = np.zeros(len(values), np.int64)
        kernels.read_root(self._scratch[0], values, visits)
        return int(np.where(visits == visits.max(), values, -np.inf).argmax())
