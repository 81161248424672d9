"""Loops that go back into finished deals, and that put another past into views. A template."""

from cardenvs.core.compiler.intrinsics import copy_struct
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.types import Ints, State, States
from cardenvs.engine.kernels import flow


@compiled
def deal_again(s: State, end: State) -> None:
    """Make `s` the first position of a finished deal."""
    copy_struct(s, end)
    flow.unscore_deal(s)
    for seat in range(s.players):
        s.hands[seat] = end.played[seat]
    flow.open_deal(s)


@kernel
def write_positions(ends: States, tricks: Ints, positions: States) -> None:
    """Write each deal's position after so many tricks."""
    for row in range(len(ends)):
        s, end = positions[row], ends[row]
        deal_again(s, end)
        for move in range(tricks[row] * s.players):
            flow.move(s, int(end.moves[move]))


@kernel
def write_turns(ends: States, seat: int, scratch: States, views: States, cards: Ints) -> None:
    """Write the seat's view and card in each trick. Both arrays are (deals, tricks)."""
    s = scratch[0]
    for row in range(len(ends)):
        end = ends[row]
        deal_again(s, end)
        for move in range(end.move_count):
            if s.player == seat:
                flow.make_view(views[row, move // s.players], s, seat)
                cards[row, move // s.players] = end.moves[move]
            flow.move(s, int(end.moves[move]))


@kernel
def swap_pasts(views: States, rows: Ints, true: States, shown: States, out: States) -> None:
    """Copy each view, with the opening of `shown` in place of that of `true` at its table."""
    for place in range(len(rows)):
        s, was, told = out[place], true[rows[place]], shown[rows[place]]
        copy_struct(s, views[place])
        for seat in range(s.players):
            s.played[seat] ^= was.played[seat] ^ told.played[seat]
            s.threes[seat] ^= was.threes[seat] ^ told.threes[seat]
            s.tricks[seat] += told.tricks[seat] - was.tricks[seat]
        for move in range(told.move_count):
            s.moves[move] = told.moves[move]
