"""How likely a world is, given how the others have played. A template."""

import math

from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.agents.search import styles
from cardenvs.agents.search.determinization import Scratch
from cardenvs.agents.search.styles import STYLES, Rivals
from cardenvs.core.compiler.intrinsics import copy_struct
from cardenvs.core.compiler.jit import kernel, subroutine
from cardenvs.core.streams import draw
from cardenvs.core.types import Floats, Key, States
from cardenvs.engine import flow

_STYLE_COUNT = len(STYLES)


@subroutine
def log_likelihood(
    scratch: Scratch,
    seat: int,
    memory: int,
    net: SuitNetwork,
    rivals: Rivals,
    key: Key,
    chances: Floats,
) -> float:
    """Of the others' choices among the last `memory` moves, in `scratch.world`.

    The chance of each in each style goes to `chances`: (seats, most moves, STYLES).
    """
    world, past, total = scratch.world[0], scratch.trial[0], 0.0
    flow.rewind(past, world, scratch.cards, key)
    for move in range(world.move_count):
        action, mover = int(world.moves[move]), past.player
        if mover != seat and move >= int(world.move_count) - memory:
            by_style, chance = styles.chances_by_style(past, action, net, rivals), 0.0
            for style in range(_STYLE_COUNT):
                chances[mover, move, style] = by_style[style]
                chance += rivals.shares[mover, style] * by_style[style]
            total += math.log(chance)
        flow.move(past, action)
    return total


@kernel
def weigh_worlds(
    worlds: States,
    seat: int,
    memory: int,
    net: SuitNetwork,
    rivals: Rivals,
    scratch: Scratch,
    key: Key,
    likelihoods: Floats,
    chances: Floats,
) -> None:
    """Write each world's likelihood, and its row of `chances`, which may have but one for all."""
    for row in range(len(worlds)):
        copy_struct(scratch.world[0], worlds[row])
        own = chances[min(row, len(chances) - 1)]
        evidence = log_likelihood(scratch, seat, memory, net, rivals, draw(key, row), own)
        likelihoods[row] = math.exp(evidence)
