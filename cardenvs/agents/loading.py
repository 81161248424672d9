"""Users' Python bots, from a file or a module."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from cardenvs.agents.agent import Agent, PolicyAgent
from cardenvs.core.checks import one_of
from cardenvs.core.errors import BotError, CardEnvsError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.specs import build
from cardenvs.games.protocol import Game


def load_bot(source: str, name: str, options: Mapping[str, Any], game: Game, seed: int) -> Agent:
    """An `Agent` subclass, given `game` and `seed` if it takes them, or a batched function."""
    try:
        module = _fresh_module(source)
        usable = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        bot = getattr(module, one_of(f"bot in {source}", name, usable))
        if not isinstance(bot, type):
            return PolicyAgent(functools.partial(bot, **options))
        if not issubclass(bot, Agent):
            raise OptionError(f"{name} in {source} must be a subclass of cardenvs.Agent")
        takes = inspect.signature(bot).parameters
        offered = {
            key: value for key, value in {"game": game, "seed": seed}.items() if key in takes
        }
        agent: Agent = build(name, bot, offered | dict(options))
        return agent
    except CardEnvsError:
        raise
    except (Exception, SystemExit) as error:
        raise BotError(
            f"{source}:{name} could not be loaded: {type(error).__name__}: {error}"
        ) from error


def _fresh_module(source: str) -> ModuleType:
    """Run it anew for every agent, so that two agents share no globals and no class attributes."""
    is_file = source.endswith(".py")
    path = users_path(source).resolve()
    if is_file and not path.is_file():
        raise OptionError(f"There is no file {source}")
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # So that it can import its neighbours, as a script can.
    if is_file:
        spec = importlib.util.spec_from_file_location(f"cardenvs_bot_{path.stem}", path)
    else:
        spec = importlib.util.find_spec(source)
    if not (spec and spec.loader):
        raise OptionError(f"There is no module {source}")
    module, earlier = importlib.util.module_from_spec(spec), sys.modules.get(spec.name)
    sys.modules[spec.name] = module  # Dataclasses look themselves up there.
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
        if earlier:
            sys.modules[spec.name] = earlier
    return module
