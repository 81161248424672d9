"""One player's seats at many tables whose matches are all under way at once."""

import itertools
import time
from collections.abc import Sequence
from functools import cached_property

from cardenvs.agents.faults import Answer
from cardenvs.agents.player import Player
from cardenvs.agents.probes import has_memory
from cardenvs.agents.seat import Seat
from cardenvs.core.streams import seed_for
from cardenvs.core.types import Ints
from cardenvs.engine.events import EventQueue
from cardenvs.engine.views import View

SECONDS_FOR_COPIES = 3.0
"""After its copies have taken this long to load, a bot gets more only if it has memory."""


class SeatAtManyTables(Seat):
    """A seat that plays at many tables at once.

    A bot that takes no batches gets a copy for each table and seat, so each sees one match at a
    time.
    """

    def __init__(self, player: Player, seed: int) -> None:
        self._copies_made: list[Seat] = []
        self._seconds_loading = 0.0
        super().__init__(player, seed)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._seed, self._by_place = seed, dict[tuple[int, int], Seat]()

    def close(self) -> None:
        super().close()
        for each in self._copies_made:
            each.close()

    def answer(
        self, views: View, rows: Ints, queues: Sequence[EventQueue]
    ) -> Sequence[Answer] | Ints:
        if self.takes_batches:
            return super().answer(views, rows, queues)
        places = zip(rows.tolist(), views.seat.tolist(), strict=True)
        turns = itertools.zip_longest([*map(self._seat_at, places)], views, queues)
        with self.scope:  # So that the caller's modules are put aside once, and not for each table.
            return [seat.choose(view, queue) for seat, view, queue in turns]

    @cached_property
    def has_memory(self) -> bool:
        probed = Seat(self.player, self._seed)
        try:
            return has_memory(probed)
        finally:
            probed.close()

    def _seat_at(self, place: tuple[int, int]) -> Seat:
        if place not in self._by_place:
            self._by_place[place] = self._next_seat(len(self._by_place))
        return self._by_place[place]

    def _next_seat(self, number: int) -> Seat:
        if not number:
            return self
        seed, start = seed_for(self._seed, "place", number), time.monotonic()
        if number <= len(self._copies_made):
            self._copies_made[number - 1].reseed(seed)
        elif self._seconds_loading > SECONDS_FOR_COPIES and not self.has_memory:
            return self
        else:
            self._copies_made.append(Seat(self.player, seed))
            self._seconds_loading += time.monotonic() - start
        return self._copies_made[number - 1]
