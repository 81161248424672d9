"""A kernel template for flat Monte Carlo search: random playouts of every action."""

from typing import NamedTuple

from cardenvs.agents.search.determinization import Scratch, Slice
from cardenvs.core.compiler.intrinsics import copy_struct, members
from cardenvs.core.compiler.jit import kernel
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, Floats, Ints, States
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game


class PlayoutConfig(NamedTuple):
    objective: int
    skipped: Bitboard
    """The actions that playouts leave out."""


@kernel
def add_playouts(
    views: States,
    rows: Ints,
    worlds: Slice,
    config: PlayoutConfig,
    scratch: Scratch,
    totals: Floats,
) -> None:
    """Try each distinct action in each world, and add its result to `totals`: (views, actions)."""
    world, trial = scratch.world[0], scratch.trial[0]
    for row in rows:
        view = views[row]
        distinct = game.distinct(view)
        game.prepare_sampler(view, scratch.sampler)
        for number in range(worlds.first, worlds.last):
            world_key = draw(draw(draw(worlds.key, worlds.turn), row), number)
            copy_struct(world, view)
            game.sample(world, scratch.sampler, draw(world_key, 0))
            for action in members(distinct):
                copy_struct(trial, world)
                flow.move(trial, action)
                # A stream for each action: sharing one plays measurably worse.
                flow.play_out(trial, config.skipped, draw(world_key, 1 + action))
                totals[row, action] += flow.worth(trial, view.player, config.objective)
        flow.share_with_touching_cards(view, totals[row])
