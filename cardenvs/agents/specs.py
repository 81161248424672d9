"""From a spec to an agent."""

import os
import pkgutil
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from cardenvs.agents.agent import Agent, Policy, PolicyAgent
from cardenvs.agents.baselines import HeuristicAgent, RandomAgent
from cardenvs.agents.external import ExternalAgent, split_command
from cardenvs.agents.loading import load_bot
from cardenvs.agents.models import Model, ModelAgent
from cardenvs.agents.montecarlo import MonteCarloAgent
from cardenvs.core.checks import one_of, shown
from cardenvs.core.errors import OptionError
from cardenvs.core.extras import require_extra
from cardenvs.core.specs import MAX_SPEC_LENGTH, build, parse_spec
from cardenvs.core.streams import seed_for
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

AgentSpec: TypeAlias = str | os.PathLike[str] | Agent | Policy

_MODEL_FILE = re.compile(r"(?P<path>.*\.(safetensors|zip))(?P<options>:.*)?", re.IGNORECASE)
_PYTHON_BOT = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[^\W\d]\w*)(?P<options>:.*)?")
PROGRAM = "exec:"
# Named, not imported: it needs torch, which playing any other agent does not.
_READ_SB3_ZIP = "cardenvs.training.convert:read_sb3_zip"

AGENTS: dict[str, Callable[..., Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "montecarlo": MonteCarloAgent,
}


def make_agent(spec: AgentSpec, game: str | Game, seed: int | None = None) -> Agent:
    """An agent from a spec such as `random`, a model's path, an `Agent` or a batched function."""
    if isinstance(spec, Agent):
        return spec
    if isinstance(spec, os.PathLike):
        spec = os.fspath(spec)
    if isinstance(spec, str) and spec.startswith(PROGRAM):
        return ExternalAgent(split_command(spec.removeprefix(PROGRAM)), make_game(game), seed)
    if isinstance(spec, str) and (bot := _python_bot(spec)):
        options = parse_spec(bot["options"] or "")[1]
        return load_bot(
            bot["source"], bot["name"], options, make_game(game), seed_for(seed, "agent")
        )
    if isinstance(spec, str) and (file := _MODEL_FILE.fullmatch(spec[: MAX_SPEC_LENGTH + 1])):
        game, (_, options) = make_game(game), parse_spec(file["options"] or "")
        model = _load(Path(file["path"]).expanduser(), game)
        return build("model", ModelAgent, options, model, game, seed)
    if isinstance(spec, str):
        if spec.endswith(".py"):
            raise OptionError(f"Name the class or function too, as in {spec}:MyBot")
        if Path(spec).name != spec and ":" not in spec:
            raise OptionError(f"A model's path ends in .safetensors or .zip, unlike {shown(spec)}")
        name, options = parse_spec(spec)
        return build(name, AGENTS[one_of("agent", name, AGENTS)], options, make_game(game), seed)
    if callable(spec) and not isinstance(spec, type):
        return PolicyAgent(spec)
    raise OptionError(f"An agent is a spec, an Agent instance or a function, not {shown(spec)}")


def spec_name(spec: object) -> str:
    """How an agent or a hook is named in tables and settings."""
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return getattr(spec, "__name__", type(spec).__name__)


def _python_bot(spec: str) -> re.Match[str] | None:
    bot = _PYTHON_BOT.fullmatch(spec[: MAX_SPEC_LENGTH + 1])
    return bot if bot and bot["source"] not in AGENTS else None


def _load(path: Path, game: Game) -> Model:
    if path.suffix.lower() != ".zip":
        return Model.load(path)
    require_extra("train", "Reading a Stable-Baselines3 model")
    model: Model = pkgutil.resolve_name(_READ_SB3_ZIP)(path, game)
    return model
