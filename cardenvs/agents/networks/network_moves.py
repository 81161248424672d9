"""The suit network at the table. A template."""

import numpy as np

from cardenvs.agents.networks import suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.core.compiler.intrinsics import count, lowest, members
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bitboard, Floats, Ints, Key, State, States
from cardenvs.engine.placeholders import game


@subroutine
def _run(s: State, net: SuitNetwork, with_table: bool) -> None:
    game.observe(s, s.player, net.observation)
    suit_network.forward(net, with_table)


@compiled
def evaluate(s: State, net: SuitNetwork) -> None:
    """Run the network on what the seat to move knows."""
    _run(s, net, np.bool_(True))


@compiled
def evaluate_actions(s: State, net: SuitNetwork, actions: Bitboard) -> None:
    """The same, sooner, where only these outputs will be read."""
    _run(s, net, suit_network.needs_table(net, actions))


@kernel
def play(
    views: States,
    first: int,
    last: int,
    net: SuitNetwork,
    temperature: float,
    key: Key,
    turn: int,
    actions: Ints,
) -> None:
    for row in range(first, last):
        legal = game.legal(views[row])
        actions[row] = lowest(legal)
        if count(legal) > 1:
            evaluate_actions(views[row], net, legal)
            if temperature:
                suit_network.masked_softmax(net, legal, temperature)
                luck = fraction(draw(draw(key, turn), row))
                actions[row] = suit_network.sample_action(net.probabilities, legal, luck)
            else:
                actions[row] = suit_network.argmax(net, legal)


@kernel
def write_outputs(views: States, net: SuitNetwork, logits: Floats, values: Floats) -> None:
    """`logits` is (views, actions), and is written only for legal actions."""
    for row in range(len(views)):
        evaluate(views[row], net)
        values[row] = suit_network.value(net)
        for action in members(game.legal(views[row])):
            logits[row, action] = suit_network.output(net, action)
