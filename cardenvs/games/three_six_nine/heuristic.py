"""The heuristic plays 3-6-9 as a club player would.

It counts the cards that are out, and from them the tricks that its hand should still take. Then
it weighs winning this trick against losing it, by where each would leave its final count and
its 3s. So it grabs tricks and 3s early, ducks just below a threshold, and fights its way off one.
"""

import math

import numpy as np

from cardenvs.core.bitboards import above, below, bit, has
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import choose, count, lowest, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.compiler.lanes import (
    LANE_COUNT,
    Lanes,
    at_least,
    at_most,
    ceiling,
    floor,
    lane,
    pushed,
    square_root,
    zero_lanes,
)
from cardenvs.core.types import Bitboard, State
from cardenvs.games.state import left_of
from cardenvs.games.three_six_nine.rules import (
    MAX_PLAYERS,
    POINTS_PER_THREE,
    RANK_COUNT,
    THREES,
    cards_of,
    heading,
    legal,
    suit_of,
)
from cardenvs.games.three_six_nine.sampling import unseen

# Fitted by play against `random` and against itself, at all three table sizes.
CASHED = 0.63  # How often a winner gets its trick, while others can still lead its suit,
CASHED_ALONE = 0.43  # and when it has to be led from hand.
ROUNDS_LOST = 0.4  # To uneven breaks and discards, in each suit.
SPARE_CARDS = 0.25  # A seat's chance to discard instead of following, as extra cards.
WORTH_OF_THE_LEAD = 0.35
LOOSE_THREES_CAUGHT = 0.85  # Of a fair share.
WIDTH_PER_DEVIATION = 8.0  # How far the final count may stray from the estimate.
ESCAPE_PER_TRICK, BEST_ESCAPE = 0.15, 0.53  # The chance of steering off a penalty count in time.

_BYTE = 8
# By a seat's voids: a byte for each suit, which is 1 if the seat may still hold that suit.
_VOIDS, _SUITS = np.indices((1 << SUIT_COUNT, SUIT_COUNT))
_MAY_HOLD = ((~_VOIDS >> _SUITS & 1) << _BYTE * _SUITS).sum(axis=1)
# The chance that none of the higher cards that are out falls on the current trick.
_TO_PLAY, _HOLDERS, _IN_SUIT, _ABOVE = np.indices(
    (MAX_PLAYERS, MAX_PLAYERS, RANK_COUNT, RANK_COUNT)
)
_SPREAD_OVER = np.maximum(_IN_SUIT + SPARE_CARDS * _TO_PLAY, np.maximum(_HOLDERS, 1))
_UNBEATEN = (1 - _TO_PLAY / _SPREAD_OVER) ** _ABOVE
# The chance that a card escapes the higher ones that are out, over the rounds that its suit lasts.
_PLAYERS, _OUT, _HIGHER = np.indices((MAX_PLAYERS + 1, RANK_COUNT + 1, RANK_COUNT + 1))
_ROUNDS = np.maximum(_OUT / np.maximum(_PLAYERS - 1, 1) - ROUNDS_LOST, 1)
_OUTLASTS = (1 - 1 / _ROUNDS) ** _HIGHER


@compiled
def heuristic(view: State) -> int:
    untried = legal(view)
    if count(untried) == 1:
        return lowest(untried)
    out = unseen(view)
    expected, variance = tricks_to_come(view, out)
    rivals = int(view.players) - 1
    holders, to_play = may_hold(view, rivals), may_hold(view, rivals - count(view.trick))
    best_card, best_worth = lowest(untried), -math.inf
    while untried:  # Several cards are weighed at once, each in a lane.
        cards, spent, chance, is_three = 0, zero_lanes(), zero_lanes(), zero_lanes()
        while untried and count(cards) < LANE_COUNT:
            card = lowest(untried)
            cards, untried = cards | bit(card), untried ^ bit(card)
            spent = pushed(spent, chance_later(view, out, card))
            chance = pushed(chance, chance_now(view, out, card, holders, to_play))
            is_three = pushed(is_three, has(THREES, card))
        deviation = square_root(abs(variance - spent * (1 - spent)))
        half_width = at_least(WIDTH_PER_DEVIATION * deviation, 1.0)
        worths = worth_of(view, out, is_three, chance, expected - spent, half_width)
        place = LANE_COUNT - count(cards)
        for card in members(cards):
            worth, place = lane(worths, place), place + 1
            best_card = choose(worth > best_worth, card, best_card)
            best_worth = max(best_worth, worth)
    return best_card


@compiled
def worth_of(
    view: State, out: Bitboard, is_three: Lanes, chance: Lanes, to_come: Lanes, half_width: Lanes
) -> Lanes:
    """Return the points to expect after playing each card, whether it wins the trick or not."""
    tricks, threes = int(view.tricks[view.player]), count(view.threes[view.player]) + zero_lanes()
    loose_threes = count((out | view.hands[view.player]) & THREES) - is_three
    if_lost = expected_points(view, tricks, threes, loose_threes, to_come, half_width)
    threes = threes + count(view.trick & THREES) + is_three
    to_come = to_come * (1 + WORTH_OF_THE_LEAD / (int(view.tricks_left) - 1))
    if_won = expected_points(view, tricks + 1, threes, loose_threes, to_come, half_width)
    return if_lost + chance * (if_won - if_lost)


@compiled
def tricks_to_come(view: State, out: Bitboard) -> tuple[float, float]:
    """Return the mean and variance of the number of tricks that the hand will take."""
    mean = variance = 0.0
    for card in members(view.hands[view.player]):
        chance = chance_later(view, out, card)
        mean += chance
        variance += chance * (1 - chance)
    return mean, variance


@compiled
def may_hold(view: State, rivals: int) -> int:
    """Count for each suit, in a byte, how many of the next so many seats may still hold it."""
    counts = 0
    for places in range(1, MAX_PLAYERS):
        voids = view.voids[left_of(view.player, view.players, min(places, rivals))]
        counts += choose(places <= rivals, _MAY_HOLD[voids], 0)
    return counts


@compiled
def chance_now(view: State, out: Bitboard, card: int, holders: int, to_play: int) -> float:
    """Return the chance that this card wins the current trick, given two counts from `may_hold`."""
    suit, place = out & cards_of(suit_of(card)), _BYTE * suit_of(card)
    to_play, holders = to_play >> place & below(_BYTE), holders >> place & below(_BYTE)
    unbeaten = _UNBEATEN[to_play, holders, count(suit), count(suit & above(card))]
    return has(heading(view), card) * float(unbeaten)


@compiled
def chance_later(view: State, out: Bitboard, card: int) -> float:
    """Estimate the chance that this card, if kept, wins a later trick."""
    suit = cards_of(suit_of(card))
    own_higher = count(view.hands[view.player] & suit & above(card))
    cashed = CASHED_ALONE + (CASHED - CASHED_ALONE) * (count(out & suit) > own_higher)
    return cashed * float(
        _OUTLASTS[view.players, count(out & suit), count(out & suit & above(card))]
    )


@compiled
def ramp(first: Lanes, last: Lanes, offset: Lanes, slope: int) -> tuple[Lanes, Lanes]:
    """Return the sums of `offset + slope * n` and of `n` times that, for `n` from first to last."""
    numbers = (last * (last + 1) - first * (first - 1)) / 2
    squares = (last * (last + 1) * (2 * last + 1) - first * (first - 1) * (2 * first - 1)) / 6
    return offset * (last - first + 1) + slope * numbers, offset * numbers + slope * squares


@compiled
def expected_points(
    view: State, tricks: int, threes: Lanes, loose_threes: Lanes, to_come: Lanes, half_width: Lanes
) -> Lanes:
    """Return the expected points with these tricks and 3s, and about `to_come` more tricks."""
    later = int(view.tricks_left) - 1
    to_come = at_most(to_come, later)
    banked = tricks + POINTS_PER_THREE * threes
    per_trick = 1 + POINTS_PER_THREE * LOOSE_THREES_CAUGHT * loose_threes / later
    escape = min(ESCAPE_PER_TRICK * (later - 1), BEST_ESCAPE)
    lost_on_a_threshold = (1 + view.penalty_factor) * (1 - escape)  # Forgone, and then subtracted.
    # Each count of further tricks weighs `half_width` less its distance from the estimate.
    peak = floor(to_come)
    fewest = at_least(ceiling(to_come - half_width), 0)
    most = at_most(floor(to_come + half_width), later)
    rising = ramp(fewest, peak, half_width - to_come, 1)
    falling = ramp(peak + 1, most, half_width + to_come, -1)
    weights = rising[0] + falling[0]
    total = banked * weights + per_trick * (rising[1] + falling[1])
    thresholds = int(view.penalty_counts) >> tricks & below(later + 1)
    for more in members(thresholds):
        weight = at_least(half_width - abs(more - to_come), 0.0)
        total = total - lost_on_a_threshold * weight * (banked + more * per_trick)
    return total / weights
