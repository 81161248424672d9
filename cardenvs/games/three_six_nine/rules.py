"""These are the rules of 3-6-9, as compiled functions on one state."""

import numpy as np

from cardenvs.core.bitboards import above, bit, has, preferring
from cardenvs.core.cards import SUIT_COUNT, Deck
from cardenvs.core.compiler.intrinsics import choose, count
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, pick_several
from cardenvs.core.types import Bitboard, Bits, Key, State
from cardenvs.games.state import left_of, state_dtype

DECK = Deck("23456789TJQKA")
RANK_COUNT = len(DECK.ranks)
ACTION_COUNT = len(DECK)
ONE_SUIT = (1 << RANK_COUNT) - 1
DECK_CARDS, THREES, ACES = DECK.cards, DECK.rank("3"), DECK.rank("A")
POINTS_PER_THREE = 3
ZERO_SUM = False

MIN_PLAYERS, MAX_PLAYERS = 3, 5
MAX_TRICKS = len(DECK) // MIN_PLAYERS
DEALS_IN_A_MATCH = {3: 9, 4: 12, 5: 10}
_LEFT_OUT = {3: ["2H"], 4: [], 5: ["2H", "2D"]}
CARDS_IN_USE = tuple(
    DECK.cards ^ DECK.bitboard(*_LEFT_OUT.get(players, [])) for players in range(MAX_PLAYERS + 1)
)

STATE = state_dtype(
    MAX_PLAYERS,
    len(DECK),
    ("penalty_counts", np.int32),  # A bitboard of trick counts.
    ("penalty_factor", np.int8),
    ("hand_size", np.int8),
    ("tricks_left", np.int8),  # The current one included.
    ("threes", np.int8, (MAX_PLAYERS,)),  # The suits of the 3s that each seat has captured.
    ("voids", np.int8, (MAX_PLAYERS,)),  # The suits that each seat has failed to follow.
    ("trick", np.int64),  # The cards on the table; 0 between tricks.
    ("beating", np.int64),  # The cards that would beat them.
    ("suit_led", np.uint8),
    ("leader", np.uint8),
    ("winning", np.uint8),  # Whose card is the best so far.
)


@compiled
def suit_of(card: int) -> int:
    return int(np.uint64(card) // np.uint64(RANK_COUNT))


@compiled
def cards_of(suit: int) -> Bitboard:
    return ONE_SUIT << (RANK_COUNT * int(suit))


@compiled
def suits_in(cards: Bitboard) -> Bitboard:
    suits = 0
    for suit in range(SUIT_COUNT):
        suits |= choose(cards & cards_of(suit) != 0, bit(suit), 0)
    return suits


@compiled
def shuffle(s: State, key: Key) -> None:
    undealt = CARDS_IN_USE[s.players]
    for seat in range(s.players - 1):
        s.hands[seat] = pick_several(undealt, s.hand_size, draw(key, seat))
        undealt ^= s.hands[seat]
    s.hands[s.players - 1] = undealt


@compiled
def lay_out(s: State, cards: Bits) -> None:
    for seat in range(s.players):
        s.hands[seat] = 0
        for place in range(s.hand_size):
            s.hands[seat] |= bit(cards[seat * s.hand_size + place])


@compiled
def begin_deal(s: State) -> None:
    s.tricks_left = s.hand_size
    for seat in range(MAX_PLAYERS):
        s.threes[seat] = s.voids[seat] = 0
    clear_table(s, s.player)


@compiled
def clear_table(s: State, leader: int) -> None:
    s.trick = s.beating = s.suit_led = 0
    s.player = s.leader = s.winning = leader


@compiled
def legal(s: State) -> Bitboard:
    to_follow = choose(s.trick != 0, cards_of(s.suit_led), 0)
    return preferring(to_follow, s.hands[s.player])


@compiled
def next_higher(cards: Bitboard, live: Bitboard) -> Bitboard:
    """Return the next higher live card in each card's suit. A carry skips those that are gone."""
    return (((cards & ~ACES) << 1) + (DECK_CARDS & ~live & ~ACES)) & live


@compiled
def touching_the_next_lower(hand: Bitboard, live: Bitboard, beating: Bitboard) -> Bitboard:
    """Return the cards of a hand that are equivalent to its next lower one, now and later.

    No live card lies between the two, neither is a 3, and both or neither would take the trick.
    """
    taking, ducking = hand & ~THREES & beating, hand & ~THREES & ~beating
    return next_higher(taking, live) & taking | next_higher(ducking, live) & ducking


@compiled
def distinct(s: State) -> Bitboard:
    live = CARDS_IN_USE[s.players]
    for seat in range(MAX_PLAYERS):
        live &= ~s.played[seat]
    cards = legal(s)
    return cards & ~touching_the_next_lower(cards, live, s.beating)


@compiled
def heading(s: State) -> Bitboard:
    return choose(s.trick != 0, s.beating, CARDS_IN_USE[s.players])


@compiled
def cards_shown_by(s: State, card: int) -> Bitboard:
    return bit(card)


@compiled
def play(s: State, card: int) -> None:
    seat = s.player
    if s.trick == 0:
        s.suit_led = suit_of(card)
        s.beating = cards_of(s.suit_led) & above(card)
    else:
        takes_over = has(s.beating, card)
        s.winning = choose(takes_over, seat, s.winning)
        s.beating = choose(takes_over, s.beating & above(card), s.beating)
        s.voids[seat] |= choose(has(cards_of(s.suit_led), card), 0, bit(s.suit_led))
    s.hands[seat] ^= bit(card)
    s.played[seat] |= bit(card)
    s.trick |= bit(card)
    s.player = left_of(seat, s.players)
    if count(s.trick) == s.players:
        finish_trick(s)


@compiled
def points_so_far(s: State, seat: int) -> int:
    return int(s.tricks[seat]) + POINTS_PER_THREE * count(s.threes[seat])


@compiled
def finish_trick(s: State) -> None:
    s.tricks[s.winning] += 1
    s.threes[s.winning] |= suits_in(s.trick & THREES)
    s.tricks_left -= 1
    clear_table(s, s.winning)
    if s.tricks_left == 0:
        s.deal_over = True
        for seat in range(s.players):
            points = points_so_far(s, seat)
            s.points[seat] = choose(
                has(s.penalty_counts, s.tricks[seat]), -s.penalty_factor * points, points
            )


@compiled
def next_dealer(s: State) -> int:
    return left_of(s.dealer, s.players)


@compiled
def target_reached(s: State) -> bool:
    return False  # A match is a fixed number of deals.
