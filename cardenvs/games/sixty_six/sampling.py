"""This module hides the cards of 66 from a seat, and samples them uniformly given its view."""

import math

import numpy as np

from cardenvs.core.bitboards import bit
from cardenvs.core.compiler.intrinsics import choose, count, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, pick_several, stack
from cardenvs.core.types import Bitboard, Bits, Floats, Key, State
from cardenvs.games.sixty_six.observation import recall
from cardenvs.games.sixty_six.rules import (
    FACE_UP,
    PLAYERS,
    STOCK_SIZE,
    hand_size,
    opponent,
    pack_of,
    trick_winner,
)
from cardenvs.games.state import NO_CARD

SAMPLER_SIZE = 0
# By a seat's `drawn` and a place in the stock: 0 where it drew, else NO_CARD, which is all ones.
_DREW = np.arange(1 << STOCK_SIZE)[:, np.newaxis] >> np.arange(STOCK_SIZE)[::-1] & 1
_ERASERS = np.where(_DREW, 0, NO_CARD).astype(np.int8)


@compiled
def hide(s: State, seat: int) -> None:
    s.hands[opponent(seat)] = s.dealt[opponent(seat)] = 0
    erasers = _ERASERS[np.uint16(s.drawn[seat])]
    for place in range(FACE_UP + 1, STOCK_SIZE):
        s.stock[place] |= erasers[place]


@compiled
def unseen(view: State) -> Bitboard:
    """Return the cards in the opponent's hand or face down in the stock."""
    face_up = choose(view.stock_size > 0, bit(view.stock[FACE_UP]), 0)
    return int(
        pack_of(view) & ~(view.hands[view.viewer] | view.played[0] | view.played[1] | face_up)
    )


@compiled
def prepare_sampler(view: State, sampler: Floats) -> None:
    pass  # `shown` and `ruled_out` already say all that the moves reveal.


@compiled
def count_layouts(view: State, sampler: Floats) -> float:
    rival, layouts = opponent(view.viewer), 1.0
    unknown = unseen(view) & ~view.shown[rival]
    candidates = count(unknown & ~view.ruled_out[rival])
    for held in range(count(unknown) - max(int(view.stock_size) - 1, 0)):
        layouts = layouts * (candidates - held) / (held + 1)
    return math.inf if draws_remain(view) else layouts


@compiled
def sample(world: State, sampler: Floats, key: Key) -> None:
    rival = opponent(world.viewer)
    unknown = unseen(world) & ~world.shown[rival]
    face_down = max(int(world.stock_size) - 1, 0)
    candidates = unknown & ~world.ruled_out[rival]
    held = pick_several(candidates, count(unknown) - face_down, draw(key, 0))
    world.hands[rival] = world.shown[rival] | held
    stack(unknown ^ held, world.stock, FACE_UP + 1, draw(key, 1))


@compiled
def retrace(world: State, key: Key, cards: Bits) -> None:
    place = 0
    for seat in range(PLAYERS):
        recall(world, seat, key)
        for card in members(world.dealt[seat]):
            cards[place] = card
            place += 1
    top = PLAYERS * hand_size(world) - 1
    for depth in range(top):
        cards[place + depth] = world.stock[top - depth]
    cards[place + top] = world.turned


@compiled
def draws_remain(s: State) -> bool:
    return bool(s.stock_open and s.stock_size > PLAYERS)


@compiled
def reshuffle(s: State, key: Key) -> None:
    face_down = 0
    for place in range(FACE_UP + 1, s.stock_size):
        face_down |= bit(s.stock[place])
    stack(face_down, s.stock, FACE_UP + 1, key)


@compiled
def align_draws(s: State, action: int) -> None:
    if s.led != NO_CARD and draws_remain(s) and trick_winner(s, action) == 1:
        top = s.stock_size - 1
        s.stock[top], s.stock[top - 1] = s.stock[top - 1], s.stock[top]
