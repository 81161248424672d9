"""A kernel template for the champion's search, which drops actions once they clearly trail.

Each sampled world is weighted by the likelihood of the other seats' moves in it. Every remaining
action is then rolled out there by the network, against the modelled opponents. The network's output
at the root is a prior on the actions' values. If the hidden cards have only a few layouts, each
layout is played equally often, and the prior only breaks ties.
"""

import math

import numpy as np

from cardenvs.agents.networks import network_moves, suit_network
from cardenvs.agents.networks.suit_network import SuitNetwork
from cardenvs.agents.search import rollouts, styles
from cardenvs.agents.search.determinization import Scratch, Slice
from cardenvs.agents.search.rollouts import RolloutPlayer
from cardenvs.agents.search.styles import Rivals
from cardenvs.core.bitboards import bit
from cardenvs.core.compiler.intrinsics import WORD_BITS, copy_struct, count, members
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw, fraction
from cardenvs.core.types import Floats, Key, State, States, Struct, Structs
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

TURNS = 2  # A rollout stops at the network's value after this many more choices of its own.
TEMPERATURE = 0.5  # The network's temperature in rollouts.
MEMORY = 12  # A world's likelihood covers this many of the latest moves.
TEMPERING = 0.6  # Sampled worlds count by this power of it, or a few would outweigh the rest.
PRIOR_WORLDS = 10  # The prior counts as this many worlds.
SPREADS_A_LOGIT = 0.02  # The prior's value of one logit, in spreads of a deal's result.
MOST_LOGITS = 8.0  # A larger lead counts as this, so that no action is dropped for its prior alone.
_TIE = 1e-9
ELIMINATION_Z = 3.0  # An action is dropped once it trails by this many standard errors.
WORLDS_PER_REVIEW = 4
_SAMPLE, _RETRACE, _SURVIVE, _PLAY = range(4)

RACE = np.dtype(
    (
        np.record,
        [
            ("contenders", np.int64),
            ("leader", np.int64),
            ("may_drop", np.int64),  # False if every action's value is wanted.
            ("ignores_prior", np.int64),
            ("layouts", np.int64),  # At first a limit; then their number, or 0 if over it.
            ("worlds", np.int64),  # How many worlds were rolled out.
            ("likelihood", np.float64),  # The sum over all sampled worlds.
            ("spread", np.float64),
            ("weight", np.float64),
            ("squared_weight", np.float64),
            ("prior", np.float64, (WORD_BITS,)),
            ("latest", np.float64, (WORD_BITS,)),
            ("totals", np.float64, (WORD_BITS,)),
            ("shortfall", np.float64, (WORD_BITS,)),  # The last gap to the leader.
            ("products", np.float64, (WORD_BITS, WORD_BITS)),
        ],
    )
)


@compiled
def effective_worlds(race: Struct) -> float:
    return float(race.weight**2 / race.squared_weight)


@compiled
def weight_of_evidence(race: Struct) -> float:
    worlds = effective_worlds(race)
    return 1.0 if race.ignores_prior or race.layouts else worlds / (worlds + PRIOR_WORLDS)


@compiled
def estimate(race: Struct, action: int) -> float:
    prior = float(race.prior[action])
    return prior + weight_of_evidence(race) * float(race.totals[action] / race.weight - prior)


@compiled
def standard_error(race: Struct, action: int, other: int) -> float:
    """Return the standard error of the gap between two actions' estimates.

    A few worlds may all have missed a rare swing, so the variance includes one such swing.
    """
    products, worlds = race.products, effective_worlds(race)
    squares = products[action, action] - 2 * products[action, other] + products[other, other]
    gap = (race.totals[action] - race.totals[other]) / race.weight
    variance = max(squares / race.weight - gap * gap, 0.0) + race.spread**2 / worlds
    return weight_of_evidence(race) * math.sqrt(variance / worlds)


@compiled
def review(race: Struct, may_drop: bool) -> None:
    """Update the leader and, with `may_drop`, drop the actions that clearly trail it."""
    for action in members(race.contenders):
        if estimate(race, action) > estimate(race, race.leader) + _TIE:
            race.leader = action
    for action in members(race.contenders ^ bit(race.leader)):
        gap = estimate(race, race.leader) - estimate(race, action)
        race.shortfall[action] = gap
        if may_drop and gap > ELIMINATION_Z * standard_error(race, action, race.leader):
            race.contenders ^= bit(action)
    race.shortfall[race.leader] = 0


@compiled
def add_world(race: Struct, weight: float) -> None:
    race.worlds += 1
    race.weight += weight
    race.squared_weight += weight * weight
    for action in members(race.contenders):
        race.totals[action] += weight * race.latest[action]
        for other in members(race.contenders):
            race.products[action, other] += weight * race.latest[action] * race.latest[other]


@compiled
def start_race(view: State, race: Struct, net: SuitNetwork) -> None:
    race.contenders = game.distinct(view)
    network_moves.evaluate(view, net)
    race.leader = suit_network.argmax(net, race.contenders)
    for action in members(race.contenders):
        behind = min(net.probabilities[race.leader] - net.probabilities[action], MOST_LOGITS)
        race.prior[action] = suit_network.value(net) - SPREADS_A_LOGIT * race.spread * behind


@compiled
def have_the_same_hands(first: State, second: State) -> bool:
    same = True
    for seat in range(first.players):
        same &= first.hands[seat] == second.hands[seat]
    return same


@compiled
def list_layouts(view: State, most: int, scratch: Scratch, key: Key) -> int:
    """Fill `scratch.layouts` and return their number, or return 0 if there are over `most`."""
    layouts, found, tries = game.count_layouts(view, scratch.sampler), 0, 0
    while found < layouts <= most:
        world, is_new = scratch.layouts[found], True
        copy_struct(world, view)
        game.sample(world, scratch.sampler, draw(key, tries))
        for earlier in range(found):
            is_new &= not have_the_same_hands(world, scratch.layouts[earlier])
        found, tries = found + is_new, tries + 1
    return found


@kernel
def run_race(
    views: States,
    worlds: Slice,
    player: RolloutPlayer,
    rivals: Rivals,
    scratch: Scratch,
    races: Structs,
    values: Floats,
) -> bool:
    """Add worlds to the race of `views[0]`, write `values`, and return whether it is decided.

    `values` is (actions,). `races` holds one RACE, which starts as zeros except for `spread`,
    `layouts`, `may_drop` and `ignores_prior`.
    """
    view, world, trial, race = views[0], scratch.world[0], scratch.trial[0], races[0]
    if worlds.first == 0:
        game.prepare_sampler(view, scratch.sampler)
        start_race(view, race, player.net)
        race.layouts = list_layouts(view, race.layouts, scratch, draw(worlds.key, -1 - worlds.turn))
    first, last, between_reviews = worlds.first, worlds.last, WORLDS_PER_REVIEW
    if race.layouts:  # Play whole rounds, so that each layout is used equally often.
        first, last, between_reviews = race.worlds, last + -last % race.layouts, race.layouts
    for number in range(first, last):
        own_key = draw(draw(worlds.key, worlds.turn), number)
        if race.layouts:
            copy_struct(world, scratch.layouts[number % race.layouts])
        else:
            copy_struct(world, view)
            game.sample(world, scratch.sampler, draw(own_key, _SAMPLE))
        evidence = styles.log_likelihood(
            scratch,
            int(view.player),
            MEMORY,
            player.net,
            rivals,
            draw(own_key, _RETRACE),
            rivals.chances,
        )
        likelihood = math.exp(evidence if race.layouts else TEMPERING * evidence)
        race.likelihood += likelihood
        # Unlikely worlds are played in less often, and count for more when they are.
        weight = likelihood if race.layouts else max(likelihood, race.likelihood / (number + 1))
        if fraction(draw(own_key, _SURVIVE)) * weight > likelihood:
            continue
        for action in members(race.contenders):
            copy_struct(trial, world)
            race.latest[action] = rollouts.rollout(
                trial, action, player, draw(own_key, _PLAY), rivals
            )
        add_world(race, weight)
        if race.may_drop and race.worlds % between_reviews == 0:
            review(race, True)
            if count(race.contenders) == 1:
                break
    review(race, False)
    for action in range(len(values)):
        values[action] = estimate(race, race.leader) - race.shortfall[action]
    flow.share_with_touching_cards(view, values)
    return bool(race.may_drop) and count(race.contenders) == 1


@kernel
def add_results(races: Structs, results: Floats) -> None:
    """Add `results`, (worlds, actions), from the caller's own worlds, and review the race."""
    race = races[0]
    for world in range(len(results)):
        for action in members(race.contenders):
            race.latest[action] = results[world, action]
        add_world(race, 1.0)
    review(race, True)
