"""The training methods. To add one, write a `Learner` and its tuning, and add a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cardenvs.training.cloning import cloning_learner
from cardenvs.training.learner import Experiment, Learner
from cardenvs.training.lookahead.learner import LookaheadLearner
from cardenvs.training.ppo.learner import PpoLearner


class Method(NamedTuple):
    learner: Callable[[Experiment, Any], Learner]
    """Its second argument is the method's own class of tuning."""
    default_reward: str
    options: tuple[str, ...] = ()
    """The options of `train` that this method takes and some other does not."""


_OWN_POLICY = "policy", "policy_kwargs", "history"
METHODS = {
    "ppo": Method(
        PpoLearner,
        "score",
        ("shaping", "opponents", "schedule", "self_play", "callback", *_OWN_POLICY),
    ),
    "lookahead": Method(LookaheadLearner, "match"),
    "clone": Method(cloning_learner, "match", ("teacher", "records", *_OWN_POLICY)),
}
