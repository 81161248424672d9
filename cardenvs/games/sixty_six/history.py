"""A seat's history of a deal of 66: the dealer, its hand, the face-up card, moves and draws."""

import numpy as np

from cardenvs.core.bitboards import below, bit, has
from cardenvs.core.compiler.intrinsics import lowest, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, pick
from cardenvs.core.types import Bits, Key, State
from cardenvs.games.history import PADDING, tokens_for
from cardenvs.games.sixty_six.rules import (
    ACTION_COUNT,
    CARD_COUNT,
    EXCHANGE,
    FACE_UP,
    HAND_SIZE,
    PLAYERS,
    STATE,
    STOCK_SIZE,
    cards_shown_by,
    hand_size,
    partners,
)
from cardenvs.games.state import NO_CARD

TOKENS = tokens_for(ACTION_COUNT, CARD_COUNT, PLAYERS)
_ONE, _TWO = np.uint64(1), np.uint64(2)  # Unsigned places index faster.
_OPENING = 1 + HAND_SIZE + 1
SIZE = _OPENING + STATE["moves"].shape[0] + STOCK_SIZE // PLAYERS


@compiled
def write_history(s: State, seat: int, out: Bits) -> None:
    for each in range(SIZE):
        out[each] = PADDING
    out[0], dealt = TOKENS.dealer + (seat ^ s.dealer), int(s.dealt[seat])
    opening = 1 + hand_size(s) + 1
    for each in range(HAND_SIZE):  # A constant length. Any card too many is written over.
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
    """Each card takes a random place among those that the seat had received when it showed."""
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
    free, cards_played = below(hand_size(s)) << STOCK_SIZE, 0  # Above the depths in the stock.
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
