"""The agents that have names. To add one, add a row."""

from collections.abc import Callable
from typing import NamedTuple

from cardenvs.agents.agent import Agent
from cardenvs.agents.baselines import HeuristicAgent, RandomAgent
from cardenvs.agents.networks.models import Model, ModelAgent
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.agents.search.ismcts import IsmctsAgent
from cardenvs.agents.search.montecarlo import MonteCarloAgent
from cardenvs.agents.search.pimc import PimcAgent
from cardenvs.games.protocol import Game


class BuiltIn(NamedTuple):
    make: Callable[..., Agent]
    """Takes the game, a seed and the spec's options."""
    has_net: bool = False
    """Then it is also given a `model`."""


def _net(
    game: Game,
    seed: int | None,
    model: Model,
    temperature: float = 0,
    other_rules: bool = False,
    threads: int = 1,
) -> ModelAgent:
    return ModelAgent(model, game, seed, temperature, other_rules, threads)


BUILT_IN = {
    "random": BuiltIn(RandomAgent),
    "heuristic": BuiltIn(HeuristicAgent),
    "montecarlo": BuiltIn(MonteCarloAgent),
    "ismcts": BuiltIn(IsmctsAgent),
    "pimc": BuiltIn(PimcAgent),
    "net": BuiltIn(_net, has_net=True),
    "champion": BuiltIn(ChampionAgent, has_net=True),
}
