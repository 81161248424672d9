"""A kernel template that evaluates the suit network on states and picks its moves."""

from cardenvs.agents.networks import suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.core.bitboards import bit
from cardenvs.core.compiler.intrinsics import count, lowest, members
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bitboard, Floats, Ints, Key, State, States
from cardenvs.engine.templates import game


@subroutine
def evaluate_outputs(s: State, net: SuitNetwork, wanted: Bitboard) -> None:
    """Run the network on the mover's observation, far enough for the `wanted` outputs."""
    game.observe(s, s.player, net.observation)
    suit_network.forward(net, suit_network.needs_table(net, wanted))


@compiled
def evaluate(s: State, net: SuitNetwork) -> None:
    """Run the whole network, so that the value and every logit can be read."""
    evaluate_outputs(s, net, bit(len(net.outputs) - 1))


@compiled
def move(s: State, net: SuitNetwork, legal: Bitboard, temperature: float, key: Key) -> int:
    """Sample a legal action from the policy, or take the best one at a temperature of 0."""
    evaluate_outputs(s, net, legal)
    if not temperature:
        return suit_network.argmax(net, legal)
    suit_network.masked_softmax(net, legal, temperature)
    return suit_network.sample_action(net.probabilities, legal, fraction(key))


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
            actions[row] = move(views[row], net, legal, temperature, draw(draw(key, turn), row))


@kernel
def write_outputs(views: States, net: SuitNetwork, logits: Floats, values: Floats) -> None:
    """Write each view's value, and the legal actions' entries of `logits`: (views, actions)."""
    for row in range(len(views)):
        evaluate(views[row], net)
        values[row] = suit_network.value(net)
        for action in members(game.legal(views[row])):
            logits[row, action] = suit_network.output(net, action)
