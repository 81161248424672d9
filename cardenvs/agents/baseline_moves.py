"""A kernel template for the moves of the random and heuristic agents."""

from cardenvs.core.compiler.intrinsics import lowest
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, Ints, Key, State, States
from cardenvs.engine.actions import random_action
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

# Kernels know a baseline by a number. One of 0 or more is a random agent's skipped actions.
NO_BASELINE, HEURISTIC, FIRST_LEGAL = -1, -2, -3


@compiled
def move(s: State, baseline: int, scratch_view: State, random: Key) -> int:
    """Return the baseline's action for the seat to move. `scratch_view` is overwritten."""
    if baseline == HEURISTIC:
        return flow.heuristic_move(s, scratch_view)
    if baseline == FIRST_LEGAL:
        return lowest(game.legal(s))
    return random_action(game.legal(s), baseline, random)


@kernel
def play_random(views: States, skipped: Bitboard, key: Key, turn: int, actions: Ints) -> None:
    key = draw(key, turn)
    for row in range(len(views)):
        actions[row] = random_action(game.legal(views[row]), skipped, draw(key, row))


@kernel
def play_heuristic(views: States, actions: Ints) -> None:
    for row in range(len(views)):
        actions[row] = game.heuristic(views[row])
