"""`Seat`, through which every tool asks an agent for moves, values and probabilities.

The agent is shown only views, and its exceptions and illegal moves come back as faults.
`RemoteAgent` is the interface that a seat needs from an agent in another process.
"""

import contextlib
import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cardenvs.agents.agent import Agent
from cardenvs.agents.baselines import RandomAgent, as_baseline
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.faults import Answer, Faults, as_bot_error, call_ignoring_faults
from cardenvs.agents.player import Player
from cardenvs.agents.wrappers import ScopedAgent, unwrapped
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import BotError, CardEnvsError
from cardenvs.core.streams import key_for, seed_for
from cardenvs.core.types import Floats, Ints, State, States
from cardenvs.engine.events import EventLog, EventQueue
from cardenvs.engine.inputs import as_action, as_actions, refuse
from cardenvs.engine.kernels import stepping
from cardenvs.engine.matches import Matches
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY

_TOLERANCE = 1e-3  # How far a bot's probabilities may be from adding up to 1.


class RemoteAgent(Agent):
    """An agent in another process, which returns its faults instead of raising them.

    It tells matches apart by their event queues.
    """

    listens = True
    takes_batches = True

    def launch(self) -> object:
        """Start the process now, so that no move is charged for it."""
        raise NotImplementedError

    def answer(self, views: View, queues: Sequence[EventQueue]) -> list[Answer]:
        raise NotImplementedError

    def finish(self, queue: EventQueue) -> None:
        """Deliver the last events of a match in which the agent has moved."""
        raise NotImplementedError


class Seat:
    """One agent of a player, whose every answer is checked.

    Unless `takes_batches` is true, the caller must show it one match at a time, in order. An agent
    that overrides `start` or `observe` is a listener, and is copied for each match.
    """

    def __init__(self, player: Player, seed: int, agent: Agent | None = None) -> None:
        self.player, self.game = player, player.game
        self.scope: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        agent = player.agent(seed) if agent is None else agent
        if isinstance(agent, ScopedAgent):
            self.scope, agent = agent.scope, agent.agent
        self.agent, kind = agent, type(unwrapped(agent))
        # What a random player is told of the rules must not change its moves.
        self.baseline = as_baseline(unwrapped(agent) if kind is RandomAgent else agent)
        self._remote = agent if isinstance(agent, RemoteAgent) else None
        self._has_batch_method = kind.choose_batch is not Agent.choose_batch
        self._choose = agent.choose if kind.act is Agent.act else agent.act
        self.listens = kind.start is not Agent.start or kind.observe is not Agent.observe
        self.takes_batches = self._has_batch_method or not player.runs_users_python
        if self._remote:
            self.listens, self.takes_batches = self._remote.listens, self._remote.takes_batches
        self.remembers_events = self.listens and not isinstance(unwrapped(agent), CompiledAgent)
        """Whether events cannot be undone for it. Built-in listeners only model opponents."""
        self.reseed(seed)

    @property
    def may_remember(self) -> bool:
        """Whether it must be asked at each of its turns, since it may keep what it saw there."""
        return self.remembers_events or not self.takes_batches

    @property
    def has_values(self) -> bool:
        return callable(getattr(self.agent, "values", None))

    @property
    def has_probabilities(self) -> bool:
        return callable(getattr(self.agent, "probabilities", None))

    def reseed(self, seed: int) -> None:
        self.key, self._copies = key_for(seed, "copies"), 0
        try:
            with self.scope:
                self.agent.reseed(seed)
        except Exception as fault:
            raise as_bot_error(self.player.name, fault) from fault

    def launch(self) -> None:
        """Start the agent's process, if it has one, so that no move is charged for that."""
        if self._remote:
            self._remote.launch()

    def move_to(self, rows: Ints) -> None:
        """Note the one table whose match is played next, when matches are played in order."""

    def close(self) -> None:
        call_ignoring_faults(partial(self._call, self.agent.close))

    def ask(self, matches: Matches, rows: Ints) -> tuple[Ints, Faults]:
        """Return a legal action for each of these tables, and any faults.

        A table with a fault gets its first legal action.
        """
        return self._ask(matches.states, rows, matches.events)

    def ask_about(self, states: States) -> tuple[Ints, Faults]:
        """Do as `ask` does in arbitrary positions. A listener hears each deal from its start."""
        return self._ask(states, np.arange(len(states)), self._events_of(states))

    def moves(self, states: States) -> Ints:
        """Return the agent's moves in arbitrary positions. A fault raises `BotError`."""
        actions, faults = self.ask_about(states)
        for fault in faults.values():
            raise as_bot_error(self.player.name, fault) from fault
        return actions

    def values(self, states: States, *, to_report: bool = False) -> Floats:
        """Return the agent's values, (states, actions), with NaN for illegal actions.

        With `to_report`, a built-in search leaves out its prior, which would bias them.
        """
        is_plain = to_report and not self.player.runs_users_python
        return self._figures("plain_values" if is_plain else "values", states, np.nan)

    def probabilities(self, states: States) -> Floats:
        """Return the agent's policy: (states, actions)."""
        chances = self._figures("probabilities", states, 0)
        if (chances < 0).any() or (abs(chances.sum(axis=1) - 1) > _TOLERANCE).any():
            raise BotError(
                f"{self.player.name} gave probabilities that are negative, or do not add up to 1 "
                "over the legal actions"
            )
        return chances

    def choose(self, view: View, queue: EventQueue | None = None) -> Answer:
        """Return the agent's answer for a single view, unchecked for legality.

        A listener needs the match's event queue.
        """
        if self._remote:
            return self._remote.answer(view.as_batch(), [queue] if queue else [])[0]
        try:
            with self.scope:
                choose = self._updated_listener(queue).act if queue else self._choose
                return as_action(self.game, choose(view))
        except Exception as fault:
            return fault

    def answer(
        self, views: View, rows: Ints, queues: Sequence[EventQueue]
    ) -> Sequence[Answer] | Ints:
        """Return the agent's answers for a batch view of these tables, unchecked for legality."""
        if self._remote:
            for queue in queues:
                queue.finish = self._remote.finish
            return self._remote.answer(views, queues)
        with self.scope:
            if self.listens:
                return [*map(self.choose, views, queues)]
            if not self._has_batch_method:
                return [*map(self.choose, views)]
            try:
                return as_actions(self.game, self._call(self.agent.act, views), len(views))
            except Exception as fault:
                batch_fault = fault
            # Find the tables that made the batch fail. If none fails alone, blame the first.
            answers = [*map(self.choose, views)]
            if not any(isinstance(answer, Exception) for answer in answers):
                answers[0] = batch_fault
            return answers

    def _ask(self, states: States, rows: Ints, events: EventLog | None) -> tuple[Ints, Faults]:
        states, rows = np.ascontiguousarray(states), np.ascontiguousarray(rows, np.int64)
        game, queues = self.game, []
        views = views_of(game, states, rows, NOBODY)
        if self.listens:
            assert events
            queues = events.queues(states, rows, views.seat.tolist())
        answers = self.answer(views, rows, queues)
        if (actions := np.asarray(answers)).dtype == np.int64:
            first_illegal = direct[kernels_for(game)[stepping.first_illegal]]
            if first_illegal(states, rows, actions) == stepping.ALL_LEGAL:
                return actions, {}
        # The agent may have edited the mask of its own view.
        masks = views_of(game, states, rows, NOBODY).action_mask
        actions, faults = masks.argmax(axis=1), Faults()
        for place, answer in enumerate(answers):
            if isinstance(answer, Exception):
                faults[place] = answer
            elif 0 <= answer < masks.shape[1] and masks[place, answer]:
                actions[place] = answer
            else:
                faults[place] = refusal(game, states[rows[place]], int(answer))
        return actions, faults

    def _events_of(self, states: States) -> EventLog | None:
        return EventLog(self.game, len(states), range(self.game.players)) if self.listens else None

    def _updated_listener(self, queue: EventQueue) -> Any:
        """Return the listener's copy for this match, after passing it the new events."""
        if queue.notes is None:
            queue.notes, queue.finish = copy.deepcopy(self.agent), self._finish
            queue.notes.reseed(seed_for(self.key, self._copies))
            self._copies += 1
            queue.notes.start(self.game, queue.seat)
        queue.notes.observe(queue.news())
        return queue.notes

    def _finish(self, queue: EventQueue) -> None:
        """Pass on the last events and close the copy. The match is over, so faults are ignored."""
        call_ignoring_faults(partial(self._call, self._updated_listener, queue))
        call_ignoring_faults(partial(self._call, queue.notes.close))

    def _call(self, method: Any, *arguments: object) -> Any:
        with self.scope:
            return method(*arguments)

    def _figures(self, method: str, states: States, where_illegal: float) -> Floats:
        """Call a method that gives a number for each action, and check its result."""
        rows, name = np.arange(len(states)), self.player.name
        views = views_of(self.game, states, rows, NOBODY)
        legal = views.action_mask != 0
        if not self.player.runs_users_python:
            return np.where(legal, getattr(self.agent, method)(views), where_illegal)
        events, figures = self._events_of(states), np.empty(legal.shape)
        queues = events.queues(states, rows, views.seat.tolist()) if events else None
        for row, view in enumerate(views):
            try:
                with self.scope:
                    agent = self._updated_listener(queues[row]) if queues else self.agent
                    given = getattr(agent, method)(view)
            except Exception as fault:
                raise as_bot_error(name, fault) from fault
            figures[row] = _checked_figures(f"{method} of {name}", given, legal[row])
        return np.where(legal, figures, where_illegal)


def _checked_figures(what: str, given: Any, legal: Any) -> Floats:
    """Return `given` as one number for each action, or raise `BotError`."""
    wanted = f"The {what} must be an array of {len(legal)} numbers, one for each action of the game"
    try:
        figures = np.asarray(given, np.float64)
    except TypeError, ValueError, RuntimeError:
        raise BotError(f"{wanted}, not a {type(given).__name__}") from None
    if figures.shape != legal.shape:
        raise BotError(f"{wanted}, not of shape {figures.shape}")
    if not np.isfinite(figures[legal]).all():
        raise BotError(f"{wanted}, and that of a legal action is not finite")
    return figures


def refusal(game: Game, s: State, action: int) -> Exception:
    """Return the error that names the rule which an illegal action breaks."""
    try:
        refuse(game, s, action)
    except CardEnvsError as error:
        return error
