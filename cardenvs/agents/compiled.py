"""The base of the built-in agents, whose moves kernels make."""

from typing import Any

import numpy as np

from cardenvs.agents.agent import Agent, check_view
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import Stream, key_for
from cardenvs.core.types import Floats, Ints, States
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class CompiledAgent(Agent):
    """It has a random stream of its own. Scratch memory is kept for each thread."""

    def __init__(self, game: Game, seed: int | None) -> None:
        self.game = game
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._stream = Stream(key_for(seed, "agent"), 0)

    def load_kernels(self, view: View) -> None:
        self.act(view)

    def _checked_states(self, views: View) -> States:
        """The states, once it is certain that the kernels can take them."""
        if views.game.code is not self.game.code:
            raise OptionError(f"This agent plays {self.game.title}, not {views.game.title}")
        return views.states_to_move()

    def _next_stream(self) -> Stream:
        key, turn = self._stream
        self._stream = tuple.__new__(Stream, (key, turn + 1))  # Its own takes twice as long.
        return self._stream


class ReflexAgent(CompiledAgent):
    """It needs no search, so it can say how likely each of its moves is."""

    def probabilities(self, view: View) -> Any:
        """The chance that `act` gives each action: (actions,), or (tables, actions) for a batch."""
        check_view(view)
        return view.shaped(self._probabilities(view.as_batch()))

    def _probabilities(self, views: View) -> Floats:
        raise NotImplementedError


def certainly(actions: Ints, game: Game) -> Floats:
    """The probabilities of an agent that always makes these moves."""
    return np.eye(len(game.action_names))[actions]
