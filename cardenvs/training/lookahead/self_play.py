"""Self-play that records what other moves were worth in the same cards. It is a template."""

import math
from typing import NamedTuple

import numpy as np

from cardenvs.agents.networks import network_moves, suit_network
from cardenvs.agents.search import rollouts
from cardenvs.agents.search.rollouts import RolloutPlayer
from cardenvs.core.bitboards import bit, highest_up_to
from cardenvs.core.compiler.intrinsics import clear, copy_struct, count, lowest, members, write
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw, fraction, pick
from cardenvs.core.types import Bits, Floats, Key, Singles, State, States, Structs
from cardenvs.engine.kernel_types import Dealing
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import Mask, game, solver

_INCLUDE, _SAMPLE, _EXPLORE = range(3)

CHOICE = np.dtype(
    (
        np.record,
        [
            ("value", np.float64),
            ("seat", np.int64),
            ("action", np.int64),
            ("likeliest", np.int64),
            ("is_random", np.bool_),
            ("is_solved", np.bool_),  # Nothing is hidden, so the solver knows each action's worth.
        ],
    )
)


class RolloutBuffer(NamedTuple):
    """The buffer has a row for each choice that a seat had."""

    observations: Bits
    """(rows, observation size)."""
    masks: Bits
    """(rows, actions)."""
    advantages: Singles
    """(rows, actions), against the likeliest. They are importance-weighted, and 0 if untried."""
    targets: Singles
    """(rows,). The λ-returns that the value learns."""


class SelfPlayConfig(NamedTuple):
    rows: int
    """Deals are played until the buffer has this many, or more."""
    breadth: float
    """An action is tried this many times as often as it would be played."""
    epsilon: float
    """The share of moves made at random, so that the value also learns unlikely positions."""
    trace: float
    """λ: how much of a later error of the value is credited to an earlier choice."""


class DealScratch(NamedTuple):
    trial: States
    """(1,)."""
    choices: Structs
    """(most moves,). The CHOICEs of the current deal."""
    states: States
    """(most moves,). Before each choice."""
    probabilities: Floats
    """(most moves, actions). Touching cards' are added up, under the lowest."""


@compiled
def play_deal(
    s: State, config: SelfPlayConfig, player: RolloutPlayer, scratch: DealScratch, key: Key
) -> int:
    """Record each choice, and return how many there were. Moves are drawn as rollouts draw them."""
    net, made = player.net, 0
    while not s.deal_over:
        legal, distinct = game.legal(s), game.distinct(s)
        action = lowest(legal)
        if count(distinct) > 1:
            choice, probabilities = scratch.choices[made], scratch.probabilities[made]
            copy_struct(scratch.states[made], s)
            network_moves.evaluate(s, net)
            likeliest = suit_network.masked_softmax(net, legal, 1.0)
            clear(probabilities)
            for each in members(legal):
                probabilities[highest_up_to(distinct, each)] += net.probabilities[each]
            uniform = fraction(draw(draw(key, _SAMPLE), s.move_count))
            action = suit_network.sample_action(net.probabilities, legal, uniform)
            exploration = draw(draw(key, _EXPLORE), s.move_count)
            choice.is_random = fraction(exploration) < config.epsilon
            if choice.is_random:
                action = lowest(pick(legal, draw(exploration, 0)))
            choice.seat, choice.value = s.player, suit_network.value(net)
            choice.action = highest_up_to(distinct, action)
            choice.likeliest = highest_up_to(distinct, likeliest)
            choice.is_solved = solver.nothing_hidden(s)
            made += 1
        rollouts.move(s, action, player)
    return made


@compiled
def worth_as_played(choices: Structs, number: int, end: State, objective: int) -> float:
    """Return what a rollout of the played action would find, or NaN if the deal differed."""
    seat = choices[number].seat
    for later in range(number + 1, len(choices)):
        if choices[later].is_solved:
            return math.nan
        if choices[later].seat == seat:
            return float(choices[later].value)
        if choices[later].is_random:
            return math.nan
    return flow.worth(end, seat, objective)


@compiled
def estimate_advantages(
    number: int,
    played: float,
    breadth: float,
    player: RolloutPlayer,
    scratch: DealScratch,
    key: Key,
    advantages: Singles,
) -> float:
    """Fill in a choice's advantages, and return what the policy is worth there."""
    s, choice, trial = scratch.states[number], scratch.choices[number], scratch.trial[0]
    probabilities, untried = scratch.probabilities[number], game.distinct(s)
    action, baseline, expected = choice.likeliest, math.nan, 0.0
    clear(advantages)
    while untried:
        is_known = action == choice.action and not math.isnan(played)
        is_sure = is_known or choice.is_solved or action == choice.likeliest
        inclusion = 1.0 if is_sure else min(breadth * probabilities[action], 1.0)
        if fraction(draw(draw(draw(key, _INCLUDE), number), action)) < inclusion:
            worth = played
            if not is_known:
                copy_struct(trial, s)
                worth = rollouts.rollout(trial, action, player, draw(key, _SAMPLE), None)
            baseline = worth if action == choice.likeliest else baseline
            advantages[action] = (worth - baseline) / inclusion
            expected += probabilities[action] * advantages[action]
        untried ^= bit(action)
        action = lowest(untried)
    flow.share_with_touching_cards(s, advantages)
    return baseline + expected


@compiled
def add_later_errors(players: int, trace: float, choices: Structs, targets: Singles) -> None:
    """Turn one deal's one-step targets into λ-returns. A random move cuts every seat's off."""
    for seat in range(players):
        error = 0.0
        for number in range(len(choices) - 1, -1, -1):
            choice = choices[number]
            if choice.is_random or choice.is_solved:  # Rollouts to a solved state have no error.
                error = 0.0
            if choice.seat == seat and not choice.is_solved:
                targets[number] += trace * error
                error = targets[number] - choice.value


@kernel
def play_deals(
    states: States,
    dealing: Dealing,
    config: SelfPlayConfig,
    player: RolloutPlayer,
    scratch: DealScratch,
    key: Key,
    buffer: RolloutBuffer,
) -> int:
    """Play whole deals at `states[0]`, and return how many rows they filled."""
    s, rows, deals = states[0], 0, 0
    while rows < config.rows:
        own_key = draw(key, deals)
        choices = scratch.choices[: play_deal(s, config, player, scratch, own_key)]
        for number in range(len(choices)):
            then, row = scratch.states[number], rows + number
            game.observe(then, then.player, buffer.observations[row])
            write(buffer.masks[row], 0, Mask(game.legal(then)))
            played = worth_as_played(choices, number, s, player.objective)
            buffer.targets[row] = estimate_advantages(
                number, played, config.breadth, player, scratch, own_key, buffer.advantages[row]
            )
        add_later_errors(s.players, config.trace, choices, buffer.targets[rows:])
        rows, deals = rows + len(choices), deals + 1
        flow.next_deal_or_match(s, dealing)
    return rows
