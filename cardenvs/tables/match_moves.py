"""A kernel template that makes the baselines' moves in whole matches without Python.

A random move depends only on the seat's key and on the place in the match. So it is the same
whether the matches are played together or one after another.
"""

import numpy as np

from cardenvs.agents import baseline_moves
from cardenvs.agents.baseline_moves import NO_BASELINE
from cardenvs.core.bitboards import has
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw
from cardenvs.core.types import Ints, Key, State, States
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

BASELINE, KEY, MOVES = LINEUP_ROWS = range(3)
"""The rows of a lineup, which has a column for each seat. `MOVES` counts the seat's moves."""
DEAL_OVER, ILLEGAL = -1, -2
NO_MOVE = np.iinfo(np.int64).min


@compiled
def baseline_move(s: State, baseline: int, key: Key, scratch: State) -> int:
    random = draw(draw(draw(key, s.key), s.deal), s.move_count)
    return baseline_moves.move(s, baseline, scratch, random)


@kernel
def choose_for_baseline(
    states: States, rows: Ints, baseline: int, key: Key, scratch: States, actions: Ints
) -> None:
    for place in range(len(rows)):
        actions[place] = baseline_move(states[rows[place]], baseline, key, scratch[0])


@kernel
def play_to_next_view(states: States, row: int, action: int, lineup: Ints, views: States) -> int:
    """Make `action` unless it is `NO_MOVE`, then the baselines' moves until a bot is to move.

    Return that bot's seat, with its view in `views[0]`, or else `DEAL_OVER` or `ILLEGAL`.
    """
    s = states[row]
    if action != NO_MOVE:
        if not (0 <= action < game.ACTION_COUNT and has(game.legal(s), action)):
            return ILLEGAL
        flow.move(s, action)
    while not s.deal_over:
        seat = int(s.player)
        lineup[MOVES, seat] += 1
        if lineup[BASELINE, seat] == NO_BASELINE:
            flow.make_view(views[0], s, seat)
            return seat
        flow.move(s, baseline_move(s, lineup[BASELINE, seat], lineup[KEY, seat], views[0]))
    return DEAL_OVER
