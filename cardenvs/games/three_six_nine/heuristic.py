"""The heuristic plays 3-6-9 as a club player would.

It counts the cards that are out, and from them the tricks that its hand should still take. Then
it weighs winning this trick against losing it, by where each would leave its final count and
its 3s. So it grabs tricks and 3s early, ducks just below a threshold, and fights its way off one.
"""

import math

import numpy as np

from cardenvs.core.bitboards import above, below, bit, has
from cardenvs.core.compiler.intrinsics import count, lowest, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import Bitboard, State
from cardenvs.games.state import left_of
from cardenvs.games.three_six_nine.rules import (
    MAX_PLAYERS,
    POINTS_PER_THREE,
    RANK_COUNT,
    THREES,
    cards_of,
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

_BITS_IN_A_SUITS_LENGTH = RANK_COUNT.bit_length()
# The chance that a card escapes the higher ones that are out, over the rounds that its suit lasts.
_PLAYERS, _OUT, _HIGHER = np.indices((MAX_PLAYERS + 1, RANK_COUNT + 1, RANK_COUNT + 1))
_ROUNDS = np.maximum(_OUT / np.maximum(_PLAYERS - 1, 1) - ROUNDS_LOST, 1)
_OUTLASTS = (1 - 1 / _ROUNDS) ** _HIGHER


@compiled
def heuristic(view: State) -> int:
    cards = legal(view)
    if count(cards) == 1:
        return lowest(cards)
    out = unseen(view)
    expected, variance = tricks_to_come(view, out)
    best_card, best_worth, last = lowest(cards), -math.inf, (-1.0, -1.0, False)
    for card in members(cards):
        spent, chance = chance_later(view, out, card), chance_now(view, out, card)
        if (spent, chance, has(THREES, card)) == last:
            continue  # It is worth just what the card below it is.
        last = spent, chance, has(THREES, card)
        deviation = math.sqrt(abs(variance - spent * (1 - spent)))
        worth = worth_of(view, out, card, chance, expected - spent, WIDTH_PER_DEVIATION * deviation)
        if worth > best_worth:
            best_card, best_worth = card, worth
    return best_card


@compiled
def worth_of(
    view: State, out: Bitboard, card: int, chance: float, to_come: float, half_width: float
) -> float:
    """Return the expected points after playing this card, which wins the trick with `chance`."""
    tricks, threes = int(view.tricks[view.player]), count(view.threes[view.player])
    loose_threes = count((out | view.hands[view.player] ^ bit(card)) & THREES)
    if_lost = expected_points(view, tricks, threes, loose_threes, to_come, half_width)
    if chance == 0:
        return if_lost
    threes += count((view.trick | bit(card)) & THREES)
    to_come *= 1 + WORTH_OF_THE_LEAD / (int(view.tricks_left) - 1)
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
def unbeaten(higher_cards: Bitboard, chance_of_each: float) -> float:
    """Return the chance that none of these cards is played to a trick."""
    chance, factor = 1.0, 1 - chance_of_each
    for place in range(_BITS_IN_A_SUITS_LENGTH):  # A power by squaring, with no jump to mispredict.
        chance *= 1 + (factor - 1) * has(count(higher_cards), place)
        factor *= factor
    return chance


@compiled
def chance_now(view: State, out: Bitboard, card: int) -> float:
    """Estimate the chance that this card wins the current trick."""
    if view.trick and not has(view.beating, card):
        return 0.0
    holders = still_to_play = 0
    for places in range(1, view.players):
        may_hold = not has(view.voids[left_of(view.player, view.players, places)], suit_of(card))
        holders += may_hold
        still_to_play += may_hold & (places < view.players - count(view.trick))
    suit = out & cards_of(suit_of(card))
    spread_over = max(count(suit) + SPARE_CARDS * still_to_play, holders, 1)
    return unbeaten(suit & above(card), still_to_play / spread_over)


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
def ramp(first: int, last: int, offset: float, slope: int) -> tuple[float, float]:
    """Return the sums of `offset + slope * n` and of `n` times that, for `n` from first to last."""
    numbers = (last * (last + 1) - first * (first - 1)) / 2
    squares = (last * (last + 1) * (2 * last + 1) - first * (first - 1) * (2 * first - 1)) / 6
    return offset * (last - first + 1) + slope * numbers, offset * numbers + slope * squares


@compiled
def expected_points(
    view: State, tricks: int, threes: int, loose_threes: int, to_come: float, half_width: float
) -> float:
    """Return the expected points with these tricks and 3s, and about `to_come` more tricks."""
    later = int(view.tricks_left) - 1
    to_come, half_width = min(to_come, later), max(half_width, 1.0)
    banked = tricks + POINTS_PER_THREE * threes
    per_trick = 1 + POINTS_PER_THREE * LOOSE_THREES_CAUGHT * loose_threes / later
    escape = min(ESCAPE_PER_TRICK * (later - 1), BEST_ESCAPE)
    lost_on_a_threshold = (1 + view.penalty_factor) * (1 - escape)  # Forgone, and then subtracted.
    # Each count of further tricks weighs `half_width` less its distance from the estimate.
    peak = int(to_come)
    fewest, most = max(math.ceil(to_come - half_width), 0), min(int(to_come + half_width), later)
    rising = ramp(fewest, peak, half_width - to_come, 1)
    falling = ramp(peak + 1, most, half_width + to_come, -1)
    weights = rising[0] + falling[0]
    total = banked * weights + per_trick * (rising[1] + falling[1])
    thresholds = int(view.penalty_counts) >> tricks & below(later + 1)
    for more in members(thresholds):
        weight = max(half_width - abs(more - to_come), 0.0)
        total -= lost_on_a_threshold * weight * (banked + more * per_trick)
    return total / weights
