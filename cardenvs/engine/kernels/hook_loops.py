"""This template pays the built-in hooks, previews moves for Python hooks, and notes events."""

import numpy as np

from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import choose, copy_struct
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.types import Bits, Floats, Ints, Rewards, State, States, Struct
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game
from cardenvs.games.state import NOBODY

BEFORE, AFTER, NEXT = STAGES = range(3)
# The columns of `notes`. The cards that each seat has drawn follow them.
MOVER, WINNER, DEAL_OVER, DRAWN = range(4)

WEIGHTS = np.dtype(
    (
        np.record,
        [
            ("points", np.float32),
            ("discounted_points", np.float32),  # Times gamma, for the seat that moves next.
            ("danger", np.float32),
            ("penalty", np.float32),  # The danger that remains once the deal is over.
        ],
    )
)


@compiled
def paid_before(s: State, seat: int, weights: Struct) -> float:
    return float(-weights.points * np.float32(game.points_so_far(s, seat)))


@compiled
def paid_after(s: State, seat: int, weights: Struct) -> float:
    """Return the built-in hooks' pay for the state after a move: its potential, less danger.

    A new deal starts with no points, so the potential is 0 once a deal is over.
    """
    weight = weights.discounted_points if seat == s.player else weights.points
    paid = weight * np.float32(game.points_so_far(s, seat) * (not s.deal_over))
    charge = weights.danger + weights.penalty * np.float32(s.deal_over)
    return float(paid - charge * game.danger(s, seat) if charge else paid)


@compiled
def shaped_move(s: State, action: int, weights: Struct, added: Rewards) -> None:
    """Make the move, and write what each seat is paid for it."""
    for seat in range(len(s.scores)):  # A constant length, so that this is unrolled.
        if seat < s.players:
            added[seat] = paid_before(s, seat, weights)
    flow.move(s, action)
    for seat in range(len(s.scores)):
        if seat < s.players:
            added[seat] += paid_after(s, seat, weights)


@compiled
def _preview(s: State, action: int, chosen: Bits, before: State, after: State, then: State) -> None:
    copy_struct(before, s)
    copy_struct(after, s)
    flow.move(after, action)
    copy_struct(then, after)
    if then.deal_over:
        flow.next_deal(then, chosen)


@kernel
def preview(
    states: States, rows: Ints, actions: Ints, chosen: Bits, movers: Ints, stages: States
) -> None:
    """Make the moves in copies. `stages` is (STAGES, rows)."""
    for at in range(len(rows)):
        s = states[rows[at]]
        movers[at] = s.player
        _preview(s, actions[at], chosen, stages[BEFORE, at], stages[AFTER, at], stages[NEXT, at])


@kernel
def preview_one(states: States, action: int, chosen: Bits, stages: States) -> int:
    """Make one table's move in copies. Return the mover, or NOBODY if the move is illegal."""
    s = states[0]
    if not has(game.legal(s), action):
        return NOBODY
    _preview(s, action, chosen, stages[BEFORE, 0], stages[AFTER, 0], stages[NEXT, 0])
    return int(s.player)


@kernel
def potential_changes(
    following: States, gamma: float, weight: float, before: Floats, later: Floats
) -> None:
    """Overwrite the potentials in `later` with each seat's reward for the change from `before`."""
    for row in range(len(following)):
        s = following[row]
        later[row, s.player] *= gamma
        for seat in range(later.shape[1]):
            kept = 0.0 if s.match_over else later[row, seat]
            later[row, seat] = weight * (kept - before[row, seat])


@kernel
def move_and_note_events(
    states: States, rows: Ints, actions: Ints, scratch: States, notes: Ints
) -> None:
    """Make the moves, and note each one's mover, trick winner, end of deal and cards drawn."""
    before = scratch[0]
    for place in range(len(rows)):
        s, note = states[rows[place]], notes[place]
        copy_struct(before, s)
        flow.move(s, actions[place])
        note[MOVER], note[WINNER], note[DEAL_OVER] = before.player, NOBODY, s.deal_over
        for seat in range(s.players):
            note[WINNER] = choose(s.tricks[seat] > before.tricks[seat], seat, note[WINNER])
            note[DRAWN + seat] = s.hands[seat] & ~before.hands[seat]
