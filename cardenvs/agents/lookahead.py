"""Playing on with a suit network. A template: `engine.loading` binds `game`, `flow` and `solver`.

Training asks it about the true cards, and `champion` about sampled worlds.
"""

import math
from typing import TYPE_CHECKING, cast

from cardenvs.agents import suits
from cardenvs.agents.suits import SuitNetwork
from cardenvs.core.bitboards import has
from cardenvs.core.jit import compiled, kernel, subroutine
from cardenvs.core.machine import copy_record, count, lowest
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bits, Ints, Key, Record, Records
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.solving import Solver, Workspace, start_afresh

if TYPE_CHECKING:
    from cardenvs.engine import flow

game = cast(CompiledGame, globals().get("game"))
solver = cast(Solver, globals().get("solver"))

# Other players are not the network, so any move of theirs is given some chance of being a whim.
WHIM = 0.1


@subroutine
def think(s: Record, net: SuitNetwork) -> None:
    """Run the network on what the seat to move knows."""
    game.observe(s, s.player, net.observation)
    suits.run(net)


@kernel
def play_network(
    views: Records, net: SuitNetwork, temperature: float, key: Key, turn: int, actions: Ints
) -> None:
    for row in range(len(views)):
        legal = game.legal(views[row])
        actions[row] = lowest(legal)
        if count(legal) > 1:
            think(views[row], net)
            if temperature:
                suits.weigh(net, legal, temperature)
                luck = fraction(draw(draw(key, turn), row))
                actions[row] = suits.sampled(net.chances, legal, luck)
            else:
                actions[row] = suits.favourite(net, legal)


@compiled
def look_ahead(
    s: Record,
    turns: int,
    action: int,
    objective: int,
    temperature: float,
    net: SuitNetwork,
    work: Workspace,
    key: Key,
) -> float:
    """What an action is worth to the mover, with the network playing on in every seat.

    At the mover's `turns`th choice from here, the network's value stands in for the rest. Once
    nothing is hidden, play is perfect.
    """
    seat = s.player
    while True:
        flow.move(s, action)
        if not s.deal_over and solver.nothing_hidden(s):
            start_afresh(work)
            solver.solve(s, work)
            flow.score_deal(s)
        if s.deal_over:
            return flow.worth(s, seat, objective)
        legal = game.legal(s)
        action = lowest(legal)
        if count(legal) > 1:
            think(s, net)
            turns -= s.player == seat
            if turns == 0:
                return suits.value(net)
            suits.weigh(net, legal, temperature)
            action = suits.sampled(net.chances, legal, fraction(draw(key, s.move_count)))


@compiled
def log_likelihood(
    world: Record, seat: int, memory: int, net: SuitNetwork, past: Record, cards: Bits, key: Key
) -> float:
    """How well the world explains the others' choices among the last `memory` moves."""
    copy_record(past, world)
    game.retrace(world, key, cards)
    game.lay_out(past, cards)
    flow.open_deal(past)
    total = 0.0
    for move in range(world.move_count):
        action = int(world.moves[move])
        if past.player != seat and move >= int(world.move_count) - memory:
            legal = game.legal(past)
            chance = 1.0 if has(legal, action) else 0.0
            if chance and count(legal) > 1:
                think(past, net)
                suits.weigh(net, legal, 1.0)
                chance = net.chances[action]
            total += math.log((1 - WHIM) * chance + WHIM / count(legal))
        flow.move(past, action)
    return total
