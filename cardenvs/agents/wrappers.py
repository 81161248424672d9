"""Agents that wrap a function, run another agent in its scope, or show it other rules."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from cardenvs.agents.agent import Agent, check_view
from cardenvs.agents.networks.sb3_models import Sb3Agent, is_sb3_predict
from cardenvs.core.specs import parameters_of
from cardenvs.core.types import Ints
from cardenvs.core.user_code.scopes import Scope, ScopedCall
from cardenvs.engine.inputs import as_actions
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class ViewFunction(Agent):
    """An agent that calls a function from one view to an action."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def choose(self, view: View) -> Any:
        return self.function(view)


class BatchFunction(Agent):
    """An agent that calls a function from a batch of observations and masks to actions."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def choose_batch(self, views: View) -> Ints:
        actions = self.function(views.observation, views.action_mask)
        return as_actions(views.game, actions, len(views))


def function_agent(function: Callable[..., Any], game: Game) -> Agent:
    if is_sb3_predict(function):
        return Sb3Agent(function.__self__, game)  # type: ignore[attr-defined]
    return ViewFunction(function) if _takes_a_view(function) else BatchFunction(function)


def _takes_a_view(function: Callable[..., Any]) -> bool:
    """Return whether the function takes a view, rather than observations and masks.

    It does if it has one positional parameter, or if the first is named `view` and the rest have
    defaults.
    """
    try:
        parameters = parameters_of(function).values()
    except ValueError:
        return False
    by_place = [each for each in parameters if each.kind < each.KEYWORD_ONLY]
    if len(by_place) < 2:
        return bool(by_place) and by_place[0].kind is not by_place[0].VAR_POSITIONAL
    first, second = by_place[:2]
    return second.default is not second.empty and first.name == "view"


def _in_scope(name: str) -> Callable[..., Any]:
    def method(self: ScopedAgent, *arguments: Any) -> Any:
        with self.scope:
            return getattr(self.agent, name)(*arguments)

    return method


class ScopedAgent(Agent):
    """A proxy that runs an agent's methods inside its scope, and forwards its attributes."""

    agent: Agent
    scope: Scope

    def __init__(self, agent: Agent, scope: Scope) -> None:
        vars(self).update(agent=agent, scope=scope)

    act, choose, choose_batch = map(_in_scope, ("act", "choose", "choose_batch"))
    reseed, start, observe, close = map(_in_scope, ("reseed", "start", "observe", "close"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "agent" not in vars(self):
            raise AttributeError(name)
        found = getattr(self.agent, name)
        is_method = getattr(found, "__self__", None) is self.agent
        return ScopedCall(found, self.scope) if is_method else found

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.agent, name, value)


class Misinformed(Agent):
    """A wrapper that shows an agent every view as if the game had other scoring options."""

    def __init__(self, agent: Agent, beliefs: Mapping[str, Any]) -> None:
        self.agent, self._beliefs = agent, beliefs

    def __getattr__(self, name: str) -> Any:
        """Offer `values`, `plain_values` and `probabilities` only if the agent has them."""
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
    """Return the agent inside a `Misinformed` wrapper, or else the agent itself."""
    return agent.agent if isinstance(agent, Misinformed) else agent
