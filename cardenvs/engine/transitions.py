"""Moves as hooks and listeners see them. A template: `loading` binds `game` and `flow`."""

from typing import TYPE_CHECKING, cast

from cardenvs.core.jit import kernel
from cardenvs.core.machine import choose, copy_record
from cardenvs.core.types import Bits, Floats, Ints, Records
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.record import NOBODY

if TYPE_CHECKING:
    from cardenvs.engine import flow

game = cast(CompiledGame, globals().get("game"))

BEFORE, AFTER, NEXT = STAGES = range(3)
# The columns of `notes`. The cards that each seat has drawn follow them.
MOVER, WINNER, DEAL_OVER, DRAWN = range(4)


@kernel
def preview(
    states: Records, rows: Ints, actions: Ints, chosen: Bits, movers: Ints, stages: Records
) -> None:
    """Make the moves in copies."""
    for place in range(len(rows)):
        s, after, following = states[rows[place]], stages[AFTER, place], stages[NEXT, place]
        movers[place] = s.player
        copy_record(stages[BEFORE, place], s)
        copy_record(after, s)
        flow.move(after, actions[place])
        copy_record(following, after)
        if following.deal_over:
            flow.carry_on(following, chosen, False)


@kernel
def points_so_far(states: Records, points: Floats) -> None:
    for row in range(len(states)):
        for seat in range(points.shape[1]):
            points[row, seat] = game.points_so_far(states[row], seat)


@kernel
def potential_changes(
    following: Records, gamma: float, weight: float, before: Floats, later: Floats
) -> None:
    """Turn `later` into each seat's reward."""
    for row in range(len(following)):
        s = following[row]
        later[row, s.player] *= gamma
        for seat in range(later.shape[1]):
            kept = 0.0 if s.match_over else later[row, seat]
            later[row, seat] = weight * (kept - before[row, seat])


@kernel
def move_noting(states: Records, rows: Ints, actions: Ints, scratch: Records, notes: Ints) -> None:
    before = scratch[0]
    for place in range(len(rows)):
        s, note = states[rows[place]], notes[place]
        copy_record(before, s)
        flow.move(s, actions[place])
        note[MOVER], note[WINNER], note[DEAL_OVER] = before.player, NOBODY, s.deal_over
        for seat in range(s.players):
            note[WINNER] = choose(s.tricks[seat] > before.tricks[seat], seat, note[WINNER])
            note[DRAWN + seat] = s.hands[seat] & ~before.hands[seat]
