"""A kernel template for the champion's opponent model, in which each seat mixes four styles.

The styles are the network, the network at a high temperature, the heuristic and random play. The
kernels here sample moves from a mixture, and find the likelihood of the moves that were made.
"""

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
from cardenvs.games.state import is_from_a_diagram

STYLES = NETWORK, LOOSE, HEURISTIC, RANDOM = range(4)
_STYLE_COUNT = len(STYLES)
LOOSE_TEMPERATURE = 4.0
"""At this temperature the network plays soundly, but varies where little is at stake."""
SURPRISES = 0.1
"""The share of uniformly random moves in the NETWORK style, so that no move is impossible."""


class Rivals(NamedTuple):
    """The opponents' mixtures of styles, with the scratch memory that kernels need to use them."""

    shares: Floats
    """(seats, STYLES). The share of each seat's moves that is made in each style."""
    skipped: Bitboard
    """The ruinous actions, which nobody is expected to make at random."""
    scratch_view: States
    """(1,). Scratch, for the heuristic's view."""
    chances: Floats
    """(seats, most moves, STYLES). Scratch, for the chance of each move of a deal."""


@compiled
def chances_by_style(
    s: State, action: int, net: SuitNetwork, rivals: Rivals
) -> tuple[float, float, float, float]:
    """Return the probability, in each style, that the seat to move takes this action."""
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
    by_heuristic = 1.0 * (flow.heuristic_move(s, rivals.scratch_view[0]) == action)
    return by_network, net.probabilities[action], by_heuristic, at_random


@subroutine
def rivals_move(s: State, net: SuitNetwork, temperature: float, rivals: Rivals, key: Key) -> int:
    """Draw a style from the mover's shares, and return a move in that style.

    `temperature` applies to the NETWORK style.
    """
    shares, uniform, legal = rivals.shares[s.player], fraction(draw(key, 0)), game.legal(s)
    if uniform < shares[RANDOM]:
        return random_action(legal, rivals.skipped, key)
    if uniform < shares[RANDOM] + shares[HEURISTIC]:
        return flow.heuristic_move(s, rivals.scratch_view[0])
    temperature = temperature if uniform >= 1 - shares[NETWORK] else LOOSE_TEMPERATURE
    return network_moves.move(s, net, legal, temperature, key)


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
    """Return the log likelihood of the others' moves among the last `memory` in `scratch.world`.

    Each move's probability in each style is written to `chances`: (seats, most moves, STYLES).
    """
    world, past, total = scratch.world[0], scratch.trial[0], 0.0
    if is_from_a_diagram(world):
        return total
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
    """Write each world's likelihood and its row of `chances`. A single row is reused for all."""
    for row in range(len(worlds)):
        copy_struct(scratch.world[0], worlds[row])
        own = chances[min(row, len(chances) - 1)]
        evidence = log_likelihood(scratch, seat, memory, net, rivals, draw(key, row), own)
        likelihoods[row] = math.exp(evidence)
