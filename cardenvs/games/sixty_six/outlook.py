"""What a deal of 66 is worth: so far, and towards the match."""

import numpy as np

from cardenvs.core.jit import compiled
from cardenvs.core.types import Floats, Record
from cardenvs.games.sixty_six.rules import UNDER_HALF_WIN, WINNING_POINTS, opponent

# How often strong players win a deal by 1, 2 and 3 game points.
WINS_BY_SIZE = {1: 0.42, 2: 0.36, 3: 0.22}
_FARTHEST = 16  # With more than this still to win, a game point is simply a game point.


def _chances() -> Floats:
    """Of winning the match between equals, by the game points that each still needs."""
    chance = np.zeros((_FARTHEST + 1, _FARTHEST + 1))
    chance[0] = 1
    for own in range(1, _FARTHEST + 1):
        for other in range(1, _FARTHEST + 1):
            chance[own, other] = sum(
                share * (chance[max(own - size, 0), other] + chance[own, max(other - size, 0)]) / 2
                for size, share in WINS_BY_SIZE.items()
            )
    return chance


CHANCES = _chances()


@compiled
def chance(own_need: int, other_need: int) -> float:
    return float(CHANCES[max(own_need, 0), max(other_need, 0)])


@compiled
def points_so_far(s: Record, seat: int) -> float:
    return (int(s.card_points[seat]) - int(s.card_points[opponent(seat)])) / WINNING_POINTS


@compiled
def match_worth(s: Record, seat: int) -> float:
    """The change in the chance of winning, scaled so that +2 and -2 game points are 4 apart."""
    won, lost = int(s.points[seat]), int(s.points[opponent(seat)])
    own = int(s.target) - int(s.scores[seat]) + won
    other = int(s.target) - int(s.scores[opponent(seat)]) + lost
    if max(own, other) > _FARTHEST:
        return float(won - lost)
    swing = chance(own - UNDER_HALF_WIN, other) - chance(own, other - UNDER_HALF_WIN)
    return (chance(own - won, other - lost) - chance(own, other)) * 2 * UNDER_HALF_WIN / swing
