"""Truncated rollouts: a network plays on in every seat, until its value stands in. A template.

Training plays them in the true cards, and `champion` in sampled worlds.
"""

from typing import NamedTuple

from cardenvs.agents.networks import network_moves, suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.agents.search import styles
from cardenvs.agents.search.styles import Rivals
from cardenvs.core.compiler.intrinsics import count, lowest
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw
from cardenvs.core.types import Key, State
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game, solver
from cardenvs.games.solving import Workspace, start_afresh


class RolloutPlayer(NamedTuple):
    """It holds scratch memory, so it is for one thread."""

    net: SuitNetwork
    work: Workspace
    """For the solver, which takes over once nothing is hidden."""
    objective: int
    temperature: float
    turns: int
    """At the mover's choice with this number, the network's value stands in for the rest."""
    aligns_draws: bool = True
    """False where the stock's order was chosen, and so must stand."""


@compiled
def move(s: State, action: int, player: RolloutPlayer) -> None:
    if player.aligns_draws:
        game.align_draws(s, action)
    flow.move(s, action)


@compiled
def rollout(s: State, action: int, player: RolloutPlayer, key: Key, rivals: Rivals | None) -> float:
    """What an action is worth to the mover. `s` is used up. Without `rivals`, all are networks."""
    seat, net, turns = s.player, player.net, player.turns
    while True:
        move(s, action, player)
        if not s.deal_over and solver.nothing_hidden(s):
            start_afresh(player.work)
            solver.solve(s, player.work)
            flow.score_deal(s)
        if s.deal_over:
            return flow.worth(s, seat, player.objective)
        legal, own_key = game.legal(s), draw(key, s.move_count)
        if count(game.distinct(s)) == 1:
            action = lowest(legal)
        elif s.player == seat and (turns := turns - 1) == 0:
            network_moves.evaluate(s, net)
            return suit_network.value(net)
        elif rivals is None or s.player == seat:
            action = network_moves.move(s, net, legal, player.temperature, own_key)
        elif rivals is not None:  # Said outright, so that Numba leaves it out for None.
            action = styles.rivals_move(s, net, player.temperature, rivals, own_key)
