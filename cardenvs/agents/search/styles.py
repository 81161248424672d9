"""The styles of play that `champion` explains its opponents' moves by. A template."""

import math
from typing import NamedTuple

from cardenvs.agents.networks import network_moves, suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.agents.search.determinization import Scratch
from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import copy_struct, count
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bitboard, Floats, Key, State, States
from cardenvs.engine.actions import random_action
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

STYLES = NETWORK, LOOSE, HEURISTIC, RANDOM = range(4)
LOOSE_TEMPERATURE = 4.0
"""The network at this is a sound player of another school: it differs where little is at stake."""
SURPRISES = 0.1
"""Even a player in the network's style is allowed this share of moves that it would not make."""


class Rivals(NamedTuple):
    """A model of how the other seats play."""

    shares: Floats
    """(seats, STYLES). How many of a seat's moves are made in each style."""
    skipped: Bitboard
    """The ruinous actions, which nobody is expected to make at random."""
    glimpse: States
    """(1,). Scratch, for the heuristic's view."""
    chances: Floats
    """(seats, most moves, STYLES). Scratch, for the chance of each move of a deal."""


@compiled
def chances_by_style(
    s: State, action: int, net: SuitNetwork, rivals: Rivals
) -> tuple[float, float, float, float]:
    """That the seat to move makes this move."""
    legal = game.legal(s)
    at_random = 1 / count(legal)
    if not has(legal, action):
        return SURPRISES * at_random, 0.0, 0.0, 0.0
    if count(legal) == 1:
        return 1.0, 1.0, 1.0, 1.0
    network_moves.evaluate_outputs(s, net, legal)
    suit_network.masked_softmax(net, legal, 1.0)
    by_network = (1 - SURPRISES) * net.probabilities[action] + SURPRISES * at_random
    suit_network.masked_softmax(net, legal, LOOSE_TEMPERATURE)
    by_heuristic = 1.0 * (flow.heuristic_move(s, rivals.glimpse[0]) == action)
    return by_network, net.probabilities[action], by_heuristic, at_random


@subroutine
def rivals_move(s: State, net: SuitNetwork, temperature: float, rivals: Rivals, key: Key) -> int:
    """A move in a style drawn from the mover's shares. `temperature` is the NETWORK style's."""
    shares, luck, legal = rivals.shares[s.player], fraction(draw(key, 0)), game.legal(s)
    if luck < shares[RANDOM]:
        return random_action(legal, rivals.skipped, key)
    if luck < shares[RANDOM] + shares[HEURISTIC]:
        return flow.heuristic_move(s, rivals.glimpse[0])
    temperature = temperature if luck >= 1 - shares[NETWORK] else LOOSE_TEMPERATURE
    return network_moves.move(s, net, legal, temperature, key)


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
            by_style, chance = chances_by_style(past, action, net, rivals), 0.0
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
