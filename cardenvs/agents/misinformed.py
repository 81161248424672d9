"""Bots that are wrong about the scoring on purpose: the controls of an experiment."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from cardenvs.agents.agent import Agent, check_view
from cardenvs.core.types import Ints
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class Misinformed(Agent):
    """Shows an agent every view as if the game had these options."""

    def __init__(self, agent: Agent, beliefs: Mapping[str, Any]) -> None:
        self.agent, self._beliefs = agent, beliefs

    def __getattr__(self, name: str) -> Any:
        """It has `values` or `probabilities` if the agent has."""
        if name not in ("values", "plain_values", "probabilities"):
            raise AttributeError(name)
        return functools.partial(self._ask, getattr(self.agent, name))

    def choose_batch(self, views: View) -> Ints:
        return self.agent.choose_batch(views.as_if(**self._beliefs))

    def reseed(self, seed: int | None) -> None:
        self.agent.reseed(seed)

    def start(self, game: Game, seat: int) -> None:
        self.agent.start(game, seat)

    def load_kernels(self, view: View) -> None:
        self.agent.load_kernels(view.as_if(**self._beliefs))

    def _ask(self, method: Callable[[View], Any], view: View) -> Any:
        check_view(view)
        return method(view.as_if(**self._beliefs))


def unwrapped(agent: Agent) -> Agent:
    """The agent that makes the moves."""
    return agent.agent if isinstance(agent, Misinformed) else agent
