"""What each seat hears of a match, as a list of plain dicts that JSON can carry."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from cardenvs.core.types import Ints, Records
from cardenvs.games.protocol import Game
from cardenvs.games.record import NOBODY

Event: TypeAlias = dict[str, Any]


@dataclass(eq=False)
class Story:
    """One seat's events in one match, and how far its one listener has got."""

    seat: int
    events: list[Event] = field(default_factory=list)
    told: int = 0
    listener: Any = None
    notes: Any = None
    """Whatever the listener keeps for this match."""

    def news(self) -> list[Event]:
        news, self.told = self.events[self.told :], len(self.events)
        return news


class EventLog:
    """The stories of some seats, at each table whose match started while the log was kept."""

    def __init__(self, game: Game, tables: int, seats: Iterable[int]) -> None:
        self._game, self._seats = game, list(seats)
        self._stories: list[dict[int, Story]] = [{} for _ in range(tables)]
        self._announced = np.zeros(tables, np.bool_)
        self._finished: list[Story] = []

    def restarted(self) -> "EventLog":
        return EventLog(self._game, len(self._stories), self._seats)

    def stories(self, states: Records, rows: Ints, seats: Iterable[int]) -> list[Story]:
        self.announce_deals(states, rows)
        return [self._stories[row][seat] for row, seat in zip(rows.tolist(), seats, strict=True)]

    def take_finished(self) -> list[Story]:
        finished, self._finished = self._finished, []
        return finished

    def announce_deals(self, states: Records, rows: Ints) -> None:
        fresh = rows[(states["move_count"][rows] == 0) & ~self._announced[rows]]
        if not len(fresh):
            return
        self._announced[fresh] = True
        game, dealt = self._game, states[fresh]
        columns = fresh, dealt["deal"], dealt["dealer"], dealt["hands"], game.stock(dealt)[:, -1:]
        for row, deal, dealer, hands, face_up in zip(*(c.tolist() for c in columns), strict=True):
            if deal == 0:
                self._stories[row] = {seat: Story(seat) for seat in self._seats}
            shown = {"face_up": game.deck.names[face_up[0]]} if face_up else {}
            for seat, story in self._stories[row].items():
                hand = game.deck.names_in(hands[seat])
                story.events.append(
                    {"event": "deal", "deal": deal, "dealer": dealer, "hand": hand, **shown}
                )

    def moved(self, rows: Ints, actions: Ints, before: Records, after: Records) -> None:
        self._announced[rows] = False
        game = self._game
        won = after["tricks"] > before["tricks"]
        winners = np.where(won.any(axis=1), won.argmax(axis=1), NOBODY)
        gained = after["hands"] & ~before["hands"]
        columns = rows, before["player"], actions, winners, gained, after["deal_over"]
        for place, (row, mover, action, winner, cards, deal_over) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            for seat, story in self._stories[row].items():
                tell = story.events.append
                tell({"event": "move", "seat": mover, "action": game.action_names[action]})
                if winner != NOBODY:
                    tell({"event": "trick", "seat": winner})
                if cards[seat]:
                    tell({"event": "draw", "card": game.deck.names_in(cards[seat])[0]})
                if deal_over:
                    tell(
                        {
                            "event": "score",
                            "scores": after["scores"][place, : game.players].tolist(),
                        }
                    )
                    if after["match_over"][place]:
                        tell({"event": "end"})
                        self._finished += [story] if story.listener else []
