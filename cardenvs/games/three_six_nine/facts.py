"""A view of 3-6-9 has these facts beside the common ones."""

from typing import Any

from cardenvs.core.cards import SUITS, Lister
from cardenvs.core.types import States
from cardenvs.games.facts import COMMON_FACTS, Fact, field
from cardenvs.games.three_six_nine.rules import DECK, THREES


def _suits_by_seat(name: str, listed: Lister[Any]) -> Fact:
    return lambda game, views: [
        [*map(listed, row)] for row in views[name][:, : game.players].tolist()
    ]


def penalty_counts(game: Any, views: States) -> list[Any]:
    return [game.penalty_counts] * len(views)


FACTS: dict[str, Fact] = COMMON_FACTS | {
    "threes": _suits_by_seat("threes", Lister(DECK.cards_in(THREES))),
    "voids": _suits_by_seat("voids", Lister(SUITS)),
    "tricks_left": field("tricks_left"),
    "penalty_counts": penalty_counts,
}
