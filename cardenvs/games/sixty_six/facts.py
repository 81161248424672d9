"""A view of 66 has these facts beside the common ones."""

from typing import Any

from cardenvs.core.cards import SUITS
from cardenvs.core.types import States
from cardenvs.games.facts import COMMON_FACTS, Fact, by_seat, field
from cardenvs.games.sixty_six.rules import DECK, FACE_UP, RANK_COUNT
from cardenvs.games.state import NOBODY


def trumps(_: object, views: States) -> list[Any]:
    return [SUITS[card // RANK_COUNT] for card in views["turned"].tolist()]


def face_up(_: object, views: States) -> list[Any]:
    cards, sizes = views["stock"][:, FACE_UP].tolist(), views["stock_size"].tolist()
    return [DECK.cards_in.items[c] if size else None for c, size in zip(cards, sizes, strict=True)]


def closed(_: object, views: States) -> list[Any]:
    return [seat != NOBODY for seat in views["closer"].tolist()]


def closer(_: object, views: States) -> list[Any]:
    return [None if seat == NOBODY else seat for seat in views["closer"].tolist()]


def shown(_: object, views: States) -> list[Any]:
    return [[*map(DECK.cards_in, seats)] for seats in views["shown"].tolist()]


FACTS: dict[str, Fact] = COMMON_FACTS | {
    "trumps": trumps,
    "face_up": face_up,
    "stock_size": field("stock_size"),
    "closed": closed,
    "closer": closer,
    "card_points": by_seat("card_points"),
    "shown": shown,
    "pending": field("pending"),
    "worth_at_close": field("worth_at_close"),
}
