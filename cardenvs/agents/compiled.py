"""Base classes for the built-in agents, which choose their moves in compiled kernels."""

from typing import Any

import numpy as np

from cardenvs.agents.agent import Agent, check_view
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import Stream, key_for
from cardenvs.core.types import Floats, Ints, States
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class CompiledAgent(Agent):
    """A built-in agent, with its own random stream and per-thread scratch memory."""

    def __init__(self, game: Game, seed: int | None) -> None:
        self.game = game
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._stream = Stream(key_for(seed, "agent"), 0)

    def load_kernels(self, view: View) -> None:
        self.act(view)

    def _checked_states(self, views: View) -> States:
        """Return the views' states, after checking that they are of this game and to move."""
        if views.game.code is not self.game.code:
            raise OptionError(f"This agent plays {self.game.title}, not {views.game.title}")
        return views.states_to_move()

    def _next_stream(self) -> Stream:
        key, turn = self._stream
        self._stream = tuple.__new__(Stream, (key, turn + 1))  # Twice as fast as Stream().
        return self._stream


class ReflexAgent(CompiledAgent):
    """An agent that moves without searching, and so knows the probability of each move."""

    def probabilities(self, view: View) -> Any:
        """Return the probability that `act` picks each action.

        The shape is (actions,), or (tables, actions) for a batch.
        """
        check_view(view)
        return view.shaped(self._probabilities(view.as_batch()))

    def _probabilities(self, views: View) -> Floats:
        raise NotImplementedError


def one_hot_policy(actions: Ints, game: Game) -> Floats:
    """Return the one-hot probabilities of these actions: (tables, actions)."""
    return np.eye(len(game.action_names))[actions]
