"""What a seat sees of 66. The observer comes first, then its opponent."""

from cardenvs.core.bitboards import below, bit
from cardenvs.core.jit import compiled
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
from cardenvs.core.machine import choose, overlay, spread
from cardenvs.core.types import Bits, Record
from cardenvs.games.record import MAX_DEALS, NO_CARD, left_of
from cardenvs.games.sixty_six.rules import CARD_COUNT, FACE_UP, PLAYERS, STOCK_SIZE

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
    flags("ruled_out", CARD_COUNT, "cards that its moves prove it does not hold"),
    tally("card_points", "its card points in this deal"),
    thermometer("tricks", CARD_COUNT // PLAYERS, "its tricks in this deal"),
    tally("score", "its game points before this deal"),
    flag("to_move", "it is to move"),
    flag("closer", "it closed the stock"),
    flag("dealer", "it dealt"),
)
HAND = Section(flags("hands", CARD_COUNT, "the seat's cards"))
STOCK_CARD = Section(flags("stock", CARD_COUNT, "a card of the stock, from the top"))

OBSERVATION = Layout((TABLE, 1), (SEAT, PLAYERS))
FULL_STATE = Layout(*OBSERVATION.parts, (HAND, PLAYERS), (STOCK_CARD, STOCK_SIZE))

_TABLE, _SEAT, _HAND, _STOCK_CARD = TABLE.dtype, SEAT.dtype, HAND.dtype, STOCK_CARD.dtype
_TABLE_SIZE, _SEAT_SIZE = TABLE.size, SEAT.size


@compiled
def observe(s: Record, seat: int, out: Bits) -> None:
    table = overlay(out, 0, _TABLE)
    spread(table.hand, s.hands[seat])
    spread(table.led, choose(s.led == NO_CARD, 0, bit(max(s.led, 0))))
    spread(table.trumps, s.trumps)
    spread(table.face_up, choose(s.stock_size > 0, bit(s.stock[FACE_UP]), 0))
    spread(table.draws_left, below(s.stock_size // PLAYERS))
    spread(table.deals_left, max(s.max_deals - s.deal, 0))
    for place in range(PLAYERS):
        other = left_of(seat, PLAYERS, place)
        about = overlay(out, _TABLE_SIZE + place * _SEAT_SIZE, _SEAT)
        spread(about.played, s.played[other])
        spread(about.shown, s.shown[other])
        spread(about.ruled_out, s.ruled_out[other])
        spread(about.card_points, tally_marks(s.card_points[other]))
        spread(about.tricks, below(s.tricks[other]))
        spread(about.score, tally_marks(s.scores[other]))
        about.to_move[0] = other == s.player
        about.closer[0] = other == s.closer
        about.dealer[0] = other == s.dealer


@compiled
def disclose(s: Record, seat: int, out: Bits) -> None:
    for place in range(PLAYERS):
        hand = overlay(out, place * CARD_COUNT, _HAND)
        spread(hand.hands, s.hands[left_of(seat, PLAYERS, place)])
    for depth in range(STOCK_SIZE):
        card = overlay(out, (PLAYERS + depth) * CARD_COUNT, _STOCK_CARD)
        spread(card.stock, bit(s.stock[s.stock_size - 1 - depth]) if depth < s.stock_size else 0)
