"""The training methods. To add one, write a `Learner` and its tuning, and add a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cardenvs.training.cloning import cloning_learner
from cardenvs.training.learner import Experiment, Learner
from cardenvs.training.lookahead import LookaheadLearner
from cardenvs.training.ppo import PpoLearner


class Method(NamedTuple):
    learner: Callable[[Experiment, Any], Learner]
    """Takes the method's own tuning, from the game's recipe."""
    default_reward: str
    options: tuple[str, ...] = ()
    """Those of `train` that only this method takes."""


METHODS = {
    "ppo": Method(
        PpoLearner,
        "score",
        ("shaping", "opponents", "schedule", "self_play", "policy", "policy_kwargs", "callback"),
    ),
    "lookahead": Method(LookaheadLearner, "match"),
    "clone": Method(cloning_learner, "match", ("teacher", "records")),
}
