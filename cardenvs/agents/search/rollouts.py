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
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Key, State
from cardenvs.engine import flow
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.placeholders import game, solver
from cardenvs.games.solving import Workspace, start_afresh

_STYLE = -1  # In a rollout's stream, whose other places are the moves'.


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
        legal = game.legal(s)
        action = NO_ACTION if count(legal) > 1 else lowest(legal)
        if rivals is not None:  # noqa: SIM102  # Numba prunes only a test that stands alone.
            if action == NO_ACTION and s.player != seat:
                action = styles.move_unlike_the_network(
                    s, rivals, draw(draw(key, _STYLE), s.move_count)
                )
        if action == NO_ACTION:
            turns -= s.player == seat
            if turns == 0:
                network_moves.evaluate(s, net)
                return suit_network.value(net)
            network_moves.evaluate_actions(s, net, legal)
            suit_network.masked_softmax(net, legal, player.temperature)
            luck = fraction(draw(key, s.move_count))
            action = suit_network.sample_action(net.probabilities, legal, luck)
