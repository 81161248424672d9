"""The suit network's compiled front end for 3-6-9, mirrored by `training.network.live_ranks`.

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
    flags(
        "by_higher", _CARDS, "the observer's cards, by how many live ones of the suit are higher"
    ),
    flags("by_lower", _CARDS, "the same, by how many are lower"),
    flags("beaten_by", _CARDS, "the same, by how many that the others hold are higher"),
    flags("beats", _CARDS, "the same, by how many that the others hold are lower"),
    flags("taking", _CARDS, "the live cards that would take the trick, by how many are higher"),
    flags("live_threes", _CARDS, "the live 3s, by how many live cards of the suit are higher"),
    flags("held", _CARDS, "for each suit that the observer holds, its length less one"),
    flags("out", _CARDS, "the same for the cards that the others hold together"),
    flags("live", _CARDS, "the same for all the live cards"),
    flags("suit_led", SUIT_COUNT, "the suit to follow; empty on lead"),
    flags("own_threes", SUIT_COUNT, "suits of the 3s that the observer holds"),
    flags("other_threes", SUIT_COUNT, "suits of those that the others hold"),
    flags("table_threes", SUIT_COUNT, "suits of those on the table"),
    one_hot("tricks_left", MAX_TRICKS, "tricks left in the deal, this one included"),
    binary("deals_left", 4, "deals left in the episode, this one included"),
    one_hot("winning", MAX_PLAYERS - 1, "whose card is best so far; between tricks, who leads"),
    one_hot("on_table", MAX_PLAYERS - 1, "how many cards are on the table"),
    one_hot("at_stake", SUIT_COUNT, "how many of them are 3s"),
    one_hot("most_tricks", MAX_TRICKS, "the observer's tricks and its cards, added up"),
)
SEAT = Section(
    flags("voids", SUIT_COUNT, "suits that the seat has failed to follow"),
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
    """Return a bit index: the start of the card's suit, plus the suit's cards in `counted`."""
    suit = suit_of(card)
    return suit * RANK_COUNT + count(counted & cards_of(suit))


@compiled
def _by_higher(cards: Bitboard, live: Bitboard) -> Bitboard:
    places = 0
    for card in members(cards):
        places |= bit(_place(card, live & above(card)))
    return places


@compiled
def _lengths(cards: Bitboard) -> Bitboard:
    places = 0
    for suit in range(SUIT_COUNT):
        places |= bit(count(cards & cards_of(suit))) >> 1 << suit * RANK_COUNT
    return places


@subroutine
def write_inputs(seen: Bits, players: int, inputs: Bits, outputs: Ints) -> None:
    """Write the inputs for an observation, and the output that each card of the hand reads."""
    hand, trick, beating = _field(seen, _HAND), _field(seen, _TRICK), _field(seen, _BEATING)
    live = CARDS_IN_USE[players]
    for seat in range(players):
        live &= ~_seat_field(seen, _PLAYED, seat)
    others, touching = live & ~hand, touching_the_next_lower(hand, live, beating)
    by_higher = by_lower = beaten_by = beats = output = 0
    for card in members(hand):
        place = _place(card, live & above(card))
        outputs[card] = output = choose(has(touching, card), output, place)
        by_higher |= bit(place)
        by_lower |= bit(_place(card, live & below(card)))
        beaten_by |= bit(_place(card, others & above(card)))
        beats |= bit(_place(card, others & below(card)))
    table = Table(
        by_higher=by_higher,
        by_lower=by_lower,
        beaten_by=beaten_by,
        beats=beats,
        taking=_by_higher(beating & live, live),
        live_threes=_by_higher(THREES & live, live),
        held=_lengths(hand),
        out=_lengths(others),
        live=_lengths(live),
        suit_led=_field(seen, _SUIT_LED),
        own_threes=suits_in(hand & THREES),
        other_threes=suits_in(others & THREES),
        table_threes=suits_in(trick & THREES),
        tricks_left=_field(seen, _TRICKS_LEFT),
        deals_left=_field(seen, _DEALS_LEFT),
        winning=_field(seen, _WINNING),
        on_table=bit(count(trick)) & below(MAX_PLAYERS),
        at_stake=bit(count(trick & THREES)),
        most_tricks=_seat_field(seen, _TRICKS, 0) << count(hand) & below(MAX_TRICKS + 1),
    )
    write(inputs, 0, table)
    for seat in range(players):
        about = Seat(
            voids=_seat_field(seen, _VOIDS, seat),
            tricks=_seat_field(seen, _TRICKS, seat),
            score=_seat_field(seen, _SCORE, seat),
            threes=bit(count(_seat_field(seen, _THREES, seat))),
        )
        write(inputs, _TABLE_SIZE + seat * _SEAT_SIZE, about)
