"""Loops over arrays of records. A template: `loading` binds `game` and `flow` in a copy of it.

Nothing here checks bounds or legality unless it says so. Callers do.
"""

from typing import TYPE_CHECKING

import numpy as np

from cardenvs.core.bitboards import has
from cardenvs.core.jit import compiled, kernel
from cardenvs.core.machine import copy_record, overlay, spread
from cardenvs.core.streams import draw
from cardenvs.core.types import (
    Bitboard,
    Bits,
    Flags,
    Floats,
    Ints,
    Key,
    Record,
    Records,
    Rewards,
    Scores,
)
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.record import NOBODY

if TYPE_CHECKING:
    from cardenvs.engine import flow

game: CompiledGame
MASK: np.dtype[np.record]

ALL_LEGAL = -1
ILLEGAL, DEAL_ENDED = -1, -2


@compiled
def _present(s: Record, seat: int, observation: Bits, mask: Bits) -> Bitboard:
    legal = flow.legal_for(s, seat)
    game.observe(s, seat, observation)
    spread(overlay(mask, 0, MASK).actions, legal)
    return legal


@kernel
def start_matches(states: Records, key: Key, tables: Ints, dealer: int, chosen: Bits) -> None:
    for row in range(len(states)):
        s = states[row]
        s.key = draw(key, tables[row])
        s.chosen_deals = len(chosen)
        flow.start_match(s, dealer)
        flow.start_deal(s, chosen)


@kernel
def step_batch(
    start: int,
    stop: int,
    states: Records,
    actions: Ints,
    kind: int,
    chosen: Bits,
    legal: Ints,
    observations: Bits,
    masks: Bits,
    players: Ints,
    rewards: Rewards,
    done: Flags,
    deal_done: Flags,
    scores: Scores,
) -> None:
    """Move, pay, deal and observe in one pass. With no actions, the moves are already made."""
    for row in range(start, stop):
        s = states[row]
        if len(actions):
            flow.move(s, actions[row])
        done[row] = s.match_over
        deal_done[row] = s.deal_over
        for seat in range(s.players):
            scores[row, seat] = s.scores[seat]
        if s.deal_over:
            flow.pay(s, kind, rewards[row])
            flow.carry_on(s, chosen, True)
        players[row] = s.player
        legal[row] = _present(s, s.player, observations[row], masks[row])


@kernel
def step_one(states: Records, action: int, observation: Bits, mask: Bits) -> int:
    """Check a move, make it and observe. Returns the next seat, ILLEGAL or DEAL_ENDED."""
    s = states[0]
    if not has(game.legal(s), action):
        return ILLEGAL
    flow.move(s, action)
    if s.deal_over:
        return DEAL_ENDED
    _present(s, s.player, observation, mask)
    return int(s.player)


@kernel
def first_illegal(states: Records, rows: Ints, actions: Ints) -> int:
    """The place in `rows` of the first bad action. Any will do where the deal is over."""
    for place in range(len(rows)):
        s, action = states[rows[place]], actions[place]
        if not (s.deal_over or (0 <= action < game.ACTION_COUNT and has(game.legal(s), action))):
            return place
    return ALL_LEGAL


@kernel
def move(states: Records, rows: Ints, actions: Ints) -> int:
    """Move where the deal is not over. Returns how many deals that ended."""
    ended = 0
    for place in range(len(rows)):
        s = states[rows[place]]
        if not s.deal_over:
            flow.move(s, actions[place])
            ended += s.deal_over
    return ended


@kernel
def pay(states: Records, rows: Ints, kind: int, rewards: Rewards) -> None:
    for place in range(len(rows)):
        if states[rows[place]].deal_over:
            flow.pay(states[rows[place]], kind, rewards[place])


@kernel
def carry_on(states: Records, rows: Ints, chosen: Bits, restart: bool) -> None:
    for place in range(len(rows)):
        if states[rows[place]].deal_over:
            flow.carry_on(states[rows[place]], chosen, restart)


@kernel
def observe(states: Records, seats: Ints, observations: Bits, masks: Bits) -> None:
    for row in range(len(states)):
        _present(states[row], seats[row], observations[row], masks[row])


@kernel
def write_masks(states: Records, seats: Ints, masks: Bits) -> None:
    for row in range(len(states)):
        spread(overlay(masks[row], 0, MASK).actions, flow.legal_for(states[row], seats[row]))


@kernel
def write_states(states: Records, seats: Ints, observation_size: int, out: Bits) -> None:
    for row in range(len(states)):
        game.observe(states[row], seats[row], out[row])
        game.disclose(states[row], seats[row], out[row, observation_size:])


@kernel
def make_views(states: Records, rows: Ints, seat: int, views: Records) -> bool:
    """Of one seat, or with NOBODY of the mover. Returns whether every viewer is to move."""
    all_to_move = True
    for place in range(len(rows)):
        s = states[rows[place]]
        flow.make_view(views[place], s, s.player if seat == NOBODY else seat)
        all_to_move &= views[place].viewer == s.player and not s.deal_over
    return all_to_move


@kernel
def sample(views: Records, each: int, key: Key, sampler: Floats, worlds: Records) -> None:
    for row in range(len(views)):
        game.prepare_sampler(views[row], sampler)
        for number in range(each):
            world = worlds[row * each + number]
            copy_record(world, views[row])
            game.sample(world, sampler, draw(draw(key, row), number))
            world.viewer = NOBODY


@kernel
def play_out(states: Records, skipped: Bitboard, key: Key) -> None:
    for row in range(len(states)):
        flow.play_out(states[row], skipped, draw(key, row))
