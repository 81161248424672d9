"""This module writes a seat's observation, its history and the hidden cards in 3-6-9.

Where fields repeat for each seat, they run leftwards from the observer, who comes first.
"""

import numpy as np

from cardenvs.core.bitboards import below, bit
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import choose, copy_padded, members, write
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.layout import Layout, Section, binary, flags, one_hot
from cardenvs.core.types import Bits, Key, State
from cardenvs.games.history import PADDING, tokens_for
from cardenvs.games.state import places_between
from cardenvs.games.three_six_nine.rules import ACTION_COUNT, DECK, MAX_PLAYERS, MAX_TRICKS

SCORE_BITS = 10

TABLE = Section(
    flags("hand", len(DECK), "the observer's cards"),
    flags("trick", len(DECK), "the cards on the table"),
    flags("beating", len(DECK), "the cards that would beat them, wherever they are"),
    flags("suit_led", SUIT_COUNT, "the suit to follow; empty on lead"),
    one_hot("tricks_left", MAX_TRICKS, "tricks left in the deal, this one included"),
    binary("deals_left", 4, "deals left in the episode, this one included"),
    one_hot("winning", MAX_PLAYERS - 1, "whose card is best so far; between tricks, who leads"),
    one_hot("dealer", MAX_PLAYERS - 1, "who dealt"),
)
SEAT = Section(
    flags("played", len(DECK), "the seat's cards played in this deal, this trick included"),
    flags("voids", SUIT_COUNT, "suits that it has failed to follow"),
    one_hot("tricks", MAX_TRICKS, "its tricks in this deal"),
    binary("score", SCORE_BITS, "its total from the finished deals", signed=True),
    flags("threes", SUIT_COUNT, "suits of the 3s that it has captured"),
)
HAND = Section(flags("hands", len(DECK), "the seat's cards"))

Table, Seat, Hand = TABLE.values, SEAT.values, HAND.values
_TABLE_SIZE, _SEAT_SIZE, _HAND_SIZE = TABLE.size, SEAT.size, HAND.size

TOKENS = tokens_for(ACTION_COUNT, len(DECK), MAX_PLAYERS)


def layouts(players: int) -> tuple[Layout, Layout]:
    """Return the layouts of an observation and of `state()`."""
    observation = Layout((TABLE, 1), (SEAT, players))
    return observation, Layout(*observation.parts, (HAND, players))


@compiled
def observe(s: State, seat: int, out: Bits) -> None:
    players = s.players
    table = Table(
        hand=s.hands[seat],
        trick=s.trick,
        beating=s.beating,
        suit_led=choose(s.trick != 0, bit(s.suit_led), 0),
        tricks_left=bit(s.tricks_left),
        deals_left=s.max_deals - s.deal,
        winning=bit(places_between(seat, s.winning, players)),
        dealer=bit(places_between(seat, s.dealer, players)),
    )
    write(out, 0, table)
    for other in range(MAX_PLAYERS):  # A constant length, so that this is unrolled.
        if other < players:
            about = Seat(
                played=s.played[other],
                voids=s.voids[other],
                tricks=bit(s.tricks[other]),
                score=s.scores[other] & below(SCORE_BITS),
                threes=s.threes[other],
            )
            write(out, _TABLE_SIZE + places_between(seat, other, players) * _SEAT_SIZE, about)


@compiled
def disclose(s: State, seat: int, out: Bits) -> None:
    for other in range(s.players):
        write(out, places_between(seat, other, s.players) * _HAND_SIZE, Hand(s.hands[other]))


@compiled
def recall(s: State, seat: int, key: Key) -> None:
    pass  # A seat was dealt what it holds and what it has played.


@compiled
def write_history(s: State, seat: int, out: Bits) -> None:
    out[0], place = TOKENS.dealer + places_between(seat, s.dealer, s.players), np.uint64(1)
    for card in members(s.hands[seat] | s.played[seat]):
        out[place] = TOKENS.received + card
        place += np.uint64(1)
    copy_padded(out[place:], s.moves, s.move_count, PADDING)
