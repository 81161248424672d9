"""The kinds of reward, as compiled code numbers them."""

from cardenvs.core.checks import one_of

REWARDS = ("score", "margin", "win")
SCORE, MARGIN, WIN = range(len(REWARDS))


def reward_kind(name: object) -> int:
    return REWARDS.index(one_of("reward", name, REWARDS))


def objective_kind(name: object) -> int:
    """A reward that one deal settles, so that a search to the end of the deal can aim at it."""
    return REWARDS.index(one_of("objective", name, REWARDS[:WIN]))
