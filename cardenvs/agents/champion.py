"""The agent for `contest`."""

from functools import cached_property
from typing import Any

import numpy as np

from cardenvs.agents import contest, lookahead
from cardenvs.agents.baselines import Stream
from cardenvs.agents.search import Budget, Search
from cardenvs.agents.shipped import shipped_model
from cardenvs.core.checks import true_or_false
from cardenvs.core.errors import ModelError
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.solutions import ENDING_TABLE_BITS
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game
from cardenvs.games.solving import workspace

WORLDS_PER_SLICE = 100


class ChampionAgent(Search):
    """Searches with the shipped net, or with a `model` that was trained by lookahead."""

    DEFAULT_COUNT = 200

    def __init__(
        self,
        game: Game,
        seed: int | None,
        worlds: int | None = None,
        ms: float | None = None,
        model: str | None = None,
        other_rules: bool = False,
    ) -> None:
        self._other_rules = true_or_false("other_rules", other_rules)
        self.model = shipped_model(game, model)
        self.model.check(game, self._other_rules)
        if not (self.model.is_suit_network and "objective" in self.model.architecture):
            raise ModelError("champion needs a model from cardenvs train --method lookahead")
        super().__init__(game, seed, worlds, ms, self.model.architecture["objective"])

    @cached_property
    def _scratch(self) -> tuple[Any, ...]:
        game = self.game
        return (
            self.model.packed(),
            workspace(game.solver, game.code.STATE, ENDING_TABLE_BITS),
            np.empty(game.code.SAMPLER_SIZE),
            np.empty(2, game.code.STATE),
            np.empty(len(game.deck), np.int8),
        )

    def _search(self, views: View, every_value: bool) -> tuple[Ints, Floats]:
        if views.game is not self.game:
            self.model.check(views.game, self._other_rules)
            self.game = views.game
        if self._other_rules:  # The network's values would not agree with any other scoring.
            views = views.as_if(**self.model.game.belief_options)
        return super()._search(self.model.as_trained(views), every_value)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        compete = kernels_for(self.game, contest, lookahead).compete
        standings = np.zeros(1, contest.STANDINGS)
        standings["spread"] = self.game.spread
        settings = not every_value, self._objective, *stream, *self._scratch
        for worlds in budget.slices(WORLDS_PER_SLICE):
            if compete(view.records_to_move(), worlds, *settings, standings, values):
                break
        return int(standings["leader"][0])
