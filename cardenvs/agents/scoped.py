"""A user's agent together with the modules that belong to it alone."""

from collections.abc import Callable
from typing import Any

from cardenvs.agents.agent import Agent
from cardenvs.core.user_code.scopes import Scope, ScopedCall


def _in_scope(name: str) -> Callable[..., Any]:
    def method(self: "ScopedAgent", *arguments: Any) -> Any:
        with self.scope:
            return getattr(self.agent, name)(*arguments)

    return method


class ScopedAgent(Agent):
    """Every call goes to the agent inside its scope, and every attribute is the agent's."""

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
