"""The styles of play that `champion` explains its opponents' moves by. A template."""

from typing import NamedTuple

from cardenvs.agents.networks import network_moves, suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import count
from cardenvs.core.compiler.jit import compiled, subroutine
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bitboard, Floats, Key, State, States
from cardenvs.engine import flow
from cardenvs.engine.actions import NO_ACTION, random_action
from cardenvs.engine.placeholders import game

STYLES = NETWORK, HEURISTIC, RANDOM = range(3)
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


@subroutine
def heuristic_move(s: State, glimpse: States) -> int:
    flow.make_view(glimpse[0], s, s.player)
    return game.heuristic(glimpse[0])


@compiled
def chances_by_style(
    s: State, action: int, net: SuitNetwork, rivals: Rivals
) -> tuple[float, float, float]:
    """That the seat to move makes this move."""
    legal = game.legal(s)
    at_random = 1 / count(legal)
    if not has(legal, action):
        return SURPRISES * at_random, 0.0, 0.0
    if count(legal) == 1:
        return 1.0, 1.0, 1.0
    network_moves.evaluate_actions(s, net, legal)
    suit_network.masked_softmax(net, legal, 1.0)
    by_network = (1 - SURPRISES) * net.probabilities[action] + SURPRISES * at_random
    return by_network, 1.0 * (heuristic_move(s, rivals.glimpse) == action), at_random


@compiled
def move_unlike_the_network(s: State, rivals: Rivals, key: Key) -> int:
    """Draw the mover's style, and give its move; NO_ACTION if that is the network's to make."""
    shares, luck = rivals.shares[s.player], fraction(draw(key, 0))
    if luck < shares[RANDOM]:
        return random_action(game.legal(s), rivals.skipped, draw(key, 1))
    if luck < shares[RANDOM] + shares[HEURISTIC]:
        return heuristic_move(s, rivals.glimpse)
    return NO_ACTION
