"""Asking an occupant for its moves. It sees views only, and is not trusted to be legal."""

import numpy as np

from cardenvs.agents.occupants import Occupant
from cardenvs.core.compiler.direct_calls import direct
from cardenvs.core.errors import CardEnvsError
from cardenvs.core.types import Ints, States
from cardenvs.engine import stepping
from cardenvs.engine.events import EventLog
from cardenvs.engine.inputs import refuse
from cardenvs.engine.matches import Matches
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY

Faults = dict[int, BaseException]
"""By place in the rows that were asked about."""


def ask(occupant: Occupant, matches: Matches, rows: Ints) -> tuple[Ints, Faults]:
    """A legal action for each table: where the agent was at fault, the first legal one."""
    return _ask(occupant, matches.game, matches.states, rows, matches.events)


def ask_about(occupant: Occupant, game: Game, states: States) -> tuple[Ints, Faults]:
    """The same for positions from anywhere. A listener is told each deal from its start."""
    events = EventLog(game, len(states), range(game.players)) if occupant.listens else None
    return _ask(occupant, game, states, np.arange(len(states)), events)


def _ask(
    occupant: Occupant, game: Game, states: States, rows: Ints, events: EventLog | None
) -> tuple[Ints, Faults]:
    states, rows = np.ascontiguousarray(states), np.ascontiguousarray(rows, np.int64)
    views, stories = views_of(game, states, rows, NOBODY), []
    if occupant.listens:
        assert events
        stories = events.stories(states, rows, views.seat.tolist())
    answers = occupant.answer(views, stories)
    if (actions := np.asarray(answers)).dtype == np.int64:
        first_illegal = direct[kernels_for(game)[stepping.first_illegal]]
        if first_illegal(states, rows, actions) == stepping.ALL_LEGAL:
            return actions, {}
    masks = views_of(game, states, rows, NOBODY).action_mask  # The agent has had the others.
    actions, faults = masks.argmax(axis=1), Faults()
    for place, answer in enumerate(answers):
        if isinstance(answer, BaseException):
            faults[place] = answer
        elif 0 <= answer < masks.shape[1] and masks[place, answer]:
            actions[place] = answer
        else:
            try:
                refuse(game, states[rows[place]], int(answer))
            except CardEnvsError as refusal:
                faults[place] = refusal
    return actions, faults
