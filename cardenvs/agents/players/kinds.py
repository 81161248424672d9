"""The kinds of player."""

import functools
import inspect
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from cardenvs.agents.agent import Agent
from cardenvs.agents.baselines import HeuristicAgent, RandomAgent
from cardenvs.agents.functions import function_agent
from cardenvs.agents.hosted.external import ExternalAgent
from cardenvs.agents.listeners import unwrapped
from cardenvs.agents.misinformed import Misinformed
from cardenvs.agents.networks.models import Model, ModelAgent
from cardenvs.agents.networks.shipped import shipped_model
from cardenvs.agents.occupants import Occupant
from cardenvs.agents.players.built_in import BUILT_IN
from cardenvs.agents.scoped import ScopedAgent
from cardenvs.agents.search.base import Search
from cardenvs.core.checks import one_of
from cardenvs.core.errors import OptionError
from cardenvs.core.specs import build
from cardenvs.core.streams import seed_for
from cardenvs.core.user_code.fingerprints import fingerprint
from cardenvs.core.user_code.named_code import NamedCode
from cardenvs.core.user_code.scopes import Scope
from cardenvs.core.user_code.snapshots import Snapshot
from cardenvs.core.user_code.sources import Sources
from cardenvs.core.user_code.watched_files import WatchedFiles
from cardenvs.games import make_game
from cardenvs.games.protocol import Game


class Player(ABC):
    """One version of a bot, for one game. Files that it came from may change; it does not."""

    runs_users_python = False
    is_instant = False
    """It takes no time to speak of, and so needs no time limit."""
    is_quick = False
    """It plays a large batch in about the time of a small one."""
    imports_torch = False
    ms_a_choice = 0.0
    """Roughly, from its settings; 0 where they do not tell."""
    model: Model | None = None
    watched: WatchedFiles | None = None

    def __init__(self, name: str, game: Game) -> None:
        self.name, self.game = name, game

    @abstractmethod
    def agent(self, seed: int | None) -> Agent: ...

    @abstractmethod
    def _version(self) -> object:
        """Its code, weights and options."""

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self._version())

    def frozen(self) -> "Player":
        """A player whose agents share nothing, with each other or with the caller."""
        return self


class BuiltInPlayer(Player):
    def __init__(self, name: str, game: Game, kind: str, options: Mapping[str, Any]) -> None:
        super().__init__(name, game)
        self.kind, self.options = one_of("agent", kind, BUILT_IN), dict(options)
        self.beliefs = {key: self.options.pop(key) for key in game.beliefs if key in options}
        self.believed_game = make_game(game, **self.beliefs)
        self.is_quick = self.is_instant = kind in ("random", "heuristic")
        self.is_quick |= kind == "net" and not self.beliefs
        if BUILT_IN[kind].has_net:
            self.model = self.options.pop("model", None) or shipped_model(
                self.believed_game, twin=bool(self.beliefs)
            )

    @property
    def ms_a_choice(self) -> float:  # type: ignore[override]
        agent = unwrapped(self.agent(0))
        return agent.ms_a_choice if isinstance(agent, Search) else 0

    def agent(self, seed: int | None, **changes: Any) -> Agent:
        options = self.options | ({"model": self.model} if self.model else {}) | changes
        agent = build(self.kind, BUILT_IN[self.kind].make, options, self.believed_game, seed)
        return Misinformed(agent, self.believed_game.belief_options) if self.beliefs else agent

    def _version(self) -> object:
        return self.kind, self.options, self.beliefs, self.model and _weights(self.model)


class ModelPlayer(Player):
    is_quick = True
    model: Model

    def __init__(self, name: str, game: Game, model: Model, options: Mapping[str, Any]) -> None:
        super().__init__(name, game)
        self.model, self.options = model, dict(options)

    def agent(self, seed: int | None) -> Agent:
        return build("model", ModelAgent, self.options, self.model, self.game, seed)

    def _version(self) -> object:
        return self.options, _weights(self.model)


def _weights(model: Model) -> object:
    return model.game.options, dict(model.architecture), sorted(model.weights.items())


class PythonPlayer(Player):
    """An `Agent` subclass, given `game` and `seed` if it takes them, or a function."""

    runs_users_python = True

    def __init__(self, name: str, game: Game, code: NamedCode) -> None:
        super().__init__(name, game)
        self._code = code
        self.imports_torch = any(n.partition(".")[0] == "torch" for n in code.sources.other_imports)

    def agent(self, seed: int | None) -> Agent:
        code = self._code
        with code.loading() as (bot, scope):
            if not isinstance(bot, type):
                bot = functools.partial(bot, **code.options) if code.options else bot
                agent = function_agent(bot, self.game)
            elif issubclass(bot, Agent):
                offered = {"game": self.game, "seed": seed_for(seed, "agent")}
                taken = offered.keys() & inspect.signature(bot).parameters
                agent = build(code.name, bot, {key: offered[key] for key in taken} | code.options)
            else:
                raise OptionError(
                    f"{code.name} in {code.source} must be a subclass of cardenvs.Agent"
                )
        self.watched = code.watched
        return ScopedAgent(agent, scope)

    def _version(self) -> object:
        if not self.watched:  # Only running it shows which files it reads.
            Occupant(self.agent(0)).close()
        return self._code.version


class ProgramPlayer(Player):
    def __init__(self, name: str, game: Game, command: list[str]) -> None:
        super().__init__(name, game)
        self._command = command
        program, *arguments = command
        # An installed interpreter may be upgraded, and a log is written to.
        files = [Path(word) for word in arguments if not word.lower().endswith((".log", ".txt"))]
        if not any(map(os.path.isfile, files)):
            files.append(Path(shutil.which(program) or program))
        for script in [path for path in files if path.suffix == ".py" and path.is_file()]:
            sources = Sources(script.resolve().parent)
            sources.add("__main__", script)
            files += [source.path for source in sources.values()]
        self.watched = WatchedFiles(files)

    def agent(self, seed: int | None) -> Agent:
        return ExternalAgent(self._command, self.game, seed)

    def _version(self) -> object:
        return self.watched and self.watched.digests


class LivePlayer(Player):
    """The caller's own object, which goes on changing as the caller changes it."""

    runs_users_python = True

    def __init__(self, name: str, game: Game, bot: Agent | Callable[..., Any]) -> None:
        super().__init__(name, game)
        self.bot = bot if isinstance(bot, Agent) else function_agent(bot, game)
        self.is_instant = type(bot) in (RandomAgent, HeuristicAgent)
        self.is_quick = self.is_instant or isinstance(bot, ModelAgent)

    def agent(self, seed: int | None) -> Agent:
        return self.bot

    def frozen(self) -> Player:
        return CopiedPlayer(self)

    def _version(self) -> object:
        return self.bot


class CopiedPlayer(Player):
    """The caller's object as it was when the run started."""

    runs_users_python = True

    def __init__(self, live: LivePlayer) -> None:
        super().__init__(live.name, live.game)
        self.is_instant, self.is_quick = live.is_instant, live.is_quick
        bot, scope = live.bot, Scope()
        if isinstance(bot, ScopedAgent):
            scope, bot = bot.scope, bot.agent
        self._sources = scope.sources
        try:
            with scope:
                self._snapshot = Snapshot(bot)
        except Exception as error:
            raise OptionError(
                f"Each seat gets a copy of its agent, and {self.name} cannot be copied "
                f"({error}): give it as file.py:Name instead"
            ) from error

    def agent(self, seed: int | None) -> Agent:
        bot, modules = self._snapshot.thaw()
        agent: Agent = ScopedAgent(bot, Scope(self._sources, modules)) if modules else bot
        return agent

    def _version(self) -> object:
        bot, modules = self._snapshot.thaw()
        with (scope := Scope(self._sources, modules)):
            return fingerprint((bot, scope))
