"""What a seat sees of 66. The observer comes first, then its opponent."""

import functools

from cardenvs.core.bitboards import below, bit
from cardenvs.core.compiler.intrinsics import choose, write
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
from cardenvs.core.types import Bits, State
from cardenvs.games.sixty_six.rules import (
    CARD_COUNT,
    FACE_UP,
    MARRIAGE,
    NO_TRICK_WIN,
    PLAYERS,
    ROYAL_MARRIAGE,
    STOCK_SIZE,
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
"""Only under the rules that make them matter."""
RULES_WITH_STAKES = ("count_at_close", "failed_close_extra", "first_lead_marriage")

Table, Seat, Hand, StockCard = TABLE.values, SEAT.values, HAND.values, STOCK_CARD.values
Stakes, _TABLE_SIZE, _SEAT_SIZE = STAKES.values, TABLE.size, SEAT.size


@functools.cache
def layouts(has_stakes: bool) -> tuple[Layout, Layout]:
    """Of an observation, and of `state()`."""
    observation = Layout((TABLE, 1), (SEAT, PLAYERS), *[(STAKES, 1)] * has_stakes)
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
