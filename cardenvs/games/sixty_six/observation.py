"""This module writes a seat's observation, its history and the hidden cards in 66.

Where fields repeat for each seat, the observer comes first.
"""

import functools

import numpy as np

from cardenvs.core.bitboards import below, bit, has
from cardenvs.core.compiler.intrinsics import choose, lowest, members, write
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.layout import (
    Layout,
    Section,
    binary,
    flag,
    flags,
    tally,
    tally_marks,
    thermometer,
)
from cardenvs.core.streams import draw, pick
from cardenvs.core.types import Bits, Key, State
from cardenvs.games.history import PADDING, tokens_for
from cardenvs.games.sixty_six.rules import (
    ACTION_COUNT,
    CARD_COUNT,
    EXCHANGE,
    FACE_UP,
    HAND_SIZE,
    MARRIAGE,
    NO_TRICK_WIN,
    PLAYERS,
    ROYAL_MARRIAGE,
    STATE,
    STOCK_SIZE,
    cards_shown_by,
    hand_size,
    partners,
)
from cardenvs.games.state import MAX_DEALS, NO_CARD, places_between

TABLE = Section(
    flags("hand", CARD_COUNT, "the observer's cards"),
    flags("led", CARD_COUNT, "the card on the table; empty on lead"),
    flags("trumps", CARD_COUNT, "the six trumps, wherever they are"),
    flags("face_up", CARD_COUNT, "the card under the stock, closed or not; empty once drawn"),
    thermometer("draws_left", STOCK_SIZE // PLAYERS, "half the cards in the stock"),
    binary("deals_left", MAX_DEALS.bit_length(), "under `max_deals`, this one included; else 0"),
)
SEAT = Section(
    flags("played", CARD_COUNT, "the seat's cards played in this deal, this trick included"),
    flags("shown", CARD_COUNT, "cards that both know it holds: a marriage's half, a face-up card"),
    thermometer("tricks", CARD_COUNT // PLAYERS, "its tricks in this deal"),
    flag("to_move", "it is to move"),
    flag("closer", "it closed the stock"),
    flag("dealer", "it dealt"),
    flags("ruled_out", CARD_COUNT, "cards that its moves prove it does not hold"),
    tally("card_points", "its card points in this deal"),
    tally("score", "its game points from the finished deals"),
)
HAND = Section(flags("hands", CARD_COUNT, "the seat's cards"))
STOCK_CARD = Section(flags("stock", CARD_COUNT, "a card of the stock, from the top"))

STAKES = Section(
    thermometer(
        "worth_at_close", NO_TRICK_WIN, "what beating the closer's opponent was worth then"
    ),
    thermometer(
        "pending", ROYAL_MARRIAGE // MARRIAGE, "the non-dealer's uncounted marriage, in 20s"
    ),
)
"""An observation has this section only under one of the `RULES_WITH_STAKES`."""
RULES_WITH_STAKES = ("count_at_close", "failed_close_extra", "first_lead_marriage")

Table, Seat, Hand, StockCard = TABLE.values, SEAT.values, HAND.values, STOCK_CARD.values
Stakes, _TABLE_SIZE, _SEAT_SIZE = STAKES.values, TABLE.size, SEAT.size

TOKENS = tokens_for(ACTION_COUNT, CARD_COUNT, PLAYERS)
_ONE, _TWO = np.uint64(1), np.uint64(2)  # Unsigned places index faster.
_OPENING_TOKENS = 1 + HAND_SIZE + 1  # The dealer, the hand, and the face-up card.
SIZE = _OPENING_TOKENS + STATE["moves"].shape[0] + STOCK_SIZE // PLAYERS  # Of a history.


@functools.cache
def layouts(has_stakes: bool) -> tuple[Layout, Layout]:
    """Return the layouts of an observation and of `state()`."""
    stakes = [(STAKES, 1)] if has_stakes else []
    observation = Layout((TABLE, 1), (SEAT, PLAYERS), *stakes)
    return observation, Layout(*observation.parts, (HAND, PLAYERS), (STOCK_CARD, STOCK_SIZE))


@compiled
def observe(s: State, seat: int, out: Bits) -> None:
    table = Table(
        hand=s.hands[seat],
        led=bit(s.led - NO_CARD) >> 1,  # Empty for NO_CARD, without a jump.
        trumps=s.trumps,
        face_up=choose(s.stock_size > 0, bit(s.stock[FACE_UP]), 0),
        draws_left=below(s.stock_size // PLAYERS),
        deals_left=max(s.max_deals - s.deal, 0),
    )
    write(out, 0, table)
    for other in range(PLAYERS):
        about = Seat(
            played=s.played[other],
            shown=s.shown[other],
            tricks=below(s.tricks[other]),
            to_move=other == s.player,
            closer=other == s.closer,
            dealer=other == s.dealer,
            ruled_out=s.ruled_out[other],
            card_points=tally_marks(s.card_points[other]),
            score=tally_marks(s.scores[other]),
        )
        write(out, _TABLE_SIZE + places_between(seat, other, PLAYERS) * _SEAT_SIZE, about)
    if s.has_stakes:
        stakes = Stakes(below(s.worth_at_close), below(s.pending // MARRIAGE))
        write(out, _TABLE_SIZE + PLAYERS * _SEAT_SIZE, stakes)


@compiled
def disclose(s: State, seat: int, out: Bits) -> None:
    for other in range(PLAYERS):
        write(out, places_between(seat, other, PLAYERS) * CARD_COUNT, Hand(s.hands[other]))
    for depth in range(STOCK_SIZE):
        card = bit(s.stock[s.stock_size - 1 - depth]) if depth < s.stock_size else 0
        write(out, (PLAYERS + depth) * CARD_COUNT, StockCard(card))


@compiled
def write_history(s: State, seat: int, out: Bits) -> None:
    for each in range(SIZE):
        out[each] = PADDING
    out[0], dealt = TOKENS.dealer + (seat ^ s.dealer), int(s.dealt[seat])
    opening = 1 + hand_size(s) + 1
    for each in range(HAND_SIZE):  # Constant, to unroll. A short hand's extra is overwritten.
        out[1 + each] = TOKENS.received + lowest(dealt | bit(CARD_COUNT))
        dealt &= dealt - 1
    out[opening - 1] = TOKENS.face_up + s.turned
    move, place = np.uint64(0), np.uint64(opening)
    for drawn in members(s.drawn[seat]):
        while s.moves[move] >= EXCHANGE:
            out[place], move, place = s.moves[move], move + _ONE, place + _ONE
        out[place], out[place + _ONE] = s.moves[move], s.moves[move + _ONE]
        out[place + _TWO] = TOKENS.received + s.stock[np.uint64(STOCK_SIZE - 1 - drawn)]
        move, place = move + _TWO, place + _TWO + _ONE
    for later in range(move, s.move_count):
        out[place], place = s.moves[later], place + _ONE


@compiled
def recall(s: State, seat: int, key: Key) -> None:
    """For a sampled hand, make up which cards the seat was dealt and when it drew the others.

    Each card takes a random place among those that the seat had received when the card was shown.
    """
    if s.dealt[seat]:
        return
    exchanged = s.stock[FACE_UP] != s.turned and has(s.hands[seat] | s.played[seat], s.turned)
    unplaced = (s.hands[seat] | s.played[seat]) & ~bit(s.turned)
    unplaced = unplaced | s.lowest_trump if exchanged else unplaced & ~bit(s.stock[FACE_UP])
    to_draw, first_depth = 0, STOCK_SIZE - PLAYERS * hand_size(s)
    for depth in members(s.drawn[seat]):
        drawn = int(s.stock[STOCK_SIZE - 1 - depth])
        if drawn == NO_CARD:
            to_draw |= bit(depth)
        elif depth < STOCK_SIZE - 1:
            unplaced &= ~bit(drawn)
    # The free places: a bit for each depth in the stock, and above those the hand as dealt.
    free, cards_played = below(hand_size(s)) << STOCK_SIZE, 0
    for move in range(int(s.move_count) + 1):
        is_past = move < s.move_count
        showing = unplaced & cards_shown_by(s, s.moves[move]) if is_past else unplaced
        for card in members(showing):
            spot = lowest(pick(free, draw(key, card)))
            if spot < STOCK_SIZE:
                s.stock[STOCK_SIZE - 1 - spot] = card
            else:
                s.dealt[seat] |= bit(card)
            free ^= bit(spot)
        unplaced ^= showing
        could_marry = cards_played > 0 or s.first_lead_marriage
        if is_past and s.auto_marriage and could_marry and cards_played % PLAYERS == 0:
            # Half of a marriage was led without declaring, so the other half came later.
            for card in members(unplaced & partners(s.played[seat] & bit(s.moves[move]))):
                if to_draw:
                    s.stock[STOCK_SIZE - 1 - lowest(to_draw)] = card
                    unplaced, to_draw = unplaced ^ bit(card), to_draw ^ bit(lowest(to_draw))
        cards_played += is_past and s.moves[move] < EXCHANGE
        drawn_by_now = to_draw & below(first_depth + cards_played - cards_played % PLAYERS)
        free, to_draw = free | drawn_by_now, to_draw ^ drawn_by_now
