"""Reinforcement-learning environments for the card games 3-6-9 and 66."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from cardenvs.core.errors import (
    BotError,
    CardEnvsError,
    DivergenceError,
    HookError,
    IllegalActionError,
    MalformedActionError,
    MissingExtraError,
    ModelError,
    OptionError,
    OutOfOrderError,
    RecordError,
    RunFolderError,
)
from cardenvs.games import GAMES, make_game

if TYPE_CHECKING:
    from cardenvs.agents.agent import Agent
    from cardenvs.agents.players.specs import make_agent
    from cardenvs.analysis.advice import advise
    from cardenvs.analysis.curves import compare_runs
    from cardenvs.analysis.exploit.run import exploit
    from cardenvs.analysis.replay import Replay
    from cardenvs.analysis.reviews import review
    from cardenvs.engine.open_cards import solve
    from cardenvs.engine.positions import position
    from cardenvs.engine.shaping import Potential
    from cardenvs.engine.step import Step
    from cardenvs.engine.views import View, Worlds
    from cardenvs.envs.aec import CardEnv
    from cardenvs.envs.batch import Batch
    from cardenvs.games.protocol import Game, Transition
    from cardenvs.records.match_record import read_records

__all__ = [
    "Agent",
    "Batch",
    "BotError",
    "CardEnv",
    "CardEnvsError",
    "DivergenceError",
    "Game",
    "HookError",
    "IllegalActionError",
    "MalformedActionError",
    "MissingExtraError",
    "ModelError",
    "OptionError",
    "OutOfOrderError",
    "Potential",
    "RecordError",
    "Replay",
    "RunFolderError",
    "Step",
    "Transition",
    "View",
    "Worlds",
    "advise",
    "compare_runs",
    "exploit",
    "make",
    "make_agent",
    "make_batch",
    "make_game",
    "position",
    "read_records",
    "review",
    "solve",
]

# Imported on first use, so that the command line can answer without loading Numba.
_HOMES = {
    "Agent": "agents.agent",
    "Batch": "envs.batch",
    "CardEnv": "envs.aec",
    "Game": "games.protocol",
    "Potential": "engine.shaping",
    "Replay": "analysis.replay",
    "Step": "engine.step",
    "Transition": "games.protocol",
    "View": "engine.views",
    "Worlds": "engine.views",
    "advise": "analysis.advice",
    "compare_runs": "analysis.curves",
    "exploit": "analysis.exploit.run",
    "review": "analysis.reviews",
    "make_agent": "agents.players.specs",
    "position": "engine.positions",
    "read_records": "records.match_record",
    "solve": "engine.open_cards",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cardenvs' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cardenvs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def make(game: str | Game, **options: Any) -> CardEnv:
    """A PettingZoo AEC environment.

    Args:
        game: `"369"` or `"66"`, with any options as in `"66:rules=santase"`, or a `Game`.
        **options: The arguments of `CardEnv`, and the game's options.

    Raises:
        OptionError: If a name or an option is unknown or impossible.
    """
    from cardenvs.envs.aec import CardEnv

    return CardEnv(game, **options)


def make_batch(game: str | Game, num_envs: int = 1, **options: Any) -> Batch:
    """Many tables, stepped at once.

    Args:
        game: A game, or its name.
        num_envs: How many tables, up to 50 million.
        **options: The arguments of `Batch`, and the game's options.

    Raises:
        OptionError: If a name or an option is unknown or impossible.
    """
    from cardenvs.envs.batch import Batch

    return Batch(game, num_envs, **options)


for _name, _entry in GAMES.items():
    if hasattr(pettingzoo, "register"):  # Older versions have no registry.
        pettingzoo.register("aec", _entry.pettingzoo_id, "cardenvs:make", kwargs={"game": _name})
    gymnasium.register(
        _entry.gymnasium_id,
        entry_point="cardenvs.envs.gym:SeatEnv",
        vector_entry_point="cardenvs.envs.gym:SeatVectorEnv",
        kwargs={"game": _name},
        # The class checks order itself, and wrappers would hide its action_masks().
        order_enforce=False,
        disable_env_checker=True,
    )
