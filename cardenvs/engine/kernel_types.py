"""Kernels take and fill in these plain values: kinds of reward, a step, and deals to play."""

from collections import namedtuple
from typing import NamedTuple

import numpy as np

from cardenvs.core.checks import one_of
from cardenvs.core.types import Bits, Flags, Ints, Rewards, Scores, States
from cardenvs.games.protocol import Game

REWARDS = ("score", "margin", "win")
SCORE, MARGIN, WIN, MATCH = range(len(REWARDS) + 1)
OBJECTIVES = {"score": SCORE, "margin": MARGIN, "match": MATCH}


def reward_kind(name: object) -> int:
    return REWARDS.index(one_of("reward", name, REWARDS))


def objective_kind(name: object) -> int:
    """Return the code of an objective: a reward that a search to the deal's end can aim at."""
    return OBJECTIVES[one_of("objective", name, OBJECTIVES)]


def reward_span(game: Game, kind: int) -> float:
    """Return a bound on how much one move can change what a seat is paid in an episode."""
    # A margin moves with the seat's own points and with the others'; a win runs from -1 to 1.
    return float({SCORE: game.stake, MARGIN: 2 * game.stake, WIN: 2}[kind])


class Step(NamedTuple):
    """A step holds the results at `n` tables. Its arrays are new, and the caller's to keep."""

    observation: Bits
    """(n, observation size). The observation of the seat to move at each table."""
    action_mask: Bits
    """(n, actions). The legal actions of the seat to move."""
    player: Ints
    """(n,). The seat to move."""
    rewards: Rewards
    """(n, players). The rewards, shaping included."""
    done: Flags
    """(n,). This is true where the episode ended. The observation there opens a new match."""
    deal_done: Flags
    """(n,). This is true where a deal ended."""
    final_scores: Scores
    """(n, players). Where `done`, the totals of the match that ended; zeros elsewhere."""
    unshaped_rewards: Rewards
    """(n, players). The rewards before shaping. Without hooks, this array is `rewards` itself."""


StepWithHistory = namedtuple("StepWithHistory", [*Step._fields, "history"])  # type: ignore[misc]
"""With `history=True`, a step also has the history of the seat to move: (n, history size)."""


class Dealing(NamedTuple):
    chosen: Bits
    """(deals, cards). The first match deals these: the hands by seat, then the stock, top first."""
    starts: States
    """Episodes begin in these states. If there are none, they begin with a shuffle."""
    ends: Ints
    """(entries,). Entry `i` of the pool owns `starts[ends[i - 1] : ends[i]]`, its variants."""


def no_pool(game: Game) -> Dealing:
    return Dealing(np.empty((0, 0), np.int8), np.empty(0, game.code.STATE), np.empty(0, np.int64))
