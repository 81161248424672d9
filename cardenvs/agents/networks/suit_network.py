"""The suit network, compiled, so that kernels can ask it about one position at a time.

One small network is shared by the four suits, each of which also sees their mean. Suits are
interchangeable, so what is learnt of one holds for all. `suit_packing` lays out its weights, and
`training.network.suits` is its trainable twin.
"""

import math
from typing import NamedTuple

import numpy as np

from cardenvs.agents.networks import live_ranks
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import WORD_BITS, highest, lowest, members, read
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.compiler.matrices import (
    add,
    add_and_rectify,
    add_four_products,
    add_product,
    assign,
    assign_mean,
    dot,
)
from cardenvs.core.types import Bitboard, Bits, Floats, Ints, Singles

# The rows of `hidden`: the table's, and then for each layer those of the suits and their mean.
TABLE, FIRST_LAYER = range(2)
MEAN, LAYER_ROWS = SUIT_COUNT, SUIT_COUNT + 1


class SuitNetwork(NamedTuple):
    """Packed weights and scratch memory for `forward`. Threads must not share one."""

    inputs: Singles
    """(inputs of a suit and then of the table, width)."""
    input_biases: Singles
    """(the table and then the suits, width)."""
    own: Singles
    """(blocks, width, width). The weights applied to each suit's own activations."""
    own_biases: Singles
    shared: Singles
    """(blocks + 1, width, width). The weights on the suits' mean. The last is for the table."""
    shared_biases: Singles
    outputs: Singles
    """(actions and then the value, width)."""
    output_biases: Singles
    input_routes: Ints
    """For each byte of `features`, its row of `inputs` and the row that it adds to."""
    output_rows: Ints
    """The row of `hidden` that each output reads."""
    ranked_seats: int
    """How many seats the front end `live_ranks` reads, or 0 for a network without it."""
    observation: Bits
    features: Bits
    """The front end's output. Without a front end, this is the same array as `observation`."""
    output_of: Ints
    """The output that each action, and then the value, reads. The front end sets the hand's."""
    hidden: Singles
    pooled: Singles
    probabilities: Floats
    """(actions,). Only the entries of legal actions are written."""


@compiled
def layer_at(number: int) -> int:
    return FIRST_LAYER + number * LAYER_ROWS


@compiled
def apply_front_end(net: SuitNetwork) -> None:
    if net.ranked_seats:
        live_ranks.write_inputs(net.observation, net.ranked_seats, net.features, net.output_of)


@compiled
def forward(net: SuitNetwork, with_table: bool) -> None:
    """Compute `net.hidden`, which `output` reads, from `net.observation`.

    Only the value and the actions of no suit need the table's summary.
    """
    hidden, pooled, depth = net.hidden, net.pooled, len(net.own)
    apply_front_end(net)
    assign(hidden[: FIRST_LAYER + SUIT_COUNT], net.input_biases)
    for start in range(0, len(net.features), WORD_BITS):
        for one in members(read(net.features, start)):
            route = net.input_routes[np.uint64(start + one)]
            add(hidden[np.uint64(route[1])], net.inputs[np.uint64(route[0])])
    for suit in range(SUIT_COUNT):
        add_and_rectify(hidden[FIRST_LAYER + suit], hidden[TABLE])

    for block in range(depth + with_table):
        layer, following = hidden[layer_at(block) :], hidden[layer_at(block + 1) :]
        assign_mean(layer[MEAN], layer[0], layer[1], layer[2], layer[3])
        assign(pooled, net.shared_biases[block])
        add_product(pooled, layer[MEAN], net.shared[block])
        if block < depth:
            for suit in range(SUIT_COUNT):
                assign(following[suit], net.own_biases[block])
            add_four_products(following, layer, net.own[block])
            for suit in range(SUIT_COUNT):
                add_and_rectify(following[suit], pooled)
                add(following[suit], layer[suit])
    add_and_rectify(hidden[TABLE], pooled)


@compiled
def needs_table(net: SuitNetwork, outputs: Bitboard) -> bool:
    found = False
    for number in members(outputs):
        found |= net.output_rows[number] == TABLE
    return found


@compiled
def output(net: SuitNetwork, action: int) -> float:
    """Return an action's logit, once `forward` has run."""
    number = net.output_of[action]
    activations = net.hidden[net.output_rows[number]]
    return float(dot(activations, net.outputs[number]) + net.output_biases[number])


@compiled
def value(net: SuitNetwork) -> float:
    return output(net, len(net.outputs) - 1)


@compiled
def argmax(net: SuitNetwork, legal: Bitboard) -> int:
    """Return the legal action with the highest logit. The logits stay in `net.probabilities`."""
    best = lowest(legal)
    for action in members(legal):
        net.probabilities[action] = output(net, action)
        best = action if net.probabilities[action] > net.probabilities[best] else best
    return best


@compiled
def masked_softmax(net: SuitNetwork, legal: Bitboard, temperature: float) -> int:
    """Put the policy in `net.probabilities`, and return the likeliest action."""
    best = argmax(net, legal)
    top, total = net.probabilities[best], 0.0
    for action in members(legal):
        net.probabilities[action] = math.exp((net.probabilities[action] - top) / temperature)
        total += net.probabilities[action]
    for action in members(legal):
        net.probabilities[action] /= total
    return best


@compiled
def sample_action(probabilities: Floats, legal: Bitboard, uniform: float) -> int:
    """Return the action whose cumulative probability first exceeds `uniform`, from [0, 1)."""
    for action in members(legal):
        uniform -= probabilities[action]
        if uniform < 0:
            return action
    return highest(legal)
