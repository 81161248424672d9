"""This module hides the cards of 3-6-9 from a seat, and samples them uniformly given its view.

Unseen cards of the suits in which a rival is void go out first, one by one from the highest. A
table counts, for every way the other hands could still have room, the deals that fill them without
breaking a void. Giving each card to a seat in proportion to those counts is exact and never has to
start again. The other cards are then simply shuffled into the room that is left.
"""

from cardenvs.core.bitboards import bit, has
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import choose, count, highest, lowest, members, nth_bit
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, fraction, pick_several
from cardenvs.core.types import Bitboard, Bits, Floats, Key, State
from cardenvs.games.state import left_of
from cardenvs.games.three_six_nine.rules import (
    ACTION_COUNT,
    CARDS_IN_USE,
    DECK,
    MAX_PLAYERS,
    MIN_PLAYERS,
    cards_of,
    suit_of,
)

# The room in each other hand is one digit of the table's index, in base `tricks_left + 1`.
SAMPLER_SIZE = max(
    (len(DECK) // players + 1) ** (players - 1) for players in range(MIN_PLAYERS, MAX_PLAYERS + 1)
)
# The same rooms are also kept a byte each in one integer, which spares dividing the index.
_ROOM_BITS = 8
_ROOM_MASK = (1 << _ROOM_BITS) - 1


@compiled
def hide(s: State, seat: int) -> None:
    for other in range(MAX_PLAYERS):
        s.hands[other] = choose(other == seat, s.hands[other], 0)


@compiled
def unseen(view: State) -> Bitboard:
    cards = CARDS_IN_USE[view.players] & ~view.hands[view.viewer]
    for seat in range(view.players):
        cards &= ~view.played[seat]
    return int(cards)


@compiled
def _rival(view: State, digit: int) -> int:
    return left_of(view.viewer, view.players, digit + 1)


@compiled
def _restricted_and_free(view: State) -> tuple[Bitboard, Bitboard]:
    """Return the unseen cards that some rival cannot hold, and the rest."""
    voids = barred = 0
    for digit in range(view.players - 1):
        voids |= view.voids[_rival(view, digit)]
    for suit in range(SUIT_COUNT):
        barred |= choose(has(voids, suit), cards_of(suit), 0)
    return unseen(view) & barred, unseen(view) & ~barred


@compiled
def _room(rooms: int, digit: int) -> int:
    return rooms >> (_ROOM_BITS * digit) & _ROOM_MASK


@compiled
def _one_card(digit: int) -> int:
    return bit(_ROOM_BITS * digit)


@compiled
def _empty_hands(view: State) -> tuple[int, int]:
    """Return the table's index and the room in each hand, before any unseen card is dealt."""
    index = rooms = 0
    for digit in range(view.players - 2, -1, -1):
        room = int(view.hand_size) - count(view.played[_rival(view, digit)])
        index = index * (int(view.tricks_left) + 1) + room
        rooms += room * _one_card(digit)
    return index, rooms


@compiled
def _may_take(view: State, rooms: int, digit: int, suit: int) -> bool:
    return (_room(rooms, digit) > 0) & (not has(view.voids[_rival(view, digit)], suit))


@compiled
def prepare_sampler(view: State, ways: Floats) -> None:
    """Count the ways to deal the cards that go out last into every combination of rooms."""
    restricted, free = _restricted_and_free(view)
    if not restricted:
        return
    base = int(view.tricks_left) + 1
    last, _ = _empty_hands(view)
    ways[0] = 1.0
    rooms = to_deal = 0
    for index in range(1, last + 1):
        digit = 0
        while _room(rooms, digit) == base - 1:  # Count up with carries, like an odometer.
            rooms -= (base - 1) * _one_card(digit)
            to_deal -= base - 1
            digit += 1
        rooms += _one_card(digit)
        to_deal += 1
        total, stride = 0.0, 1
        beyond_free = to_deal - count(free)
        if beyond_free <= count(restricted):
            card = nth_bit(restricted, beyond_free - 1) if beyond_free > 0 else free
            suit = suit_of(lowest(card))
            for digit in range(view.players - 1):
                if _may_take(view, rooms, digit, suit):
                    total += ways[index - stride]
                stride *= base
        ways[index] = total


@compiled
def count_layouts(view: State, ways: Floats) -> float:
    (restricted, _), (index, rooms) = _restricted_and_free(view), _empty_hands(view)
    if restricted:
        return float(ways[index])
    layouts, dealt = 1.0, 0
    for digit in range(view.players - 1):
        for held in range(_room(rooms, digit)):
            dealt += 1
            layouts = layouts * dealt / (held + 1)
    return layouts


@compiled
def sample(world: State, ways: Floats, key: Key) -> None:
    restricted, free = _restricted_and_free(world)
    base = int(world.tricks_left) + 1
    index, rooms = _empty_hands(world)
    while restricted:
        card = highest(restricted)
        restricted ^= bit(card)
        luck = fraction(draw(key, card)) * ways[index]
        taker, taker_stride, stride = 0, 0, 1
        for digit in range(world.players - 1):
            may_take = _may_take(world, rooms, digit, suit_of(card))
            share = ways[choose(may_take, index - stride, 0)] * may_take
            # The last seat with a share and luck left wins, so rounding cannot break a void.
            reached = (luck >= 0) & (share > 0)
            taker = choose(reached, digit, taker)
            taker_stride = choose(reached, stride, taker_stride)
            luck -= share
            stride *= base
        world.hands[_rival(world, taker)] |= bit(card)
        index -= taker_stride
        rooms -= _one_card(taker)
    last = int(world.players) - 2
    for digit in range(last):
        cards = pick_several(free, _room(rooms, digit), draw(key, ACTION_COUNT + digit))
        world.hands[_rival(world, digit)] |= cards
        free ^= cards
    world.hands[_rival(world, last)] |= free


@compiled
def retrace(world: State, key: Key, cards: Bits) -> None:
    place = 0
    for seat in range(world.players):
        for card in members(world.hands[seat] | world.played[seat]):
            cards[place] = card
            place += 1


@compiled
def draws_remain(s: State) -> bool:
    return False


@compiled
def reshuffle(s: State, key: Key) -> None:
    pass


@compiled
def align_draws(s: State, action: int) -> None:
    pass
