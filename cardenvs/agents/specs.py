"""From a spec to an agent."""

from collections.abc import Callable
from typing import TypeAlias

from cardenvs.agents.agent import Agent, Policy, PolicyAgent
from cardenvs.agents.baselines import HeuristicAgent, RandomAgent
from cardenvs.agents.montecarlo import MonteCarloAgent
from cardenvs.core.checks import one_of, shown
from cardenvs.core.errors import OptionError
from cardenvs.core.specs import build, parse_spec
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

AgentSpec: TypeAlias = str | Agent | Policy

AGENTS: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "montecarlo": MonteCarloAgent,
}


def make_agent(spec: AgentSpec, game: str | Game, seed: int | None = None) -> Agent:
    """An agent from a spec such as `montecarlo:worlds=100`, an `Agent`, or a batched function."""
    if isinstance(spec, Agent):
        return spec
    if isinstance(spec, str):
        name, options = parse_spec(spec)
        return build(name, AGENTS[one_of("agent", name, AGENTS)], options, make_game(game), seed)
    if callable(spec) and not isinstance(spec, type):
        return PolicyAgent(spec)
    raise OptionError(f"An agent is a spec, an Agent instance or a function, not {shown(spec)}")
