"""The random and heuristic players."""

from typing import Any, TypeAlias

import numpy as np

from cardenvs.agents import kernels
from cardenvs.agents.agent import Agent
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints, Key, Records
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

Stream: TypeAlias = tuple[Key, int]
"""A key, and which of its draws names the stream."""


class CompiledAgent(Agent):
    """An agent whose moves a kernel makes, with a random stream of its own."""

    def __init__(self, game: Game, seed: int | None) -> None:
        self.game = game
        self.reseed(seed)

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own `_scratch`: the working space of the agents that need one."""
        return {
            name: value for name, value in vars(self).items() if not name.startswith("_scratch")
        }

    def reseed(self, seed: int | None) -> None:
        self._key = key_for(seed, "agent")
        self._turns = 0

    def load_kernels(self, view: View) -> None:
        """Do now, with a batch of one first lead, what would otherwise slow the first move."""
        self.act(view)

    @property
    def _kernels(self) -> Any:
        return kernels_for(self.game, kernels)

    def _records(self, views: View) -> Records:
        """The records, once it is certain that the kernels can take them."""
        if views.game.name != self.game.name:
            raise OptionError(f"This agent plays {self.game.title}, not {views.game.title}")
        return views.records_to_move()

    def _next_stream(self) -> Stream:
        self._turns += 1
        return self._key, self._turns


class RandomAgent(CompiledAgent):
    """Uniform over the legal actions. In 66, `close=False` never closes."""

    def __init__(self, game: Game, seed: int | None, /, **rash: bool) -> None:
        super().__init__(game, seed)
        self.skipped = game.skipped(rash, default=True)

    def choose_batch(self, views: View) -> Ints:
        records, actions = self._records(views), np.empty(len(views), np.int64)
        self._kernels.play_random(records, self.skipped, *self._next_stream(), actions)
        return actions


class HeuristicAgent(CompiledAgent):
    """The game's club player. It uses no randomness."""

    def choose_batch(self, views: View) -> Ints:
        actions = np.empty(len(views), np.int64)
        self._kernels.play_heuristic(self._records(views), actions)
        return actions
