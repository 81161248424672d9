"""These functions value a deal of 66, in card points so far and in match equity."""

import itertools

import numpy as np

from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import Floats, State
from cardenvs.games.sixty_six.rules import UNDER_HALF_WIN, WINNING_POINTS, opponent

# How often strong players win a deal by 1, 2 and 3 game points.
WINS_BY_SIZE = {1: 0.42, 2: 0.36, 3: 0.22}
_MAX_NEED = 16  # With more game points than this still to win, all are worth the same.


def _equity_tables() -> tuple[Floats, Floats]:
    """Return tables of the chance to win the match and of the game points still to be scored.

    Both assume equal players, and are indexed by the points that the seat and its opponent need.
    """
    chances, points = np.zeros((2, _MAX_NEED + 1, _MAX_NEED + 1))
    chances[0] = 1
    for own, other in itertools.product(range(1, _MAX_NEED + 1), repeat=2):
        for size, share in WINS_BY_SIZE.items():
            won, lost = (max(own - size, 0), other), (own, max(other - size, 0))
            chances[own, other] += share * (chances[won] + chances[lost]) / 2
            points[own, other] += share * (size + points[won] + points[lost]) / 2
    return chances, points


EQUITIES, POINTS_TO_COME = _equity_tables()


@compiled
def equity(own_need: int, other_need: int) -> float:
    return float(EQUITIES[max(own_need, 0), max(other_need, 0)])


@compiled
def points_so_far(s: State, seat: int) -> float:
    return (int(s.card_points[seat]) - int(s.card_points[opponent(seat)])) / WINNING_POINTS


@compiled
def match_worth(s: State, seat: int) -> float:
    """Return the change in match equity, scaled so that +2 and -2 game points are 4 apart."""
    won, lost = int(s.points[seat]), int(s.points[opponent(seat)])
    own = int(s.target) - int(s.scores[seat]) + won
    other = int(s.target) - int(s.scores[opponent(seat)]) + lost
    if max(own, other) > _MAX_NEED:
        return float(won - lost)
    swing = equity(own - UNDER_HALF_WIN, other) - equity(own, other - UNDER_HALF_WIN)
    return (equity(own - won, other - lost) - equity(own, other)) * 2 * UNDER_HALF_WIN / swing


@compiled
def danger(s: State, seat: int) -> float:
    return 0.0  # 66 has no such hook.


@compiled
def _need(s: State, seat: int) -> int:
    return min(int(s.target) - int(s.scores[seat]), _MAX_NEED)


@compiled
def win_chance(s: State, seat: int) -> float:
    return equity(_need(s, seat), _need(s, opponent(seat)))


@compiled
def points_to_come(s: State, seat: int) -> float:
    return 0.0 if s.max_deals else float(POINTS_TO_COME[_need(s, seat), _need(s, opponent(seat))])
