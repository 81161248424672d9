"""What defines a training run, and each game's defaults."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cardenvs.agents.specs import spec_name
from cardenvs.core.checks import real_number, whole_number
from cardenvs.core.specs import build
from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents

_MAX_SIZE = 1 << 20


@dataclass(frozen=True)
class Tuning:
    """The network and MaskablePPO's parameters, under sb3-contrib's names where it has them."""

    width: int = 128
    depth: int = 1
    num_envs: int = 1024
    n_steps: int = 16
    batch_size: int = 1024
    n_epochs: int = 1
    learning_rate: float = 3e-3
    """At the start. It falls in a straight line to 0."""
    gamma: float = 1.0
    gae_lambda: float = 0.85
    clip_range: float = 0.2
    ent_coef: float = 0.02
    vf_coef: float = 0.5
    reward_scale: float = 1.0
    """Divides `score` and `margin` rewards, so that values are near 1."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if field.type is int:
                whole_number(name, value, 2 if name in ("batch_size", "n_steps") else 1, _MAX_SIZE)
            elif name in ("gamma", "gae_lambda"):
                real_number(name, value, 0, 1)
            else:
                real_number(name, value, 1e-6 if name == "reward_scale" else 0)


@dataclass(frozen=True)
class Recipe:
    opponents: Opponents = "heuristic"
    judges: tuple[str, ...] = ("random", "heuristic")
    """The fields in which the learner is evaluated."""
    tuning: Tuning = Tuning()


RECIPES = {
    "369": Recipe({"random": 1, "heuristic": 1}, tuning=Tuning(reward_scale=8)),
    "66": Recipe(
        judges=("random:close=false", "heuristic"), tuning=Tuning(reward_scale=2, ent_coef=0.03)
    ),
}


def recipe_for(game: Game) -> Recipe:
    return RECIPES.get(game.name, Recipe())


def tuned(game: Game, changes: Mapping[str, Any] | None) -> Tuning:
    return build(
        "tuning", Tuning, dataclasses.asdict(recipe_for(game).tuning) | dict(changes or {})
    )


def described(setting: object) -> Any:
    """A setting as JSON. Python objects go by their names."""
    if setting is None or isinstance(setting, str | int | float):
        return setting
    if isinstance(setting, Mapping):
        return {spec_name(key): described(value) for key, value in setting.items()}
    if isinstance(setting, Sequence):
        return [described(item) for item in setting]
    return spec_name(setting)
