"""A network in every seat, noting what its alternatives were worth in the same cards.

A template: `engine.loading` binds `game`, `flow`, `solver` and `lookahead`.
"""

from typing import TYPE_CHECKING, NamedTuple, cast

from cardenvs.agents import suits
from cardenvs.agents.suits import SuitNetwork
from cardenvs.core.jit import compiled, kernel
from cardenvs.core.machine import clear, copy_record, count, lowest
from cardenvs.core.streams import draw, fraction, pick
from cardenvs.core.types import Bitboard, Bits, Floats, Ints, Key, Record, Records, Singles
from cardenvs.games.protocol import CompiledGame
from cardenvs.games.solving import Solver, Workspace

if TYPE_CHECKING:
    from cardenvs.agents import lookahead
    from cardenvs.engine import flow

game = cast(CompiledGame, globals().get("game"))
solver = cast(Solver, globals().get("solver"))


class Lessons(NamedTuple):
    """A row for each choice that a seat had."""

    observations: Bits
    legal: Ints
    advantages: Singles
    """By action, over the favourite. Unbiased: 0 if not tried, and scaled up if seldom tried."""
    targets: Singles
    """For the value."""


class Habits(NamedTuple):
    objective: int
    breadth: float
    """An action is tried this many times as often as it would be played."""
    whims: float
    """The share of moves made at random, so that the value is learnt off the beaten path too."""
    trace: float
    """How much of a later surprise is credited to an earlier choice."""


class Notes(NamedTuple):
    """For the deal in hand, by choice."""

    seats: Ints
    values: Floats
    traces: Floats
    chances: Floats
    """By action, for the present choice."""


@compiled
def compare(
    s: Record,
    trial: Record,
    legal: Bitboard,
    favourite: int,
    habits: Habits,
    chances: Floats,
    net: SuitNetwork,
    work: Workspace,
    key: Key,
    advantages: Singles,
) -> float:
    """Fill in the advantages, and return what the policy is worth."""
    baseline = expected = 0.0
    action = favourite
    while legal:
        legal ^= 1 << action
        sure = action == favourite or solver.nothing_hidden(s)
        inclusion = 1.0 if sure else min(habits.breadth * chances[action], 1.0)
        if fraction(draw(draw(key, 0), action)) < inclusion:
            copy_record(trial, s)
            worth = lookahead.look_ahead(
                trial, 1, action, habits.objective, 1.0, net, work, draw(key, 1)
            )
            baseline = worth if action == favourite else baseline
            advantages[action] = (worth - baseline) / inclusion
            expected += chances[action] * advantages[action]
        action = lowest(legal)
    return baseline + expected


@kernel
def play_deals(
    states: Records,
    no_cards: Bits,
    wanted: int,
    habits: Habits,
    net: SuitNetwork,
    work: Workspace,
    notes: Notes,
    key: Key,
    lessons: Lessons,
) -> int:
    """Play whole deals at `states[0]` until there are `wanted` lessons or more, and count them."""
    s, trial, rows = states[0], states[1], 0
    while rows < wanted:
        first = rows
        while not s.deal_over:
            legal = game.legal(s)
            action = lowest(legal)
            if count(legal) > 1:
                own_key, place = draw(key, rows), rows - first
                lookahead.think(s, net)
                game.observe(s, s.player, lessons.observations[rows])
                favourite = suits.weigh(net, legal, 1.0)
                for each in range(len(net.chances)):
                    notes.chances[each] = net.chances[each]
                notes.seats[place], notes.values[place] = s.player, suits.value(net)
                lessons.legal[rows] = legal
                advantages = lessons.advantages[rows]
                clear(advantages)
                lessons.targets[rows] = compare(
                    s,
                    trial,
                    legal,
                    favourite,
                    habits,
                    notes.chances,
                    net,
                    work,
                    own_key,
                    advantages,
                )
                action = suits.sampled(notes.chances, legal, fraction(draw(own_key, 2)))
                notes.traces[place] = 0.0 if solver.nothing_hidden(s) else habits.trace
                if fraction(draw(own_key, 3)) < habits.whims:
                    action, notes.traces[place] = lowest(pick(legal, draw(own_key, 4))), 0.0
                rows += 1
            flow.move(s, action)
        for seat in range(s.players):
            surprise = 0.0
            for place in range(rows - first - 1, -1, -1):
                surprise *= notes.traces[place] > 0
                if notes.seats[place] == seat:
                    lessons.targets[first + place] += notes.traces[place] * surprise
                    surprise = lessons.targets[first + place] - notes.values[place]
        flow.carry_on(s, no_cards, True)
    return rows
