"""Parsing agent specs into players."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from cardenvs.agents.agent import Agent
from cardenvs.agents.hosted.external import split_command
from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.sb3_models import read_sb3_zip
from cardenvs.agents.player import Player
from cardenvs.agents.player_kinds import (
    BUILT_IN,
    built_in_player,
    model_player,
    object_player,
    program_player,
    python_player,
)
from cardenvs.agents.wrappers import ScopedAgent, function_agent
from cardenvs.core.checks import shown, whole_number
from cardenvs.core.errors import BotError, ModelError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.specs import MAX_SPEC_LENGTH, parse_spec, write_spec
from cardenvs.core.user_code.named_code import PYTHON_SPEC, NamedCode
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

type AgentSpec = str | os.PathLike[str] | Agent | Callable[..., Any] | Model | Player

_PROGRAM = "exec:"
_MODEL_FILE = re.compile(r"(?P<path>.*\.(safetensors|zip))(?P<options>:.*)?", re.IGNORECASE)


def make_agent(spec: AgentSpec, game: str | Game, seed: int | None = None) -> Agent:
    """Make an agent that is ready to `act` on views.

    Args:
        spec: Text such as `montecarlo:worlds=100`, `bot.py:choose` or a model's path; or an
            `Agent`, a function of a view, or a function of observations and masks.
        game: The game that it will play, with its options.
        seed: Fixes its random choices.

    Raises:
        OptionError: If the spec or one of its options is unknown.
        ModelError: If a model is damaged, or is for another game or other rules.
        BotError: If a bot's code cannot be loaded.
    """
    if isinstance(spec, Agent):
        return spec
    if _is_function(spec):
        return function_agent(spec, make_game(game))
    return parse_player(spec, make_game(game)).agent(seed)


def _is_function(spec: object) -> TypeGuard[Callable[..., Any]]:
    return callable(spec) and not isinstance(spec, type)


def parse_player(spec: AgentSpec, game: Game) -> Player:
    """Make a player from a spec, reading its code and weights or copying its object now."""
    if isinstance(spec, Player):
        return spec
    if isinstance(spec, Model):
        return model_player(spec_name(spec), game, spec, {})
    if isinstance(spec, Agent) or _is_function(spec):
        return object_player(spec_name(spec), game, spec)
    if not isinstance(spec, str | os.PathLike):
        raise OptionError(f"An agent is a spec, an Agent instance or a function, not {shown(spec)}")
    spec = os.fspath(spec)
    if not (built_in_kind(spec) or len(spec) > MAX_SPEC_LENGTH):
        if spec.startswith(_PROGRAM):
            return program_player(spec, game, split_command(spec.removeprefix(_PROGRAM)))
        if code := PYTHON_SPEC.fullmatch(spec):
            return python_player(spec, game, NamedCode(code, "bot", BotError))
        if file := _MODEL_FILE.fullmatch(spec):
            options = parse_spec(file["options"] or "")[1]
            return model_player(spec, game, read_model(file["path"], game), options)
        if spec.lower().endswith(".py"):
            raise OptionError(f"Name the class or function too, as in {spec}:MyBot")
        if Path(spec).name != spec and ":" not in spec:
            raise OptionError(f"A model's path ends in .safetensors or .zip, unlike {shown(spec)}")
    kind, options = parse_spec(spec)
    if options.get("model") is not None:
        options["model"] = read_model(str(options["model"]), game)
    return built_in_player(spec, game, kind, options)


def built_in_kind(spec: str) -> str | None:
    """Return the built-in agent that a spec names, or None.

    No file is read and no code is run, so this is safe for untrusted text such as a record's.
    """
    kind = spec.partition(":")[0].strip()
    return kind if kind in BUILT_IN else None


def plays_the_shipped_net(spec: str) -> bool:
    """Return whether the spec uses the shipped net, which may change between releases."""
    kind = built_in_kind(spec)
    return kind is not None and BUILT_IN[kind].has_net and "model" not in parse_spec(spec)[1]


def read_model(typed: str | Path, game: Game) -> Model:
    path = users_path(typed)
    return read_sb3_zip(path, game) if path.suffix.lower() == ".zip" else Model.load(path)


def strongest(game: Game, worlds: int | None = None) -> str:
    """Return the spec of the strongest bot that can play under the game's options."""
    try:
        make_agent("champion", game)
    except ModelError:
        return "ismcts:objective=match" + (f",simulations={10 * worlds}" if worlds else "")
    return "champion" + (f":worlds={worlds}" if worlds else "")


def spec_name(spec: object) -> str:
    """Return the name of an agent or a hook, as results and settings show it."""
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    if isinstance(spec, Player):
        return spec.name
    if isinstance(spec, ScopedAgent):
        return spec_name(spec.agent)
    if isinstance(spec, functools.partial):
        plain = {k: v for k, v in spec.keywords.items() if isinstance(v, str | int | float)}
        return write_spec(spec_name(spec.func), plain) if plain else spec_name(spec.func)
    return getattr(spec, "__name__", type(spec).__name__)


def named_players(
    agents: Sequence[AgentSpec] | Mapping[str, AgentSpec], game: Game, most: int
) -> dict[str, Player]:
    """Parse the agents into players with unique names."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise OptionError("agents must be a list or a dict of agents")
    whole_number("The number of agents", len(agents), 1, most)
    if isinstance(agents, Mapping):
        return {str(name): parse_player(spec, game) for name, spec in agents.items()}
    players = [parse_player(spec, game) for spec in agents]
    return dict(zip(numbered([player.name for player in players]), players, strict=True))


def numbered(names: Sequence[str]) -> list[str]:
    """Make the names unique. A repeated one gets "#2" and so on."""
    unique = list[str]()
    for name in names:
        others = (f"{name} #{number}" for number in itertools.count(2))
        free = (other for other in others if other not in unique and other not in names)
        unique.append(next(free) if name in unique else name)
    return unique
