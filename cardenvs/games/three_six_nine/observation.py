"""What a seat sees of 3-6-9. Seats run leftwards from the observer, who comes first."""

from cardenvs.core.bitboards import below, bit
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.jit import compiled
from cardenvs.core.layout import Layout, Section, binary, flag, flags, one_hot, thermometer
from cardenvs.core.machine import choose, overlay, spread
from cardenvs.core.types import Bits, Record
from cardenvs.games.record import left_of
from cardenvs.games.three_six_nine.rules import DECK, MAX_TRICKS

TABLE = Section(
    flags("hand", len(DECK), "the observer's cards"),
    flags("trick", len(DECK), "the cards on the table"),
    flags("beating", len(DECK), "the cards that would beat them, wherever they are"),
    flags("suit_led", SUIT_COUNT, "the suit to follow; empty on lead"),
    thermometer("tricks_left", MAX_TRICKS, "tricks left in the deal, this one included"),
    binary("deals_left", 4, "deals left in the episode, this one included"),
)
SEAT = Section(
    flags("played", len(DECK), "the seat's cards played in this deal, this trick included"),
    flags("voids", SUIT_COUNT, "suits that it has failed to follow"),
    flags("threes", SUIT_COUNT, "suits of the 3s that it has captured"),
    one_hot("tricks", MAX_TRICKS, "its tricks in this deal"),
    binary("score", 10, "its total before this deal", signed=True),
    flag("leader", "it led, or is to lead, this trick"),
    flag("winning", "its card is the best on the table"),
    flag("dealer", "it dealt"),
)
HAND = Section(flags("hands", len(DECK), "the seat's cards"))

_TABLE, _SEAT, _HAND = TABLE.dtype, SEAT.dtype, HAND.dtype
_TABLE_SIZE, _SEAT_SIZE, _HAND_SIZE = TABLE.size, SEAT.size, HAND.size


def layouts(players: int) -> tuple[Layout, Layout]:
    """Of an observation, and of `state()`."""
    observation = Layout((TABLE, 1), (SEAT, players))
    return observation, Layout(*observation.parts, (HAND, players))


@compiled
def observe(s: Record, seat: int, out: Bits) -> None:
    in_trick = s.trick != 0
    table = overlay(out, 0, _TABLE)
    spread(table.hand, s.hands[seat])
    spread(table.trick, s.trick)
    spread(table.beating, s.beating)
    spread(table.suit_led, choose(in_trick, bit(s.suit_led), 0))
    spread(table.tricks_left, below(s.tricks_left))
    spread(table.deals_left, s.max_deals - s.deal)
    for place in range(s.players):
        other = left_of(seat, s.players, place)
        about = overlay(out, _TABLE_SIZE + place * _SEAT_SIZE, _SEAT)
        spread(about.played, s.played[other])
        spread(about.voids, s.voids[other])
        spread(about.threes, s.threes[other])
        spread(about.tricks, bit(s.tricks[other]))
        spread(about.score, s.scores[other])
        about.leader[0] = other == s.leader
        about.winning[0] = in_trick & (other == s.winning)
        about.dealer[0] = other == s.dealer


@compiled
def disclose(s: Record, seat: int, out: Bits) -> None:
    for place in range(s.players):
        hand = overlay(out, place * _HAND_SIZE, _HAND)
        spread(hand.hands, s.hands[left_of(seat, s.players, place)])
