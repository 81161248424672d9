"""These functions value a deal of 3-6-9 towards the match, and price the `danger` hook."""

import math

from cardenvs.core.bitboards import has
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import State

SPREAD_OF_A_DEAL = 3.5  # In points, as the scale of a softmax over the totals.
LAST_SPREAD = 0.25  # After the last deal: nearly a step, with ties shared.
SHARE_FOR_WINNING = 1 / 3  # The rest is margin, so a seat that cannot win still plays on.
_MAX_LOG_ODDS = 50.0  # Larger ones would change nothing, and could overflow.


@compiled
def spread(deals_left: int) -> float:
    return max(SPREAD_OF_A_DEAL * math.sqrt(deals_left), LAST_SPREAD)


@compiled
def match_worth(s: State, seat: int) -> float:
    """Blend the margin with the change in the chance of winning, scaled to agree when level."""
    players, deals_left = int(s.players), int(s.max_deals) - int(s.deal)
    odds_before = odds_after = margin = 0.0
    for other in range(players):
        ahead = int(s.scores[other]) - int(s.scores[seat])
        gained = int(s.points[other]) - int(s.points[seat])
        odds_before += math.exp(min((ahead - gained) / spread(deals_left + 1), _MAX_LOG_ODDS))
        odds_after += math.exp(min(ahead / spread(deals_left), _MAX_LOG_ODDS))
        margin -= gained / (players - 1)
    points_per_chance = spread(deals_left + 1) * players * players / (players - 1)
    for_winning = (1 / odds_after - 1 / odds_before) * points_per_chance
    return margin + SHARE_FOR_WINNING * (for_winning - margin)


@compiled
def danger(s: State, seat: int) -> float:
    """Return the share of the deal played if a trick left the seat on a penalty count, else 0.

    The later in the deal, the harder such a count is to leave.
    """
    is_due = (s.trick == 0) & has(s.penalty_counts, s.tricks[seat])
    return float(is_due * (1 - s.tricks_left / s.hand_size))


@compiled
def win_chance(s: State, seat: int) -> float:
    odds, scale = 0.0, spread(int(s.max_deals) - int(s.deal))
    for other in range(s.players):
        odds += math.exp(min((int(s.scores[other]) - int(s.scores[seat])) / scale, _MAX_LOG_ODDS))
    return 1 / odds


@compiled
def points_to_come(s: State, seat: int) -> float:
    return 0.0  # The scores change nothing of the deals to come.
