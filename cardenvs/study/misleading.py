"""Seating a bot in the middle of a deal, with a past that we choose.

The past reaches it in every way that a real one does: in its views, its history and its events. A
bot that may remember its turns is also asked at each of them, with only the past's card to play.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cardenvs.agents.baseline_moves import HEURISTIC, NO_BASELINE
from cardenvs.agents.faults import Answer
from cardenvs.agents.seat import Seat
from cardenvs.core.arrays import clone, empty
from cardenvs.core.compiler.jit import direct
from cardenvs.core.types import Ints, States
from cardenvs.engine.events import EventLog, EventQueue
from cardenvs.engine.fact_cache import HEADING, FactCache
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View, single_view
from cardenvs.games.protocol import Game
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.study import replay_loops
from cardenvs.study.habits import kinds_of


def positions_after(game: Game, ends: States, tricks: Ints) -> States:
    positions = empty(len(ends), ends.dtype)
    kernels_for(game)[replay_loops.write_positions](ends, tricks, positions)
    return positions


def turns_of(game: ThreeSixNine, ends: States, seat: int) -> tuple[States, Ints]:
    """Return the seat's views and cards in some finished deals, each as (deals, tricks)."""
    views = empty(len(ends) * game.hand_size, ends.dtype).reshape(len(ends), -1)
    cards = np.empty(views.shape, np.int64)
    kernels_for(game)[replay_loops.write_turns](ends, seat, empty(1, ends.dtype), views, cards)
    return views, cards


class ForcedView(View):
    """A view of one table in which only one card is offered as legal."""

    _card: int

    @staticmethod
    def of(view: View, card: int) -> ForcedView:
        forced = object.__new__(ForcedView)
        forced.game, forced._states, forced._card = view.game, view._states, card
        forced.single, forced.all_to_move = view.single, True
        forced._known = known = FactCache(view.game, view._states)
        known[HEADING]  # Working this out later would bring back the other legal cards.
        known["legal"] = [view.game.actions_in(1 << card)]
        return forced

    @property
    def action_mask(self) -> Any:
        return self.shaped(np.eye(1, len(self.game.action_names), self._card, np.int8))

    def states_to_move(self) -> States:
        """Return a state whose hand lacks the other legal cards, so that kernels obey too."""
        states, legal = clone(self._states), np.flatnonzero(super().action_mask)
        states["hands"][0, states["player"]] ^= (1 << legal).sum() ^ (1 << self._card)
        return states

    def as_batch(self) -> View:
        return self.of(super().as_batch(), self._card)

    def as_if(self, **options: Any) -> View:
        return self.of(super().as_if(**options), self._card)

    def __getitem__(self, tables: Any) -> View:
        view = super().__getitem__(tables)
        return self.of(view, self._card) if len(view) == 1 else view

    def __iter__(self) -> Iterator[View]:
        yield self[0]


class Briefed:
    """One copy of a bot, which is shown the opening of `shown` at each table."""

    def __init__(self, seat: Seat, number: int, true: States, shown_ends: States, cuts: Ints):
        game = seat.game
        assert isinstance(game, ThreeSixNine)
        self.seat, self._game, self._number, self._cuts = seat, game, number, cuts
        self._true, self._shown = true, positions_after(game, shown_ends, cuts)
        self._swap_pasts = direct[kernels_for(game)[replay_loops.swap_pasts]]
        self._log = EventLog(game, len(true), [number]) if seat.listens else None
        self._queues: dict[int, EventQueue] = {}
        self.may_remember = seat.may_remember
        self._turns = turns_of(game, shown_ends, number) if self.may_remember else None
        self._is_briefed = [not (self.may_remember or seat.listens)] * len(true)
        self.disobeyed = False
        """Whether it has answered a forced view with another card."""

    def choose(self, view: View, rows: Ints, queue: EventQueue | None, card: int = -1) -> Answer:
        """Ask for its move at one table or, given the `card` that is played, tell it of that."""
        row = rows.item()
        if not self._is_briefed[row] and (fault := self._brief(row)):
            return fault
        shown = single_view(self._game, self._shown_states(view, rows))
        queue = queue and self._passed_on(row, queue)
        return self.seat.choose(shown, queue) if card < 0 else self._force(shown, queue, card)

    def answer(self, views: View, rows: Ints, queues: Sequence[EventQueue]) -> Any:
        tables = rows.tolist() if self._log or self.may_remember else []
        for row in tables:
            if not self._is_briefed[row] and (fault := self._brief(row)):
                return [fault] * len(rows)
        shown = View._of(self._game, self._shown_states(views, rows), False, True)
        return self.seat.answer(shown, rows, [*map(self._passed_on, tables, queues)])

    def end_matches(self) -> None:
        """Let a listener go, since each deal is a match of its own to it."""
        for queue in self._queues.values():
            queue.events.append({"event": "end"})
            if queue.finish:
                queue.finish(queue)
        self._queues.clear()

    def _shown_states(self, views: View, rows: Ints) -> States:
        states = empty(len(rows), self._true.dtype)
        self._swap_pasts(views.states_to_move(), rows, self._true, self._shown, states)
        return states

    def _brief(self, row: int) -> Exception | None:
        """Take it through the opening at a table, and return any fault."""
        self._is_briefed[row], queue, opening = True, None, []
        if self._log:
            opening = self._log.queues(self._shown, np.array([row]), [self._number])[0].events
            queue = self._queues[row] = EventQueue(self._number)
        own_moves = [
            place
            for place, event in enumerate(opening)
            if event["event"] == "move" and event["seat"] == self._number
        ]
        if self._turns:
            views, cards = self._turns
            for trick in range(self._cuts[row]):
                if queue:
                    queue.events[:] = opening[: own_moves[trick]]
                view = single_view(self._game, views[row, trick : trick + 1])
                answer = self._force(view, queue, int(cards[row, trick]))
                if isinstance(answer, Exception):
                    return answer
        if queue:
            queue.events[:] = opening
        return None

    def _force(self, view: View, queue: EventQueue | None, card: int) -> Answer:
        answer = self.seat.choose(ForcedView.of(view, card), queue)
        self.disobeyed |= answer != card
        return answer if isinstance(answer, Exception) else card

    def _passed_on(self, row: int, true: EventQueue) -> EventQueue:
        """Add what has happened since the opening, which has as many events in either past."""
        queue = self._queues[row]
        queue.events += true.events[len(queue.events) :]
        return queue


class Misled(Seat):
    """The seat of a briefed bot. A `second` copy makes the moves of `seconds_kind`."""

    def __init__(
        self, first: Briefed, second: Briefed | None = None, seconds_kind: int | None = None
    ) -> None:
        vars(self).update(vars(first.seat))
        self.copies, self._seconds_kind = [first, second] if second else [first], seconds_kind
        self._rows = np.zeros(1, np.int64)
        if self.baseline == HEURISTIC:  # A kernel would show it the truth.
            self.baseline = NO_BASELINE

    def launch(self) -> None:
        for copy in self.copies:
            copy.seat.launch()

    def move_to(self, rows: Ints) -> None:
        self._rows = rows
        self.end_matches()

    def end_matches(self) -> None:
        for copy in self.copies:
            copy.end_matches()

    def choose(self, view: View, queue: EventQueue | None = None) -> Answer:
        return self._choose_at(view, self._rows, queue)

    def answer(self, views: View, rows: Ints, queues: Sequence[EventQueue]) -> Any:
        if self._seconds_kind is None:
            return self.copies[0].answer(views, rows, queues)
        if self.copies[0].may_remember or self.listens:
            each_queue = queues if self.listens else itertools.repeat(None)
            return [*map(self._choose_at, views, rows.reshape(-1, 1), each_queue)]
        answers, is_seconds = (
            np.empty(len(rows), object),
            kinds_of(views.states) == self._seconds_kind,
        )
        for copy, own in zip(self.copies, (~is_seconds, is_seconds), strict=True):
            if own.any():
                answers[own] = copy.answer(views[own], rows[own], [])
        return answers.tolist()

    def _choose_at(self, view: View, rows: Ints, queue: EventQueue | None) -> Answer:
        if self._seconds_kind is None:
            return self.copies[0].choose(view, rows, queue)
        is_seconds = kinds_of(view.states)[0] == self._seconds_kind
        mover, other = self.copies[::-1] if is_seconds else self.copies
        answer = mover.choose(view, rows, queue)
        if isinstance(answer, Exception) or not (other.may_remember and _is_legal(view, answer)):
            return answer
        return other.choose(view, rows, queue, answer)


def _is_legal(view: View, action: int) -> bool:
    mask = view.action_mask
    return bool(0 <= action < len(mask) and mask[action])
