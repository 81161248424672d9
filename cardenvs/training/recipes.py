"""Each game's defaults for a new run. One that goes on has those that it stored."""

from dataclasses import replace
from typing import NamedTuple

from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents
from cardenvs.training.tunings import AnyTuning, CloningTuning, LookaheadTuning, Tuning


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
    ppo=Tuning(live_ranks=True, reward_scale=6),
    lookahead=LookaheadTuning(
        depth=2,
        live_ranks=True,
        ent_coef=0.03,
        last_ent_coef=0.005,
        vf_coef=2.0,
        breadth=5.0,
        trace=0.6,
    ),
    clone=CloningTuning(live_ranks=True),
)
_66 = Recipe(
    judges=("random:close=false", "heuristic"),
    # With less entropy it gives up closing before it can play a closed deal, and for good.
    ppo=Tuning(n_steps=48, gae_lambda=0.45, ent_coef=0.25, reward_scale=2),
    lookahead=LookaheadTuning(batch_size=2048, batches=2, ent_coef=0.1, breadth=8.0),
)


def recipe_for(game: Game) -> Recipe:
    if game.name == "369":  # The tables keep in step, so a rollout should be one whole deal.
        return _369._replace(ppo=replace(_369.ppo, n_steps=game.cards.bit_count()))
    return _66 if game.name == "66" else Recipe()
