"""The suit network's front end in 3-6-9, compiled. `training.torch_live_ranks` is its twin.

Once the ace and king of a suit are gone, its queen is an ace. So the network is shown each card by
its place among the live cards, which are those still held, and it chooses among places too.
Touching cards share a place to choose, since they are one move. Only the observation is read.
"""

import functools

from cardenvs.core.bitboards import above, below, bit, has
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import choose, count, members, read, write
from cardenvs.core.compiler.jit import compiled, subroutine
from cardenvs.core.layout import Layout, Section, binary, flags, one_hot
from cardenvs.core.types import Bitboard, Bits, Ints
from cardenvs.games.three_six_nine import observation
from cardenvs.games.three_six_nine.observation import SCORE_BITS
from cardenvs.games.three_six_nine.rules import (
    CARDS_IN_USE,
    DECK,
    MAX_PLAYERS,
    MAX_TRICKS,
    RANK_COUNT,
    THREES,
    cards_of,
    suit_of,
    suits_in,
    touching_the_next_lower,
)

_CARDS = len(DECK)
TABLE = Section(
    flags("hand", _CARDS, "the observer's cards, by how many live cards of the suit are higher"),
    flags("hand_from_below", _CARDS, "the same, by how many are lower"),
    flags("beaten_by", _CARDS, ""),
    flags("beats", _CARDS, ""),
    flags("others", _CARDS, "the live cards that the others hold, placed like `hand`"),
    flags("beating", _CARDS, "the live cards that would take the trick over, likewise"),
    flags("live_threes", _CARDS, ""),
    flags("held", _CARDS, ""),
    flags("out", _CARDS, ""),
    flags("suit_led", SUIT_COUNT, "the suit to follow; empty on lead"),
    flags("own_threes", SUIT_COUNT, ""),
    flags("other_threes", SUIT_COUNT, ""),
    flags("table_threes", SUIT_COUNT, ""),
    one_hot("tricks_left", MAX_TRICKS, "tricks left in the deal, this one included"),
    binary("deals_left", 4, "deals left in the episode, this one included"),
    one_hot("winning", MAX_PLAYERS - 1, "whose card is best so far; between tricks, who leads"),
    one_hot("on_table", MAX_PLAYERS - 1, ""),
    one_hot("at_stake", SUIT_COUNT, ""),
    one_hot("most_tricks", MAX_TRICKS, ""),
)
SEAT = Section(
    flags("played", _CARDS, ""),
    flags("gaps", _CARDS, ""),
    flags("spent", _CARDS, ""),
    flags("voids", SUIT_COUNT, "suits that it has failed to follow"),
    one_hot("tricks", MAX_TRICKS, "its tricks in this deal"),
    binary("score", SCORE_BITS, "its total from the finished deals", signed=True),
    one_hot("threes", SUIT_COUNT, "how many 3s it has captured"),
)
Table, Seat, _TABLE_SIZE, _SEAT_SIZE = TABLE.values, SEAT.values, TABLE.size, SEAT.size

_SEEN_TABLE, _SEEN_SEAT = observation.TABLE, observation.SEAT
_HAND, _TRICK, _BEATING, _SUIT_LED, _TRICKS_LEFT, _DEALS_LEFT, _WINNING, _ = _SEEN_TABLE.spans
_PLAYED, _VOIDS, _TRICKS, _SCORE, _THREES = _SEEN_SEAT.spans
_SEEN_TABLE_SIZE, _SEEN_SEAT_SIZE = _SEEN_TABLE.size, _SEEN_SEAT.size


@functools.cache
def layout(players: int) -> Layout:
    return Layout((TABLE, 1), (SEAT, players))


@compiled
def _field(seen: Bits, span: tuple[int, int], start: int = 0) -> Bitboard:
    return read(seen, start + span[0]) & below(span[1])


@compiled
def _seat_field(seen: Bits, span: tuple[int, int], seat: int) -> Bitboard:
    return _field(seen, span, _SEEN_TABLE_SIZE + seat * _SEEN_SEAT_SIZE)


@compiled
def _place(card: int, counted: Bitboard) -> int:
    suit = suit_of(card)
    return suit * RANK_COUNT + count(counted & cards_of(suit))


@compiled
def _by_higher(cards: Bitboard, among: Bitboard) -> Bitboard:
    places = 0
    for card in members(cards):
        places |= bit(_place(card, among & above(card)))
    return places


@compiled
def _by_lower(cards: Bitboard, among: Bitboard) -> Bitboard:
    places = 0
    for card in members(cards):
        places |= bit(_place(card, among & below(card)))
    return places


@compiled
def _lengths(cards: Bitboard) -> Bitboard:
    places = 0
    for suit in range(SUIT_COUNT):
        places |= bit(count(cards & cards_of(suit))) >> 1 << suit * RANK_COUNT
    return places


@subroutine
def write_inputs(seen: Bits, players: int, inputs: Bits, outputs: Ints) -> None:
    hand, trick, beating = _field(seen, _HAND), _field(seen, _TRICK), _field(seen, _BEATING)
    live = CARDS_IN_USE[players]
    for seat in range(players):
        live &= ~_seat_field(seen, _PLAYED, seat)
    others = live & ~hand
    table = Table(
        hand=_by_higher(hand, live),
        hand_from_below=_by_lower(hand, live),
        beaten_by=_by_higher(hand, others),
        beats=_by_lower(hand, others),
        others=_by_higher(others, live),
        beating=_by_higher(beating & live, live),
        live_threes=_by_higher(THREES & live, live),
        held=_lengths(hand),
        out=_lengths(others),
        suit_led=_field(seen, _SUIT_LED),
        own_threes=suits_in(hand & THREES),
        other_threes=suits_in(others & THREES),
        table_threes=suits_in(trick & THREES),
        tricks_left=_field(seen, _TRICKS_LEFT),
        deals_left=_field(seen, _DEALS_LEFT),
        winning=_field(seen, _WINNING),
        on_table=bit(count(trick)),
        at_stake=bit(count(trick & THREES)),
        most_tricks=_seat_field(seen, _TRICKS, 0) << count(hand) & below(MAX_TRICKS + 1),
    )
    write(inputs, 0, table)
    for seat in range(players):
        played = _seat_field(seen, _PLAYED, seat)
        about = Seat(
            played=played,
            gaps=_by_higher(played, live),
            spent=_lengths(played),
            voids=_seat_field(seen, _VOIDS, seat),
            tricks=_seat_field(seen, _TRICKS, seat),
            score=_seat_field(seen, _SCORE, seat),
            threes=bit(count(_seat_field(seen, _THREES, seat))),
        )
        write(inputs, _TABLE_SIZE + seat * _SEAT_SIZE, about)
    touching = touching_the_next_lower(hand, live, beating)
    output = 0
    for card in members(hand):
        output = choose(has(touching, card), output, _place(card, live & above(card)))
        outputs[card] = output
