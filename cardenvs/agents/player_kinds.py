"""The table of built-in agents, and a function that makes a `Player` for each kind of bot."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from cardenvs.agents.agent import Agent
from cardenvs.agents.baselines import HeuristicAgent, RandomAgent
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.hosted.external import ExternalAgent
from cardenvs.agents.networks.models import Model, ModelAgent, shipped_model
from cardenvs.agents.player import Origin, Player
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.agents.search.ismcts import IsmctsAgent
from cardenvs.agents.search.montecarlo import MonteCarloAgent
from cardenvs.agents.search.pimc import PimcAgent
from cardenvs.agents.wrappers import Misinformed, ScopedAgent, function_agent, unwrapped
from cardenvs.core.checks import one_of
from cardenvs.core.errors import OptionError
from cardenvs.core.specs import build, parameters_of, with_options
from cardenvs.core.streams import seed_for
from cardenvs.core.user_code.copies import Frozen
from cardenvs.core.user_code.named_code import NamedCode
from cardenvs.core.versions import source_of
from cardenvs.games import make_game
from cardenvs.games.protocol import Game


class BuiltIn(NamedTuple):
    make: Callable[..., Agent]
    """The agent's constructor, which takes the game, a seed and the spec's options."""
    has_net: bool = False
    """Whether `make` also takes a `model`."""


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


def built_in_player(name: str, game: Game, kind: str, given: Mapping[str, Any]) -> Player:
    built_in, options = BUILT_IN[one_of("agent", kind, BUILT_IN)], dict(given)
    beliefs = {key: options.pop(key) for key in game.beliefs if key in options}
    believed, model = make_game(game, **beliefs), None
    if built_in.has_net:
        model = options.pop("model", None) or shipped_model(believed, twin=bool(beliefs))
    all_options = options | ({"model": model} if model else {})
    is_instant = kind in ("random", "heuristic")
    return Player(
        name,
        game,
        partial(_built_in_agent, kind, all_options, believed, bool(beliefs)),
        (kind, options, beliefs, model and _weights(model)),
        kind=kind,
        options=options,
        model=model,
        is_instant=is_instant,
        is_quick=is_instant or (kind == "net" and not beliefs),
    )


def _built_in_agent(
    kind: str, options: Mapping[str, Any], game: Game, is_misinformed: bool, seed: int | None
) -> Agent:
    agent = build(kind, BUILT_IN[kind].make, options, game, seed)
    return Misinformed(agent, game.belief_options) if is_misinformed else agent


def model_player(name: str, game: Game, model: Model, options: Mapping[str, Any]) -> Player:
    agent = partial(build, "model", ModelAgent, options, model, game)
    settings = dict(options), _weights(model)
    return Player(name, game, agent, settings, options=options, model=model, is_quick=True)


def _weights(model: Model) -> object:
    return model.game.options, dict(model.architecture), sorted(model.weights.items())


def python_player(name: str, game: Game, code: NamedCode) -> Player:
    """Make a player from the function or `Agent` subclass that a spec names.

    A subclass is given `game` and `seed` if its constructor takes them.
    """
    agent, words = partial(_python_agent, code, game), [*code.options.values()]
    settings = code.name, code.options
    return Player(name, game, agent, settings, Origin.SPEC, sources=code.sources, words=words)


def _python_agent(code: NamedCode, game: Game, seed: int | None) -> Agent:
    with code.loading() as (bot, scope):
        if not isinstance(bot, type):
            agent = function_agent(with_options(code.name, bot, code.options), game)
        elif issubclass(bot, Agent):
            offered = {"game": game, "seed": seed_for(seed, "agent")}
            taken = offered.keys() & parameters_of(bot)
            agent = build(code.name, bot, {key: offered[key] for key in taken} | code.options)
        else:
            raise OptionError(f"{code.name} in {code.source} must be a subclass of cardenvs.Agent")
    return ScopedAgent(agent, scope)


def program_player(name: str, game: Game, command: list[str]) -> Player:
    words = [part for word in command for part in dict.fromkeys([word, word.partition("=")[2]])]
    return Player(
        name, game, partial(ExternalAgent, command, game), (), Origin.PROGRAM, words=words
    )


def object_player(name: str, game: Game, bot: Agent | Callable[..., Any]) -> Player:
    """Make a player from a copy of a live agent or function, as it is now."""
    scope, bot = (bot.scope, bot.agent) if isinstance(bot, ScopedAgent) else (None, bot)
    if isinstance(bot, ExternalAgent):
        return program_player(name, game, [*bot.command])
    agent = bot if isinstance(bot, Agent) else function_agent(bot, game)
    try:
        frozen = Frozen(agent, scope)
    except Exception as error:
        raise OptionError(
            f"Each seat gets a copy of its agent, and {name} cannot be copied ({error}): give it "
            "as file.py:Name instead"
        ) from error
    inner = unwrapped(agent)
    is_ours = isinstance(inner, CompiledAgent) and type(inner).__module__.startswith("cardenvs.")
    model = getattr(inner, "model", None) if is_ours else None
    is_instant = type(bot) in (RandomAgent, HeuristicAgent)
    return Player(
        name,
        game,
        partial(_thawed_agent, frozen, is_ours),
        (source_of(bot), model and _weights(model)),
        Origin.OUR_OBJECT if is_ours else Origin.OBJECT,
        sources=frozen.sources,
        is_instant=is_instant,
        is_quick=is_instant or isinstance(bot, ModelAgent),
    )


def _thawed_agent(frozen: Frozen, is_ours: bool, seed: int | None) -> Agent:
    agent, scope = frozen.thaw()
    thawed: Agent = agent if is_ours else ScopedAgent(agent, scope)
    return thawed
