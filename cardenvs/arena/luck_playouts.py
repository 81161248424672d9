"""A kernel template that measures how much of a finished deal's result was luck.

This is AIVAT (Burch and others), with the expected result of a reference policy as its value. The
terms for the deal, the draws and known players' moves then add up to

    luck = result - (the policy's mean over fresh deals + what each other move gained over its own),

so playouts are needed only where a seat left the policy. For any bots and any policy the mean of
that is zero, since no bot knows the order of the stock.
"""

from typing import NamedTuple

import numpy as np

from cardenvs.agents import baseline_moves
from cardenvs.agents.baseline_moves import NO_BASELINE
from cardenvs.agents.networks import network_moves
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.core.compiler.intrinsics import copy_struct, count, lowest
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.streams import draw
from cardenvs.core.types import Bits, Floats, Ints, Key, State, States
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.kernel_types import WIN
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

POINTS, WINS = FIGURES = range(2)
PAST, TRIAL, VIEW = SCRATCH = range(3)
_FRESH_DEALS, _REWIND = -1, -2  # Streams beside those of the moves.


class Critic(NamedTuple):
    """The reference policy. Where it is random for a seat, it must be that seat's true policy."""

    baselines: Ints
    """(players,). Each seat's baseline, or `NO_BASELINE` where the network plays."""
    temperatures: Floats
    """(players,). The network's temperature in each seat."""
    net: SuitNetwork
    lone_deal: bool
    """Whether the scores are hidden from the network, as in `Model.as_trained`."""
    max_deals: int
    """The limit on deals that the network is shown."""
    fresh_deals: int
    playouts: int
    """The number of playouts of each of the two moves, where a seat left the policy."""


@compiled
def plays_at_random(critic: Critic, seat: int) -> bool:
    return bool(critic.baselines[seat] >= 0 or critic.temperatures[seat] > 0)


@subroutine
def policy_move(s: State, critic: Critic, view: State, random: Key) -> int:
    legal, baseline = game.legal(s), critic.baselines[s.player]
    if count(legal) == 1:
        return lowest(legal)
    if baseline != NO_BASELINE:
        return baseline_moves.move(s, baseline, view, random)
    flow.make_view(view, s, s.player)
    view.max_deals = critic.max_deals
    if critic.lone_deal:
        view.deal = 0
        for seat in range(len(view.scores)):
            view.scores[seat] = 0
    return network_moves.move(view, critic.net, legal, critic.temperatures[s.player], random)


@compiled
def add_expected_result(s: State, weight: float, total: Floats) -> None:
    """Add each seat's expected match result, times `weight`, to `total`: (FIGURES, players)."""
    for seat in range(s.players):
        to_come = 0.0 if s.match_over else game.points_to_come(s, seat)
        share = (flow.reward(s, seat, WIN) * (s.players - 1) + 1) / s.players
        total[POINTS, seat] += weight * (s.scores[seat] + to_come)
        total[WINS, seat] += weight * (share if s.match_over else game.win_chance(s, seat))


@subroutine
def add_playout(
    scratch: States, action: int, critic: Critic, key: Key, weight: float, total: Floats
) -> None:
    """Play out `scratch[TRIAL]`, starting with `action` if given, and add its expected result."""
    trial = scratch[TRIAL]
    while not trial.deal_over:
        if action == NO_ACTION:
            action = policy_move(trial, critic, scratch[VIEW], draw(key, trial.move_count))
        game.align_draws(trial, action)  # Then two moves from one position get like draws.
        flow.move(trial, action)
        action = NO_ACTION
    add_expected_result(trial, weight, total)


@compiled
def write_luck(
    end: State, critic: Critic, key: Key, scratch: States, cards: Bits, luck: Floats
) -> None:
    past, trial, any_random = scratch[PAST], scratch[TRIAL], False
    flow.rewind(past, end, cards, draw(key, _REWIND))
    for seat in range(end.players):
        any_random |= plays_at_random(critic, seat)
    for number in range(critic.fresh_deals):
        own_key = draw(draw(key, _FRESH_DEALS), number)
        copy_struct(trial, past)
        game.shuffle(trial, own_key)
        flow.open_deal(trial)
        add_playout(scratch, NO_ACTION, critic, draw(own_key, -1), -1 / critic.fresh_deals, luck)
    for move in range(end.move_count):
        if not (any_random or game.draws_remain(past)):
            copy_struct(trial, past)  # No luck is left, so the later gains add up to the rest.
            add_playout(scratch, NO_ACTION, critic, key, 1.0, luck)
            return
        made = int(np.int64(end.moves[move]))
        own = (
            made
            if plays_at_random(critic, past.player)
            else policy_move(past, critic, scratch[VIEW], key)
        )
        for number in range(critic.playouts if own != made else 0):
            own_key = draw(draw(key, move), number)
            for action, sign in (own, 1.0), (made, -1.0):
                copy_struct(trial, past)
                game.reshuffle(trial, draw(own_key, -1))
                add_playout(scratch, action, critic, own_key, sign / critic.playouts, luck)
        flow.move(past, made)
    add_expected_result(end, 1.0, luck)


@kernel
def write_lucks(
    ends: States,
    blocks: Ints,
    critic: Critic,
    key: Key,
    scratch: States,
    cards: Bits,
    lucks: Floats,
) -> None:
    """Write each deal's luck to `lucks`, (deals, FIGURES, players), which must start as zeros.

    The seatings of one block share their random streams.
    """
    for row in range(len(ends)):
        own_key = draw(draw(key, blocks[row]), ends[row].deal)
        write_luck(ends[row], critic, own_key, scratch, cards, lucks[row])
