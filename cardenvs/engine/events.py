"""This module logs the events that each seat sees in a match, as dicts that JSON can carry."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cardenvs.core.arrays import empty
from cardenvs.core.types import Ints, State, States
from cardenvs.engine.kernels import hook_loops
from cardenvs.engine.kernels.hook_loops import DEAL_OVER, DRAWN, MOVER, WINNER
from cardenvs.engine.rewinding import rewound
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY

type Event = dict[str, Any]


@dataclass(eq=False)
class EventQueue:
    """This holds one seat's events in one match, and counts those that its listener has read."""

    seat: int
    events: list[Event] = field(default_factory=list)
    told: int = 0
    finish: Callable[[EventQueue], None] | None = None
    """This is called when the match ends. It is set once the listener has moved in the match."""
    notes: Any = None
    """The listener may keep anything here for the length of the match."""

    def news(self) -> list[Event]:
        news, self.told = self.events[self.told :], len(self.events)
        return news


class EventLog:
    """An event log makes the moves at each table, and queues their events for chosen seats."""

    def __init__(self, game: Game, tables: int, seats: Iterable[int]) -> None:
        self._game, self._seats = game, list(seats)
        self._queues: list[dict[int, EventQueue]] = [{} for _ in range(tables)]
        self._awaiting_deals, self._awaiting_matches = set(range(tables)), set(range(tables))
        self._finished: list[EventQueue] = []

    def restarted(self) -> EventLog:
        return EventLog(self._game, len(self._queues), self._seats)

    def queues(self, states: States, rows: Ints, seats: Iterable[int]) -> list[EventQueue]:
        self._log_new_deals(states, rows)
        return [self._queues[row][seat] for row, seat in zip(rows.tolist(), seats, strict=True)]

    def notify_match_ends(self) -> None:
        finished, self._finished = self._finished, []
        for queue in finished:
            assert queue.finish
            queue.finish(queue)

    def move(self, states: States, rows: Ints, actions: Ints) -> None:
        """Make the moves, and log their events."""
        self._log_new_deals(states, rows)
        self._log_moves(states, rows, rows.tolist(), actions)

    def _log_moves(self, states: States, rows: Ints, tables: list[int], actions: Ints) -> None:
        game, notes = self._game, np.empty((len(rows), DRAWN + self._game.players), np.int64)
        scratch = empty(1, states.dtype)
        kernels_for(game)[hook_loops.move_and_note_events](states, rows, actions, scratch, notes)
        for table, action, note in zip(tables, actions.tolist(), notes.tolist(), strict=True):
            for seat, queue in self._queues[table].items():
                log = queue.events.append
                log({"event": "move", "seat": note[MOVER], "action": game.action_names[action]})
                if note[WINNER] != NOBODY:
                    log({"event": "trick", "seat": note[WINNER]})
                if drawn := note[DRAWN + seat]:
                    log({"event": "draw", "card": game.deck.names_in(drawn)[0]})
            if note[DEAL_OVER]:
                self._log_scores(states[table], table)

    def _log_new_deals(self, states: States, rows: Ints) -> None:
        for row in self._awaiting_deals.intersection(rows.tolist()):
            if not states["deal_over"][row]:
                self._awaiting_deals.remove(row)
                self._log_deal(states[row : row + 1], row)

    def _log_deal(self, now: States, table: int) -> None:
        """Log a deal's start, with the scores and moves so far if the episode begins midway."""
        game, moves = self._game, now["moves"][0, : now["move_count"][0]].astype(np.int64)
        start = rewound(game, now) if len(moves) else now
        s = start[0]
        if table in self._awaiting_matches:
            self._awaiting_matches.remove(table)
            scores = s["scores"][: game.players].tolist()
            so_far = [{"event": "score", "scores": scores}] if any(scores) else []
            self._queues[table] = {seat: EventQueue(seat, [*so_far]) for seat in self._seats}
        deal, dealer, hands = int(s["deal"]), int(s["dealer"]), s["hands"].tolist()
        stock = game.stock(start)[0]
        shown = {"face_up": game.deck.names[stock[-1]]} if len(stock) else {}
        for seat, queue in self._queues[table].items():
            hand = game.deck.names_in(hands[seat])
            queue.events.append(
                {"event": "deal", "deal": deal, "dealer": dealer, "hand": hand, **shown}
            )
        for action in moves.reshape(-1, 1):
            self._log_moves(start, np.zeros(1, np.int64), [table], action)

    def _log_scores(self, s: State, row: int) -> None:
        self._awaiting_deals.add(row)
        if s["match_over"]:
            self._awaiting_matches.add(row)
        for queue in self._queues[row].values():
            scores = s["scores"][: self._game.players].tolist()
            queue.events.append({"event": "score", "scores": scores})
            if s["match_over"]:
                queue.events.append({"event": "end"})
                if queue.finish:
                    self._finished.append(queue)
