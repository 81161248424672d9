"""Loops over arrays of records. A template: `loading` binds `game` and `flow` in a copy of it.

Nothing here checks bounds or legality unless it says so. Callers do.
"""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cardenvs.core.bitboards import has
from cardenvs.core.jit import compiled, kernel
from cardenvs.core.machine import clear, copy_record, lowest, prefetch, write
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
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.rewards import MARGIN
from cardenvs.engine.threads import claim
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.record import NOBODY
from cardenvs.games.solving import Solver, Workspace, start_afresh

if TYPE_CHECKING:
    from cardenvs.engine import flow

game = cast(CompiledGame, globals().get("game"))
solver = cast(Solver, globals().get("solver"))
Mask: Any = globals().get("Mask")

ALL_LEGAL = -1
ILLEGAL, DEAL_ENDED, MATCH_ENDED = -1, -2, -3
_ROWS_AHEAD = np.uint64(8)


@compiled
def _present(s: Record, observation: Bits, mask: Bits) -> Bitboard:
    legal = game.legal(s)
    game.observe(s, s.player, observation)
    write(mask, 0, Mask(legal))
    return legal


@kernel
def start_matches(
    states: Records, key: Key, tables: Ints, continues: bool, dealer: int, chosen: Bits
) -> None:
    for row in range(len(states)):
        s = states[row]
        s.key = draw(key, tables[row])
        s.match = s.match + 1 if continues else 0
        s.chosen_deals = len(chosen)
        flow.start_match(s, dealer)
        flow.start_deal(s, chosen)


@kernel
def step_batch(
    progress: Ints,
    thread: int,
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
    final_scores: Scores,
) -> None:
    """Move, pay, deal and observe in one pass. With no actions, only observe."""
    shared = len(progress) > 1
    start, stop = claim(progress, thread, len(states), 0)
    while start < stop:
        clear(rewards[start:stop])
        clear(done[start:stop])
        clear(deal_done[start:stop])
        clear(final_scores[start:stop])
        for row in range(np.uint64(start), np.uint64(stop)):  # Unsigned rows index faster.
            s = states[row]
            if shared:  # Then memory sets the pace. One thread alone only loses by this.
                prefetch(observations[min(row + _ROWS_AHEAD, np.uint64(stop - 1))])
            if len(actions):
                flow.move(s, int(np.uint8(actions[row])))
            if s.deal_over:
                deal_done[row] = True
                flow.pay(s, kind, rewards[row])
                if s.match_over:
                    done[row] = True
                    for seat in range(s.players):
                        final_scores[row, seat] = s.scores[seat]
                flow.carry_on(s, chosen, True)
            players[row] = s.player
            legal[row] = _present(s, observations[row], masks[row])
        start, stop = claim(progress, thread, len(states), stop - start)


@kernel
def step_one(states: Records, action: int, observation: Bits, mask: Bits) -> int:
    """Check a move, make it and observe. Returns the next seat, ILLEGAL or DEAL_ENDED."""
    s = states[0]
    if not has(game.legal(s), action):
        return ILLEGAL
    flow.move(s, action)
    if s.deal_over:
        return DEAL_ENDED
    _present(s, observation, mask)
    return int(s.player)


@kernel
def settle_one(
    states: Records, kind: int, chosen: Bits, rewards: Rewards, observation: Bits, mask: Bits
) -> int:
    """After a move: pay, deal if need be, and observe. Returns the next seat or MATCH_ENDED."""
    s = states[0]
    if s.deal_over:
        flow.pay(s, kind, rewards)
        flow.carry_on(s, chosen, False)
    if s.match_over:
        return MATCH_ENDED
    _present(s, observation, mask)
    return int(s.player)


@kernel
def replay(states: Records, actions: Ints, chosen: Bits, positions: Records) -> int:
    """Note the state at each action, until one is refused. NO_ACTION ends a deal's moves."""
    s = states[0]
    for place in range(len(actions)):
        if place and actions[place - 1] == NO_ACTION:
            if s.match_over or not s.deal_over:
                return place
            flow.start_deal(s, chosen)
        copy_record(positions[place], s)
        if actions[place] != NO_ACTION:
            if s.deal_over or not has(game.legal(s), actions[place]):
                return place
            flow.move(s, actions[place])
    return len(actions)


@kernel
def first_illegal(states: Records, rows: Ints, actions: Ints) -> int:
    """The place in `rows` of the first bad action. Any will do where the deal is over."""
    for place in range(len(rows)):
        s, action = states[rows[place]], actions[place]
        if not (s.deal_over or (0 <= action < game.ACTION_COUNT and has(game.legal(s), action))):
            return place
    return ALL_LEGAL


@kernel
def move(states: Records, rows: Ints, actions: Ints) -> None:
    """Move where the deal is not over."""
    for place in range(len(rows)):
        s = states[rows[place]]
        if not s.deal_over:
            flow.move(s, actions[place])


@kernel
def appraise(states: Records, objective: int, worths: Rewards) -> None:
    for row in range(len(states)):
        if states[row].deal_over:
            for seat in range(states[row].players):
                worths[row, seat] = flow.worth(states[row], seat, objective)


@kernel
def carry_on(states: Records, rows: Ints, chosen: Bits, restart: bool) -> None:
    for place in range(len(rows)):
        if states[rows[place]].deal_over:
            flow.carry_on(states[rows[place]], chosen, restart)


@kernel
def observe(states: Records, seats: Ints, observations: Bits, masks: Bits) -> None:
    for row in range(len(states)):
        game.observe(states[row], seats[row], observations[row])
        write(masks[row], 0, Mask(flow.legal_for(states[row], seats[row])))


@kernel
def write_masks(states: Records, seats: Ints, masks: Bits) -> None:
    for row in range(len(states)):
        write(masks[row], 0, Mask(flow.legal_for(states[row], seats[row])))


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


@kernel
def solve_actions(
    states: Records,
    row: int,
    untried: Bitboard,
    effort: int,
    objective: int,
    work: Workspace,
    scratch: Records,
    worths: Floats,
    margins: Floats,
) -> tuple[int, Bitboard]:
    """Solve each legal action until the effort is spent. Returns where to go on from."""
    trial = scratch[0]
    while row < len(states):
        s = states[row]
        if not untried:
            start_afresh(work)
            untried = flow.legal_for(s, s.player)
        work.control[0].effort = effort
        while untried:
            action = lowest(untried)
            copy_record(trial, s)
            flow.move(trial, action)
            if not trial.deal_over:
                if not solver.solve(trial, work):
                    return row, untried
                flow.score_deal(trial)
            worths[row, action] = flow.worth(trial, s.player, objective)
            margins[row, action] = flow.reward(trial, s.player, MARGIN)
            untried &= untried - 1
        row, effort = row + 1, work.control[0].effort - 1
    return row, 0
