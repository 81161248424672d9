"""The plain values that kernels take and fill in: kinds of reward, a step, and a pool of deals."""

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
    """A reward that one deal settles, so that a search to the end of the deal can aim at it."""
    return OBJECTIVES[one_of("objective", name, OBJECTIVES)]


def reward_span(game: Game, kind: int) -> float:
    """A bound on how much one move can change what a seat is paid in an episode."""
    # A margin moves with the seat's own points and with the others'; a win runs from -1 to 1.
    return float({SCORE: game.stake, MARGIN: 2 * game.stake, WIN: 2}[kind])


class Step(NamedTuple):
    """For `n` tables. The arrays are new each time, and the caller's to keep."""

    observation: Bits
    """(n, observation size). Of the seat to move at each table, like the mask and `player`."""
    action_mask: Bits
    """(n, actions)."""
    player: Ints
    """(n,)."""
    rewards: Rewards
    """(n, players), shaping included."""
    done: Flags
    """(n,). Where the episode ended. The observation there is the first of a new match."""
    deal_done: Flags
    """(n,)."""
    final_scores: Scores
    """(n, players). Where `done`, the totals of the match that ended; zeros elsewhere."""
    unshaped_rewards: Rewards
    """(n, players). Without hooks, the same array as `rewards`."""


StepWithHistory = namedtuple("StepWithHistory", [*Step._fields, "history"])  # type: ignore[misc]
"""With `history=True`: one more field, (n, history size), of the seat to move."""


class Dealing(NamedTuple):
    chosen: Bits
    """(deals, cards). For the first match: the hands by seat, then the stock from its top."""
    starts: States
    """The pool that episodes begin in. If it is empty, they begin with a shuffle."""
    ends: Ints
    """(entries,). Each entry of the pool has the states up to here: its dealers or its worlds."""


def no_pool(game: Game) -> Dealing:
    return Dealing(np.empty((0, 0), np.int8), np.empty(0, game.code.STATE), np.empty(0, np.int64))
