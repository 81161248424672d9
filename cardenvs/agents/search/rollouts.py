"""A kernel template for truncated rollouts, which end at the network's value estimate.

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
    """The network and settings for rollouts. It holds scratch, so threads must not share it."""

    net: SuitNetwork
    work: Workspace
    """The workspace of the solver, which takes over once nothing is hidden."""
    objective: int
    temperature: float
    turns: int
    """The rollout stops at the network's value once the first mover has this many more choices."""
    aligns_draws: bool = True
    """Whether `game.align_draws` may reorder the stock. A chosen order must be kept."""


@compiled
def move(s: State, action: int, player: RolloutPlayer) -> None:
    if player.aligns_draws:
        game.align_draws(s, action)
    flow.move(s, action)


@compiled
def rollout(s: State, action: int, player: RolloutPlayer, key: Key, rivals: Rivals | None) -> float:
    """Play the action and roll out from `s` in place. Return the value to the mover.

    Without `rivals`, the network plays every seat.
    """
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
        elif rivals is not None:  # The explicit test lets Numba prune this branch for None.
            action = styles.rivals_move(s, net, player.temperature, rivals, own_key)
