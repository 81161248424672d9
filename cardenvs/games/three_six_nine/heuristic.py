"""A club player of 3-6-9.

It counts the cards that are out, and from them the tricks that its hand should still take. Then
it weighs winning this trick against losing it, by where each would leave its final count and
its 3s. So it grabs tricks and 3s early, ducks just below a threshold, and fights its way off one.
"""

import math

from cardenvs.core.bitboards import above, bit, has
from cardenvs.core.jit import compiled
from cardenvs.core.machine import count, lowest
from cardenvs.core.types import Bitboard, Record
from cardenvs.games.record import left_of
from cardenvs.games.three_six_nine.rules import (
    POINTS_PER_THREE,
    THREES,
    cards_of,
    legal,
    sign,
    suit_of,
)
from cardenvs.games.three_six_nine.sampling import unseen

# The share of a card's promise that comes true: its suit may never be led again.
CASHED = 0.8
# How far the final count may stray from the estimate: at least, and per standard deviation.
LEAST_DOUBT = 1.0
DOUBT_PER_DEVIATION = 1.5
# Between equal choices, keep low cards: they are what lets a player duck later.
LOW_CARD_WORTH = 0.02


@compiled
def heuristic(view: Record) -> int:
    out = unseen(view)
    expected = variance = 0.0
    cards = view.hands[view.player]
    while cards:
        chance = chance_later(view, out, lowest(cards))
        expected += chance
        variance += chance * (1 - chance)
        cards &= cards - 1

    tricks = int(view.tricks[view.player])
    threes = count(view.threes[view.player])
    best_card, best_worth = 0, -math.inf
    cards = legal(view)
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        spent = chance_later(view, out, card)
        to_come = expected - spent
        doubt = LEAST_DOUBT + DOUBT_PER_DEVIATION * math.sqrt(abs(variance - spent * (1 - spent)))
        loose_threes = count((out | view.hands[view.player] ^ bit(card)) & THREES)
        worth = outlook(view, tricks, threes, loose_threes, to_come, doubt)
        chance = chance_now(view, out, card)
        if chance > 0:
            caught = count((view.trick | bit(card)) & THREES)
            if_won = outlook(view, tricks + 1, threes + caught, loose_threes, to_come, doubt)
            worth += chance * (if_won - worth)
        worth -= LOW_CARD_WORTH * count(out & cards_of(suit_of(card)) & above(card))
        if worth > best_worth:
            best_card, best_worth = card, worth
    return best_card


@compiled
def chance_past_one_seat(view: Record, out: Bitboard, card: int) -> float:
    """The chance that a seat, not known to be void, does not beat this card."""
    suit = out & cards_of(suit_of(card))
    return 1 - count(suit & above(card)) / max(count(suit), int(view.players) - 1)


@compiled
def chance_now(view: Record, out: Bitboard, card: int) -> float:
    """The chance that this card wins the current trick."""
    if view.trick and not has(view.beating, card):
        return 0.0
    chance, past_one = 1.0, chance_past_one_seat(view, out, card)
    for places in range(1, view.players - count(view.trick)):
        if not has(view.voids[left_of(view.player, view.players, places)], suit_of(card)):
            chance *= past_one
    return chance


@compiled
def chance_later(view: Record, out: Bitboard, card: int) -> float:
    """The chance that this card, if kept, wins a later trick."""
    chance, past_one = CASHED, chance_past_one_seat(view, out, card)
    for _ in range(view.players - 1):
        chance *= past_one
    return chance


@compiled
def outlook(
    view: Record, tricks: int, threes: int, loose_threes: int, to_come: float, doubt: float
) -> float:
    """The points to expect with these tricks and 3s in, and about `to_come` more tricks."""
    later = int(view.tricks_left) - 1
    per_trick = 1 + POINTS_PER_THREE * loose_threes / max(later, 1)
    in_hand = tricks + POINTS_PER_THREE * threes
    total = weights = 0.0
    for more in range(max(0, math.ceil(to_come - doubt)), min(later, int(to_come + doubt)) + 1):
        weight = doubt - abs(more - to_come)
        total += weight * (in_hand + more * per_trick) * sign(view.penalty_counts, tricks + more)
        weights += weight
    return total / weights
