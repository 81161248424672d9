"""Bots that are wrong about the scoring on purpose: the controls of an experiment."""

from collections.abc import Mapping
from typing import Any

from cardenvs.agents.agent import Agent, check_view
from cardenvs.core.types import Ints
from cardenvs.engine.views import View


class Believer(Agent):
    """Shows an agent every view as if the game had these options."""

    def __init__(self, agent: Agent, beliefs: Mapping[str, Any]) -> None:
        self.agent, self._beliefs = agent, beliefs
        if hasattr(agent, "values"):
            self.values = self._values

    def choose_batch(self, views: View) -> Ints:
        return self.agent.choose_batch(views.as_if(**self._beliefs))

    def reseed(self, seed: int | None) -> None:
        self.agent.reseed(seed)

    def _values(self, view: View) -> Any:
        check_view(view)
        return self.agent.values(view.as_if(**self._beliefs))  # type: ignore[attr-defined]
