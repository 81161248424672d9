"""The champion's search: the actions compete in sampled worlds until one is clearly best.

Each world counts by how well it explains the others' moves. The network plays each action on
from there, and its own first impression is the prior that the evidence has to overcome.
A template: `engine.loading` binds `game` and `lookahead`.
"""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from cardenvs.agents import suits
from cardenvs.agents.suits import SuitNetwork
from cardenvs.core.bitboards import bit
from cardenvs.core.jit import compiled, kernel
from cardenvs.core.machine import WORD_BITS, copy_record, count, lowest
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Bits, Floats, Key, Record, Records
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.solving import Workspace

if TYPE_CHECKING:
    from cardenvs.agents import lookahead

game = cast(CompiledGame, globals().get("game"))

TURNS = 2  # Of its own, after which the network's value stands in for the rest of the deal.
TEMPERATURE = 0.5  # Of the network's play in the worlds.
MEMORY = 16  # How many of the latest moves a world has to explain.
PRIOR_WORLDS = 10  # The prior counts as this many worlds,
ANCHOR = 0.05  # and keeps this share for good, against the errors of the network's value.
SPREADS_A_LOGIT = 0.02
DOUBT = 3.0  # In standard errors: how far an action must trail to be dropped.
WORLDS_PER_REVIEW = 4
_SAMPLE, _RETRACE, _SURVIVE, _PLAY = range(4)

STANDINGS = np.dtype(
    (
        np.record,
        [
            ("contenders", np.int64),
            ("leader", np.int64),
            ("worlds", np.int64),  # Those that were played in.
            ("likelihood", np.float64),  # Summed over all that were sampled.
            ("spread", np.float64),
            ("weight", np.float64),
            ("squared_weight", np.float64),
            ("prior", np.float64, (WORD_BITS,)),
            ("latest", np.float64, (WORD_BITS,)),
            ("totals", np.float64, (WORD_BITS,)),
            ("shortfall", np.float64, (WORD_BITS,)),  # From the leader, when it was dropped.
            ("products", np.float64, (WORD_BITS, WORD_BITS)),
        ],
    )
)


@compiled
def effective_worlds(table: Record) -> float:
    return float(table.weight**2 / table.squared_weight)


@compiled
def trust(table: Record) -> float:
    worlds = effective_worlds(table)
    return (1 - ANCHOR) * worlds / (worlds + PRIOR_WORLDS)


@compiled
def estimate(table: Record, action: int) -> float:
    prior = float(table.prior[action])
    return prior + trust(table) * float(table.totals[action] / table.weight - prior)


@compiled
def standard_error(table: Record, action: int, other: int) -> float:
    """Of the gap between two estimates. Few worlds may have missed a rare swing, so add one."""
    products, worlds = table.products, effective_worlds(table)
    squares = products[action, action] - 2 * products[action, other] + products[other, other]
    gap = (table.totals[action] - table.totals[other]) / table.weight
    variance = max(squares / table.weight - gap * gap, 0.0) + table.spread**2 / worlds
    return trust(table) * math.sqrt(variance / worlds)


@compiled
def review(table: Record, may_drop: bool) -> None:
    left = table.contenders
    while left:
        if estimate(table, lowest(left)) > estimate(table, table.leader):
            table.leader = lowest(left)
        left &= left - 1
    left = table.contenders ^ bit(table.leader)
    while left:
        action = lowest(left)
        left &= left - 1
        gap = estimate(table, table.leader) - estimate(table, action)
        table.shortfall[action] = gap
        if may_drop and gap > DOUBT * standard_error(table, action, table.leader):
            table.contenders ^= bit(action)
    table.shortfall[table.leader] = 0


@compiled
def record_world(table: Record, weight: float) -> None:
    table.worlds += 1
    table.weight += weight
    table.squared_weight += weight * weight
    actions = table.contenders
    while actions:
        action, others = lowest(actions), table.contenders
        actions &= actions - 1
        table.totals[action] += weight * table.latest[action]
        while others:
            other = lowest(others)
            others &= others - 1
            table.products[action, other] += weight * table.latest[action] * table.latest[other]


@compiled
def open_contest(view: Record, table: Record, net: SuitNetwork) -> None:
    table.contenders = actions = game.legal(view)
    lookahead.think(view, net)
    table.leader = suits.favourite(net, actions)
    while actions:
        behind = net.chances[table.leader] - net.chances[lowest(actions)]
        table.prior[lowest(actions)] = suits.value(net) - SPREADS_A_LOGIT * table.spread * behind
        actions &= actions - 1


@kernel
def compete(
    views: Records,
    worlds: tuple[int, int],
    may_drop: bool,
    objective: int,
    key: Key,
    turn: int,
    net: SuitNetwork,
    work: Workspace,
    sampler: Floats,
    scratch: Records,
    cards: Bits,
    standings: Records,
    values: Floats,
) -> bool:
    """Add worlds to standings of zeros and a `spread`. Returns whether the contest is decided."""
    view, world, trial, table = views[0], scratch[0], scratch[1], standings[0]
    if worlds[0] == 0:
        game.prepare_sampler(view, sampler)
        open_contest(view, table, net)
    for number in range(worlds[0], worlds[1]):
        own_key = draw(draw(key, turn), number)
        copy_record(world, view)
        game.sample(world, sampler, draw(own_key, _SAMPLE))
        evidence = lookahead.log_likelihood(
            world, view.player, MEMORY, net, trial, cards, draw(own_key, _RETRACE)
        )
        likelihood = math.exp(evidence)
        table.likelihood += likelihood
        # Unlikely worlds are played in less often, and count for more when they are.
        weight = max(likelihood, table.likelihood / (number + 1))
        if fraction(draw(own_key, _SURVIVE)) * weight > likelihood:
            continue
        actions, playing = table.contenders, draw(own_key, _PLAY)
        while actions:
            action = lowest(actions)
            actions &= actions - 1
            copy_record(trial, world)
            table.latest[action] = lookahead.look_ahead(
                trial, TURNS, action, objective, TEMPERATURE, net, work, playing
            )
        record_world(table, weight)
        if may_drop and table.worlds % WORLDS_PER_REVIEW == 0:
            review(table, True)
            if count(table.contenders) == 1:
                break
    review(table, False)
    for action in range(len(values)):
        values[action] = estimate(table, table.leader) - table.shortfall[action]
    return may_drop and count(table.contenders) == 1
