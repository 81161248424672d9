"""This module defines the fields that every game's state has, and the arithmetic of seats."""

from typing import Any

import numpy as np

from cardenvs.core.compiler.intrinsics import choose
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import State, States

MAX_DEALS = 1000
NOBODY = -1
NO_CARD = -1
EARLIER_MOVES_UNKNOWN = -1
"""A state that comes from a diagram has this in the last place of `moves`, which it has no use for.

Its `moves` begin at the diagram's trick, so it has no history and cannot be rewound.
"""


def state_dtype(seats: int, max_moves: int, *own_fields: tuple[Any, ...]) -> np.dtype[Any]:
    """Return the dtype of a state, which holds a whole match for up to `seats` players."""
    fields = [
        ("key", np.int64),  # The table's dealing stream.
        ("hands", np.int64, (seats,)),
        ("played", np.int64, (seats,)),  # In this deal, the current trick included.
        ("match", np.uint32),  # Matches started before this one.
        ("deal", np.int16),  # Deals finished in this match.
        ("max_deals", np.int16),  # 0 for no limit.
        ("chosen_deals", np.int16),  # How many of this match's deals use chosen cards.
        ("scores", np.int16, (seats,)),
        ("points", np.int16, (seats,)),  # What the deal adds to the scores; 0 until it is over.
        ("players", np.int8),
        ("player", np.uint8),  # Unsigned, so that indexing by it needs no test for negatives.
        ("dealer", np.int8),
        ("viewer", np.int8),  # In a view, whose it is; otherwise NOBODY.
        ("deal_over", np.bool_),
        ("match_over", np.bool_),
        ("tricks", np.int8, (seats,)),
        ("move_count", np.uint8),
        *own_fields,
        ("moves", np.int8, (max_moves,)),  # This deal's actions, in order.
    ]
    widest_first = sorted(fields, key=lambda field: -np.dtype(field[1]).itemsize)
    aligned = np.dtype(widest_first, align=True)
    # NumPy does not copy padding, so it is named: equal states then have equal bytes.
    padding = aligned.itemsize - np.dtype(widest_first).itemsize
    spare = [("spare", np.int8, (padding,))] if padding else []
    return np.dtype((np.record, np.dtype(widest_first + spare, align=True)))


@compiled
def left_of(seat: int, players: int, places: int = 1) -> int:
    moved = int(seat) + places
    return choose(moved >= players, moved - int(players), moved)


@compiled
def places_between(seat: int, other: int, players: int) -> int:
    """Return how many places to the left of `seat` the other one sits."""
    ahead = int(other) - int(seat)
    return choose(other < seat, ahead + int(players), ahead)


@compiled
def is_from_a_diagram(s: State) -> bool:
    return bool(s.moves[len(s.moves) - 1] == EARLIER_MOVES_UNKNOWN)


def any_from_a_diagram(states: States) -> bool:
    return EARLIER_MOVES_UNKNOWN in states["moves"][:, -1]
