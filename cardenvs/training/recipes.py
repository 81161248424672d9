"""Each game's defaults, by the version of a run's format.

A run that is taken up again keeps the defaults that it began with. So to change a default, add a
version, and spell the old value out in the one before.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents
from cardenvs.training.tunings import AnyTuning, CloningTuning, LookaheadTuning, Tuning

FIRST_FORMAT, FORMAT = "cardenvs training run 1", "cardenvs training run 2"


class Recipe(NamedTuple):
    baselines: Opponents = "heuristic"
    """Who sits beside the snapshots under `self_play`, unless opponents are given."""
    plays_itself: bool = True
    """Whether PPO otherwise takes every seat, or plays among the baselines."""
    judges: tuple[str, ...] = ("random", "heuristic")
    has_stranger: bool = True
    """Whether an agent that the run does not meet joins them."""
    ppo: Tuning = Tuning()
    lookahead: LookaheadTuning = LookaheadTuning()
    clone: CloningTuning = CloningTuning()

    def tuning(self, method: str) -> AnyTuning:
        tuning: AnyTuning = getattr(self, method)
        return tuning


_369 = Recipe(
    {"random": 1, "heuristic": 1},
    ppo=Tuning(reward_scale=6),
    lookahead=LookaheadTuning(
        ent_coef=0.025, last_ent_coef=0.005, vf_coef=1.0, breadth=5.0, trace=0.6
    ),
)
_66 = Recipe(
    judges=("random:close=false", "heuristic"),
    # With less entropy it gives up closing before it can play a closed deal, and for good.
    ppo=Tuning(n_steps=48, gae_lambda=0.45, ent_coef=0.25, reward_scale=2),
    lookahead=LookaheadTuning(batch_size=2048, batches=2, ent_coef=0.1, breadth=8.0),
)

_FIRST_PPO = Tuning(
    width=128,
    depth=1,
    num_envs=1024,
    n_steps=16,
    batch_size=1024,
    n_epochs=1,
    learning_rate=3e-3,
    gamma=1.0,
    gae_lambda=0.85,
    clip_range=0.2,
    ent_coef=0.02,
    ent_decay=0,
    vf_coef=0.5,
    reward_scale=8,
    muon=False,
    weight_decay=0,
    priors=False,
)
_FIRST_LOOKAHEAD = LookaheadTuning(
    width=64,
    depth=4,
    batch_size=2048,
    batches=4,
    learning_rate=0.012,
    weight_decay=0.03,
    ent_coef=0.06,
    last_ent_coef=0.01,
    vf_coef=0.5,
    breadth=10.0,
    whims=0.03,
    trace=0.4,
    priors=False,
)
RECIPES: Mapping[str, Mapping[str, Recipe]] = {
    FORMAT: {"369": _369, "66": _66},
    FIRST_FORMAT: {
        "369": _369._replace(
            plays_itself=False,
            has_stranger=False,
            ppo=_FIRST_PPO,
            lookahead=replace(
                _FIRST_LOOKAHEAD,
                depth=3,
                ent_coef=0.025,
                last_ent_coef=0.005,
                vf_coef=1.0,
                breadth=5.0,
                trace=0.6,
            ),
        ),
        "66": _66._replace(
            plays_itself=False,
            has_stranger=False,
            ppo=replace(_FIRST_PPO, reward_scale=2, ent_coef=0.03),
            lookahead=_FIRST_LOOKAHEAD,
        ),
    },
}
ADDED_SINCE = {
    (FIRST_FORMAT, "ppo"): {"ent_decay", "muon", "weight_decay", "priors"},
    (FIRST_FORMAT, "lookahead"): {"priors"},
}
"""What each method's tuning has gained since a format, whose settings do not name it."""


def recipe_for(game: Game, run_format: str = FORMAT) -> Recipe:
    return RECIPES[run_format].get(game.name, Recipe())
