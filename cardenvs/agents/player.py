"""A player: one version of a bot, from which any number of agents can be made."""

import contextlib
import enum
import importlib
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cardenvs.agents.agent import Agent
from cardenvs.agents.networks.models import Model
from cardenvs.core.user_code.scopes import Source
from cardenvs.games.protocol import Game

_IMPORTS_TORCH = re.compile(rb"\b(import|from) torch\b")


class Origin(enum.Enum):
    OURS = "a built-in agent or a model"
    OUR_OBJECT = "a live agent of one of our own classes"
    SPEC = "Python that a spec names"
    OBJECT = "any other live Python object"
    PROGRAM = "an external program"


@dataclass(frozen=True, eq=False)
class Player:
    """A fixed version of a bot. Later changes to its files or its object do not affect it."""

    name: str
    game: Game
    agent: Callable[[int | None], Agent]
    """A function that makes an agent from a seed. The agents share no state."""
    settings: Any
    """The data that identifies this version, such as options and weights."""
    origin: Origin = Origin.OURS
    kind: str | None = None
    """The built-in agent's name, or None for any other bot."""
    options: Mapping[str, Any] = field(default_factory=dict)
    model: Model | None = None
    sources: Mapping[str, Source] = field(default_factory=dict)
    """The user's modules that its agents have loaded so far."""
    words: Sequence[object] = ()
    """The parts of its spec that may name files."""
    is_instant: bool = False
    """Whether its moves take negligible time, and so need no time limit."""
    is_quick: bool = False
    """Whether it plays a large batch in about the time of a small one."""
    token: str = field(default_factory=secrets.token_hex)
    """A random id, which the player's copies in other processes share."""

    @property
    def runs_users_python(self) -> bool:
        return self.origin in (Origin.SPEC, Origin.OBJECT)


def import_torch_for(players: Sequence[Player]) -> None:
    """Import torch if any of the players uses it, so that it can be seeded before they load."""
    texts = (source.text for player in players for source in player.sources.values())
    if any(map(_IMPORTS_TORCH.search, texts)):
        with contextlib.suppress(ImportError):
            importlib.import_module("torch")
