"""A kernel template that seats a learner's opponents and plays up to the learner's turn."""

from typing import NamedTuple

from cardenvs.agents import baseline_moves
from cardenvs.agents.baseline_moves import NO_BASELINE
from cardenvs.core.compiler.intrinsics import choose
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw, fraction, uniform_below
from cardenvs.core.types import Bits, Floats, Ints, Key, State, States, Structs
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.kernels import flow, hook_loops
from cardenvs.games.state import NOBODY, left_of

# The rows of `waiting`, and of `paid`.
TABLE, OPPONENT, ACTION = range(3)
UNSHAPED, ADDED, DEALS_ENDED = range(3)


class SeatConfig(NamedTuple):
    """The seating and the reward settings of a batch of tables."""

    seats: Ints
    """(tables,). The learner's seat."""
    lineups: Ints
    """(tables, players). Each seat's opponent, by its place in `baselines`."""
    baselines: Ints
    key: Key
    """The random key for the moves of random opponents."""
    may_move: bool
    """Whether the kernel may make moves. Python hooks and listeners must see each one."""
    reward: int
    hooks: Structs
    chosen: Bits


@kernel
def take_seats(
    states: States, rows: Ints, key: Key, fixed_seat: int, cumulative: Floats, config: SeatConfig
) -> None:
    """Draw the learner's seat for each new match, and an opponent for every other seat.

    In a deal that has begun, the learner is the one to move. `cumulative` is (rivals, opponents).
    """
    for row in rows:
        s = states[row]
        match_key = draw(draw(key, row), s.match)
        seat = choose(s.move_count > 0, s.player, uniform_below(draw(match_key, 0), s.players))
        config.seats[row] = seat = choose(fixed_seat == NOBODY, seat, fixed_seat)
        config.lineups[row, seat] = NOBODY
        for place in range(1, s.players):
            uniform, opponent = fraction(draw(match_key, place)), 0
            while cumulative[place - 1, opponent] <= uniform:
                opponent += 1
            config.lineups[row, left_of(seat, s.players, place)] = opponent


@compiled
def _move(s: State, action: int, seat: int, hooks: Structs) -> float:
    """Make the move, and return what the built-in hooks pay the seat for it."""
    paid = hook_loops.paid_before(s, seat, hooks[0]) if len(hooks) else 0.0
    flow.move(s, action)
    return paid + hook_loops.paid_after(s, seat, hooks[0]) if len(hooks) else 0.0


@kernel
def play_on(
    states: States,
    rows: Ints,
    actions: Ints,
    config: SeatConfig,
    scratch: States,
    paid: Floats,
    waiting: Ints,
) -> int:
    """Make any `actions`, one for each row, and play on to the learner's turn or the match's end.

    `paid`, (3, tables), adds up what the learner gets. A table stops early if its next move needs
    Python. Those tables are listed in `waiting`, (3, tables), and their number is returned.
    """
    view, stopped = scratch[0], 0
    for place in range(len(rows)):
        row, action = rows[place], actions[place] if len(actions) else NO_ACTION
        s, seat = states[row], config.seats[row]
        while True:
            if action != NO_ACTION:
                paid[ADDED, row] += _move(s, action, seat, config.hooks)
            if s.deal_over:
                paid[UNSHAPED, row] += flow.reward(s, seat, config.reward)
                paid[DEALS_ENDED, row] += 1
                flow.next_deal(s, config.chosen)
            if s.match_over or s.player == seat:
                break
            opponent = config.lineups[row, s.player]
            baseline, action = config.baselines[opponent], NO_ACTION
            if baseline != NO_BASELINE:
                random = draw(draw(draw(draw(config.key, row), s.match), s.deal), s.move_count)
                action = baseline_moves.move(s, baseline, view, random)
            if action == NO_ACTION or not config.may_move:
                waiting[TABLE, stopped] = row
                waiting[OPPONENT, stopped] = opponent
                waiting[ACTION, stopped] = action
                stopped += 1
                break
    return stopped
