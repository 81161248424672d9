"""This template deals and moves in arrays of states.

Nothing here checks bounds or legality unless it says so. Callers do.
"""

from typing import NamedTuple

import numpy as np

from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import clear, copy_struct, prefetch, write
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw
from cardenvs.core.types import (
    Bitboard,
    Bits,
    Ints,
    Key,
    Rewards,
    State,
    States,
    Structs,
)
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.kernel_types import Dealing, Step
from cardenvs.engine.kernels import flow, hook_loops
from cardenvs.engine.templates import Mask, game
from cardenvs.engine.threads import claim

ALL_LEGAL = -1
ILLEGAL, DEAL_ENDED, MATCH_ENDED = -1, -2, -3
_ROWS_AHEAD = np.uint64(8)


@compiled
def _observe_mover(s: State, observation: Bits, mask: Bits) -> Bitboard:
    legal = game.legal(s)
    game.observe(s, s.player, observation)
    write(mask, 0, Mask(legal))
    return legal


class Opening(NamedTuple):
    """An opening says how a reset begins its matches."""

    from_the_pool: bool
    dealer: int
    deals_played: int
    scores: Ints
    """(players,). The starting scores, or an empty array for zeros."""


@kernel
def start_matches(
    states: States, key: Key, tables: Ints, continues: bool, opening: Opening, dealing: Dealing
) -> None:
    for row in range(len(states)):
        s = states[row]
        s.key = draw(key, tables[row])
        s.match = s.match + 1 if continues else 0
        if opening.from_the_pool:
            flow.begin_at_a_start(s, dealing)
            continue
        s.chosen_deals = len(dealing.chosen)
        flow.start_match(s, opening.dealer)
        s.deal = opening.deals_played
        for seat in range(len(opening.scores)):
            s.scores[seat] = opening.scores[seat]
        flow.deal_cards(s, dealing.chosen)


class BatchTables(NamedTuple):
    states: States
    """(n,). The state at each table."""
    legal: Ints
    """(n,). The mover's actions, as a bitboard."""
    reward: int
    hooks: Structs
    """This holds the built-in hooks' WEIGHTS, and is empty if there are no such hooks."""
    dealing: Dealing


@kernel
def step_batch(
    progress: Ints, thread: int, tables: BatchTables, actions: Ints, out: Step, histories: Bits
) -> None:
    """Move, pay, deal and observe. With no actions, only observe.

    `histories` is (n, history size), or empty if they are not wanted.
    """
    states, shared = tables.states, len(progress) > 1
    is_shaped = len(tables.hooks) > 0 and len(actions) > 0
    moves_plainly = len(actions) > 0 and not is_shaped
    start, stop = claim(progress, thread, len(states), 0)
    while start < stop:
        clear(out.unshaped_rewards[start:stop])
        clear(out.done[start:stop])
        clear(out.deal_done[start:stop])
        clear(out.final_scores[start:stop])
        rows = range(np.uint64(start), np.uint64(stop))  # Unsigned rows index faster.
        if is_shaped:  # Each option has a loop of its own, so that the main one stays short.
            for row in rows:
                _shaped_step(states[row], actions[row], tables, out.rewards[row])
        for row in rows:
            s = states[row]
            if shared:  # Several threads wait on memory; prefetching only slows a single one.
                prefetch(out.observation[min(row + _ROWS_AHEAD, np.uint64(stop - 1))])
            if moves_plainly:
                flow.move(s, int(np.uint8(actions[row])))
            if s.deal_over:
                out.deal_done[row] = True
                flow.pay(s, tables.reward, out.unshaped_rewards[row])
                if s.match_over:
                    out.done[row] = True
                    for seat in range(s.players):
                        out.final_scores[row, seat] = s.scores[seat]
                flow.next_deal_or_match(s, tables.dealing)
            out.player[row] = s.player
            tables.legal[row] = _observe_mover(s, out.observation[row], out.action_mask[row])
        if len(histories):
            for row in rows:
                game.write_history(states[row], states[row].player, histories[row])
        start, stop = claim(progress, thread, len(states), stop - start)


@compiled
def _shaped_step(s: State, action: int, tables: BatchTables, rewards: Rewards) -> None:
    hook_loops.shaped_move(s, int(np.uint8(action)), tables.hooks[0], rewards)
    for seat in range(s.players * s.deal_over):
        rewards[seat] += np.float32(flow.reward(s, seat, tables.reward))


@compiled
def _pass_the_turn(s: State, observation: Bits, mask: Bits) -> int:
    if s.deal_over:
        return DEAL_ENDED
    _observe_mover(s, observation, mask)
    return int(s.player)


@kernel
def step_one(states: States, action: int, observation: Bits, mask: Bits) -> int:
    """Check a move, make it and observe. Return the next seat, ILLEGAL or DEAL_ENDED."""
    s = states[0]
    if not has(game.legal(s), action):
        return ILLEGAL
    flow.move(s, action)
    return _pass_the_turn(s, observation, mask)


@kernel
def step_one_shaped(
    states: States, action: int, hooks: Structs, added: Rewards, observation: Bits, mask: Bits
) -> int:
    """Do as `step_one` does, and write the built-in hooks' rewards to `added`: (players,)."""
    s = states[0]
    if not has(game.legal(s), action):
        return ILLEGAL
    hook_loops.shaped_move(s, action, hooks[0], added)
    return _pass_the_turn(s, observation, mask)


@kernel
def settle_one(
    states: States, kind: int, chosen: Bits, rewards: Rewards, observation: Bits, mask: Bits
) -> int:
    """After a move, pay and deal if need be, and observe. Return the next seat or MATCH_ENDED."""
    s = states[0]
    if s.deal_over:
        flow.pay(s, kind, rewards)
        flow.next_deal(s, chosen)
    if s.match_over:
        return MATCH_ENDED
    _observe_mover(s, observation, mask)
    return int(s.player)


@kernel
def replay(states: States, actions: Ints, chosen: Bits, positions: States) -> int:
    """Play the actions, copying the state before each. Return how many were accepted.

    NO_ACTION ends a deal's moves.
    """
    s = states[0]
    for place in range(len(actions)):
        if place and actions[place - 1] == NO_ACTION:
            if s.match_over or not s.deal_over:
                return place
            flow.start_deal(s, chosen)
        copy_struct(positions[place], s)
        if actions[place] != NO_ACTION:
            if s.deal_over or not has(game.legal(s), actions[place]):
                return place
            flow.move(s, actions[place])
    return len(actions)


@kernel
def first_illegal(states: States, rows: Ints, actions: Ints) -> int:
    """Return the index in `rows` of the first illegal action, or ALL_LEGAL.

    Any action is accepted where the deal is over.
    """
    for place in range(len(rows)):
        s, action = states[rows[place]], actions[place]
        if not (s.deal_over or (0 <= action < game.ACTION_COUNT and has(game.legal(s), action))):
            return place
    return ALL_LEGAL


@kernel
def move(states: States, rows: Ints, actions: Ints) -> None:
    """Move where the deal is not over."""
    for place in range(len(rows)):
        s = states[rows[place]]
        if not s.deal_over:
            flow.move(s, actions[place])


@kernel
def preview_hooks(
    states: States, rows: Ints, actions: Ints, hooks: Structs, scratch: States, added: Rewards
) -> None:
    """Write what the built-in hooks would add for these moves: (rows, players)."""
    for place in range(len(rows)):
        copy_struct(scratch[0], states[rows[place]])
        hook_loops.shaped_move(scratch[0], actions[place], hooks[0], added[place])


@kernel
def start_next_deals(states: States, rows: Ints, dealing: Dealing, restart: bool) -> None:
    for row in rows:
        if states[row].deal_over and (restart or not states[row].match_over):
            flow.next_deal_or_match(states[row], dealing)


@kernel
def rewind(states: States, key: Key, cards: Bits, starts: States) -> None:
    """Write the beginning of each state's deal. `cards` is scratch."""
    for row in range(len(states)):
        flow.rewind(starts[row], states[row], cards, draw(key, row))


@kernel
def rename_cards(states: States, new_names: Bits, cards: Bits) -> None:
    """At the beginning of each deal, turn every card into another. `cards` is scratch."""
    for row in range(len(states)):
        game.retrace(states[row], 0, cards)
        for place in range(len(cards)):
            cards[place] = new_names[cards[place]]
        game.lay_out(states[row], cards)
        flow.open_deal(states[row])


@kernel
def play_out(states: States, skipped: Bitboard, key: Key) -> None:
    for row in range(len(states)):
        flow.play_out(states[row], skipped, draw(key, row))


@kernel
def reshuffle(states: States, key: Key) -> None:
    for row in range(len(states)):
        game.reshuffle(states[row], draw(key, row))
