"""The intervention: the same agent in the same cards, shown counts of tricks that are too high.

Averaged over shifts of 0, 1 and 2, an agent steers as hard as ever, but towards nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardenvs.agents.baseline_moves import HEURISTIC, NO_BASELINE
from cardenvs.agents.faults import Answer
from cardenvs.agents.seat import Seat
from cardenvs.core.types import Ints
from cardenvs.engine.events import EventQueue
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class Shift(NamedTuple):
    own: int = 0
    rivals: int = 0
    truth_from: int = 0
    """With this many tricks left or fewer, the agent is told the truth."""


TRUTH = Shift()
OWN, RIVALS = [Shift(own=1), Shift(own=2)], [Shift(rivals=1), Shift(rivals=2)]


def late_truths(game: Game) -> dict[int, list[Shift]]:
    """By the tricks left when the truth comes, the shifts of its own count until then."""
    cuts = (round(game.hand_size * quarters / 4) for quarters in (1, 2, 3))
    return {left: [shift._replace(truth_from=left) for shift in OWN] for left in cuts}


class Misled(Seat):
    """A listener also hears of the extra tricks, straight after each deal is dealt."""

    def __init__(self, seat: Seat, shift: Shift, number: int, players: int) -> None:
        vars(self).update(vars(seat))
        self._seat, self._shift = seat, shift
        self._more = np.where(np.arange(players) == number, shift.own, shift.rivals)
        if self.baseline == HEURISTIC:  # A kernel would show it the truth.
            self.baseline = NO_BASELINE

    def choose(self, view: View, queue: EventQueue | None = None) -> Answer:
        return self._seat.choose(self._shifted(view), queue and self._retold(queue))

    def answer(
        self, views: View, rows: Ints, queues: Sequence[EventQueue]
    ) -> Sequence[Answer] | Ints:
        return self._seat.answer(self._shifted(views), rows, [*map(self._retold, queues)])

    def _shifted(self, views: View) -> View:
        is_misled = views.states["tricks_left"] > self._shift.truth_from
        return views.with_more_tricks(is_misled[:, np.newaxis] * self._more)

    def _retold(self, queue: EventQueue) -> EventQueue:
        if queue.notes is None:
            queue.notes, queue.finish = EventQueue(queue.seat), self._finish_retold
        told: EventQueue = queue.notes
        for event in queue.news():
            told.events.append(event)
            if event["event"] == "deal":
                seats = np.arange(len(self._more)).repeat(self._more).tolist()
                told.events += [{"event": "trick", "seat": seat} for seat in seats]
        return told

    def _finish_retold(self, queue: EventQueue) -> None:
        if (told := self._retold(queue)).finish:
            told.finish(told)
