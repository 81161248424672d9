"""The suit network's forward and backward passes over many rows, compiled.

They skip the inputs that are 0 and the actions that are illegal, which are most of both.
"""

import math
from typing import NamedTuple

import numpy as np

from cardenvs.agents.networks import suit_network
from cardenvs.agents.networks.suit_network import FIRST_LAYER, MEAN, TABLE, SuitNetwork, layer_at
from cardenvs.core.bitboards import bit
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import WORD_BITS, clear, members, read
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.compiler.matrices import (
    add,
    add_matrix_product,
    add_scaled,
    assign,
    assign_where_above,
    keep_where_positive,
)
from cardenvs.core.types import Bitboard, Bits, Flags, Singles

GROUP = 32
"""The rows that go backward together. More would not fit in the L1 cache."""
ILLEGAL_LOG_PROBABILITY = -1e8
"""The log-probability of an illegal action, as in sb3-contrib."""
_NEGLIGIBLE = -40.0  # A log-probability. Smaller ones would give denormal numbers, which are slow.


class Inputs(NamedTuple):
    observations: Bits
    """(rows, observation size)."""
    masks: Flags
    """(rows, actions)."""


class Outputs(NamedTuple):
    """These are the network's outputs, or the gradient of a loss with respect to them."""

    log_probabilities: Singles
    """(rows, actions)."""
    entropies: Singles
    """(rows,), like `values`."""
    values: Singles


class BackwardBuffers(NamedTuple):
    """These are one thread's buffers for the backward pass."""

    gradient: SuitNetwork
    """The accumulated gradient of the loss with respect to each packed weight."""
    own: Singles
    """The network's `own` weights, transposed, as `shared` is too."""
    shared: Singles
    errors: Singles
    """(the table and the suits, GROUP, width). The gradient at the current layer."""
    pooled: Singles
    """(GROUP, width), like `scratch`. The gradient at what the suits share."""
    scratch: Singles


@compiled
def _take_row(inputs: Inputs, row: int, net: SuitNetwork) -> Bitboard:
    """Copy the observation to the network, and return the legal actions."""
    observation, mask, legal = inputs.observations[row], inputs.masks[row], 0
    for place in range(np.uint64(len(observation))):
        net.observation[place] = observation[place]
    for action in range(len(mask)):
        legal |= bit(action) * mask[np.uint64(action)]
    return legal


@kernel
def forward_rows(
    net: SuitNetwork, inputs: Inputs, first: int, last: int, out: Outputs, activations: Singles
) -> None:
    """Run rows forward. `activations` is (groups, rows of `hidden`, GROUP, width), or empty."""
    for row in range(first, last):
        legal = _take_row(inputs, row, net)
        suit_network.forward(net, True)
        logits, logs = net.probabilities, out.log_probabilities[row]
        top, total, mean = logits[suit_network.argmax(net, legal)], 0.0, 0.0
        for action in members(legal):
            odds = math.exp(logits[action] - top)
            total, mean = total + odds, mean + odds * (logits[action] - top)
        log_total = math.log(total)
        logs[:] = ILLEGAL_LOG_PROBABILITY
        for action in members(legal):
            logs[action] = logits[action] - top - log_total
        out.entropies[row], out.values[row] = log_total - mean / total, suit_network.value(net)
        for each in range(len(net.hidden) if len(activations) else 0):
            assign(activations[row // GROUP, each, row % GROUP], net.hidden[each])


@compiled
def _back_through_output(
    action: int, error: float, slot: int, hidden: Singles, net: SuitNetwork, back: BackwardBuffers
) -> None:
    number = net.output_of[action]
    source = net.output_rows[number]
    part = TABLE if source == TABLE else FIRST_LAYER + source - layer_at(len(net.own))
    add_scaled(back.errors[part, slot], net.outputs[number], error)
    add_scaled(back.gradient.outputs[number], hidden[source, slot], error)
    back.gradient.output_biases[number] += error


@compiled
def _add_rows(total: Singles, rows: Singles) -> None:
    for row in range(len(rows)):
        add(total, rows[row])


@subroutine
def _back_through_blocks(hidden: Singles, back: BackwardBuffers) -> None:
    """Turn `back.errors` from those of the last layer into those of the inputs' sums."""
    gradient, errors, pooled, scratch = back.gradient, back.errors, back.pooled, back.scratch
    depth = len(back.own)
    keep_where_positive(errors[TABLE], hidden[TABLE])
    assign(pooled, errors[TABLE])
    for block in range(depth, -1, -1):
        layer = hidden[layer_at(block) :]
        if block < depth:
            following = hidden[layer_at(block + 1) :]
            clear(pooled)
            for suit in range(SUIT_COUNT):
                own = errors[FIRST_LAYER + suit]
                assign_where_above(scratch, own, following[suit], layer[suit])
                add_matrix_product(gradient.own[block], layer[suit].T, scratch)
                add_matrix_product(own, scratch, back.own[block])
                add(pooled, scratch)
            _add_rows(gradient.own_biases[block], pooled)
        _add_rows(gradient.shared_biases[block], pooled)
        add_matrix_product(gradient.shared[block], layer[MEAN].T, pooled)
        clear(scratch)
        add_matrix_product(scratch, pooled, back.shared[block])
        for suit in range(SUIT_COUNT):
            add_scaled(errors[FIRST_LAYER + suit], scratch, 1 / SUIT_COUNT)
    for part in range(FIRST_LAYER, FIRST_LAYER + SUIT_COUNT):
        keep_where_positive(errors[part], hidden[part])
        add(errors[TABLE], errors[part])
    for part in range(len(errors)):
        _add_rows(gradient.input_biases[part], errors[part])


@kernel
def backward_rows(
    net: SuitNetwork,
    inputs: Inputs,
    first: int,
    last: int,
    out: Outputs,
    upstream: Outputs,
    activations: Singles,
    back: BackwardBuffers,
) -> None:
    """Add the rows' gradients to `back.gradient`. `first` must begin a group."""
    for start in range(first, last, GROUP):
        hidden, size = activations[start // GROUP], min(GROUP, last - start)
        clear(back.errors)
        for slot in range(size):
            row, total = start + slot, 0.0
            legal, logs = _take_row(inputs, row, net), out.log_probabilities[row]
            suit_network.apply_front_end(net)
            for action in members(legal):
                total += upstream.log_probabilities[row, action]
            for action in members(legal):
                probability = math.exp(logs[action]) if logs[action] > _NEGLIGIBLE else 0.0
                share = total + upstream.entropies[row] * (logs[action] + out.entropies[row])
                error = upstream.log_probabilities[row, action] - probability * share
                _back_through_output(action, error, slot, hidden, net, back)
            _back_through_output(
                len(net.outputs) - 1, upstream.values[row], slot, hidden, net, back
            )
        _back_through_blocks(hidden, back)
        for slot in range(size):
            _take_row(inputs, start + slot, net)
            suit_network.apply_front_end(net)
            for word in range(0, len(net.features), WORD_BITS):
                for one in members(read(net.features, word)):
                    route = net.input_routes[np.uint64(word + one)]
                    error_row = back.errors[np.uint64(route[1]), np.uint64(slot)]
                    add(back.gradient.inputs[np.uint64(route[0])], error_row)
