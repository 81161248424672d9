"""The baselines' loops. A template: `engine.loading` binds `game` and `flow` in a copy of it."""

from typing import TYPE_CHECKING, cast

from cardenvs.core.jit import kernel
from cardenvs.core.machine import copy_record, lowest
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, Flags, Floats, Ints, Key, Records
from cardenvs.engine.actions import random_action
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.solving import Solver

if TYPE_CHECKING:
    from cardenvs.engine import flow

game = cast(CompiledGame, globals().get("game"))
solver = cast(Solver, globals().get("solver"))


@kernel
def play_random(views: Records, skipped: Bitboard, key: Key, turn: int, actions: Ints) -> None:
    key = draw(key, turn)
    for row in range(len(views)):
        actions[row] = random_action(game.legal(views[row]), skipped, draw(key, row))


@kernel
def play_heuristic(views: Records, actions: Ints) -> None:
    for row in range(len(views)):
        actions[row] = game.heuristic(views[row])


@kernel
def find_open(views: Records, nothing_hidden: Flags) -> None:
    for row in range(len(views)):
        nothing_hidden[row] = solver.nothing_hidden(views[row])


@kernel
def add_playouts(
    views: Records,
    rows: Ints,
    worlds: tuple[int, int],
    objective: int,
    skipped: Bitboard,
    key: Key,
    turn: int,
    sampler: Floats,
    scratch: Records,
    totals: Floats,
) -> None:
    """Try every legal action in each world, and add what its playout pays to `totals`."""
    world, trial = scratch[0], scratch[1]
    for row in rows:
        view = views[row]
        legal = game.legal(view)
        game.prepare_sampler(view, sampler)
        for number in range(worlds[0], worlds[1]):
            world_key = draw(draw(draw(key, turn), row), number)
            copy_record(world, view)
            game.sample(world, sampler, draw(world_key, 0))
            untried = legal
            while untried:
                action = lowest(untried)
                untried &= untried - 1
                copy_record(trial, world)
                flow.move(trial, action)
                # A stream for each action: sharing one plays measurably worse.
                flow.play_out(trial, skipped, draw(world_key, 1 + action))
                totals[row, action] += flow.worth(trial, view.player, objective)
