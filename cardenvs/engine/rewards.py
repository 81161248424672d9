"""The kinds of reward, as compiled code numbers them."""

from cardenvs.core.checks import one_of
from cardenvs.games.protocol import Game

REWARDS = ("score", "margin", "win")
SCORE, MARGIN, WIN, MATCH = range(len(REWARDS) + 1)
OBJECTIVES = {"score": SCORE, "margin": MARGIN, "match": MATCH}


def reward_kind(name: object) -> int:
    return REWARDS.index(one_of("reward", name, REWARDS))


def objective_kind(name: object) -> int:
    """A reward that one deal settles, so that a search to the end of the deal can aim at it."""
    return OBJECTIVES[one_of("objective", name, OBJECTIVES)]


def reward_span(game: Game, kind: int) -> float:
    """A bound on how much one move can change what a seat is paid in an episode."""
    # A margin moves with the seat's own points and with the others'; a win runs from -1 to 1.
    return float({SCORE: game.stake, MARGIN: 2 * game.stake, WIN: 2}[kind])
