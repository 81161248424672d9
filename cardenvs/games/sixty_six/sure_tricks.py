"""What two open hands of 66 are sure of, once nobody draws. The solver prunes by it."""

import numpy as np

from cardenvs.core.bitboards import above
from cardenvs.core.compiler.intrinsics import choose, count, highest
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import Bitboard, State
from cardenvs.games.sixty_six.rules import (
    CARD_COUNT,
    CARD_POINTS,
    DECK,
    MARRIAGE,
    ONE_SUIT,
    QUEENS,
    RANK_COUNT,
    WINNING_POINTS,
    opponent,
    partners,
)

BY_RANK = np.array([DECK.rank(rank) for rank in DECK.ranks])


@compiled
def points_in(cards: Bitboard) -> int:
    points = 0
    for rank in range(RANK_COUNT):
        points += count(cards & BY_RANK[rank]) * CARD_POINTS[rank]
    return points


@compiled
def least_points_in(cards: Bitboard, how_many: int) -> int:
    points = 0
    for rank in range(RANK_COUNT):
        taken = min(how_many, count(cards & BY_RANK[rank]))
        points, how_many = points + taken * CARD_POINTS[rank], how_many - taken
    return points


@compiled
def masters(own: Bitboard, rival: Bitboard) -> Bitboard:
    """Of some cards of one suit, those above all the rival's."""
    return choose(rival != 0, own & above(highest(rival | 1)), own)


@compiled
def leader_cashes_out(s: State) -> bool:
    """Whether the player on lead reaches 66 by its winners and a marriage, losing no trick."""
    own, rival = s.hands[s.player], s.hands[opponent(s.player)]
    winners = masters(own & s.trumps, rival & s.trumps)
    draws_trumps = count(winners) >= count(rival & s.trumps)
    points, unforced = int(s.card_points[s.player]), 0
    for first in range(0, CARD_COUNT, RANK_COUNT):
        suit = ONE_SUIT << first
        mine, theirs = own & suit, rival & suit
        sure = masters(mine, theirs)
        if count(sure) >= count(theirs):  # The suit is drawn, so the small ones win too.
            may_run = draws_trumps | (suit == s.trumps)
            sure = mine if may_run else sure * (count(sure) == count(theirs))
        followed = min(count(sure), count(theirs))
        points += least_points_in(theirs, followed)
        winners, unforced = winners | sure, unforced + count(sure) - followed
    couples = (own & partners(own) & QUEENS) * (s.late_marriages & (s.tricks[s.player] > 0))
    points += MARRIAGE * ((couples != 0) + (couples & s.trumps != 0))
    return bool(points + points_in(winners) + least_points_in(rival, unforced) >= WINNING_POINTS)


@compiled
def closer_cannot_make_it(s: State) -> bool:
    """Between tricks: even with its marriages, and every card but the rival's top trumps."""
    own, rival = s.hands[s.closer], s.hands[opponent(s.closer)]
    couples, losers = own & partners(own) & QUEENS, masters(rival & s.trumps, own & s.trumps)
    most = int(s.card_points[s.closer]) + int(s.pending) + points_in(own | rival ^ losers)
    most += MARRIAGE * (count(couples) + count(couples & s.trumps))
    return bool(most - least_points_in(own, count(losers)) < WINNING_POINTS)
