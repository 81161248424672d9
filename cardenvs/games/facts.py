"""Facts describe a view in card names and numbers. These are common, and each game adds more.

A fact is a function of a game and of views' states. It gives a value for each table, which JSON
can carry. Whole columns are read at once, since reading one field of one state is slow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cardenvs.core.types import Ints, States

type Game = Any  # The protocol imports this module.

type Fact = Callable[[Any, States], list[Any]]


def field(name: str) -> Fact:
    return lambda game, views: views[name].tolist()


def by_seat(name: str) -> Fact:
    return lambda game, views: views[name][:, : game.players].tolist()


def own_hands(views: States) -> Ints:
    hands: Ints = np.bitwise_or.reduce(views["hands"], axis=1)  # The others are erased.
    return hands


def all_played(views: States) -> Ints:
    played: Ints = np.bitwise_or.reduce(views["played"], axis=1)
    return played


def hand(game: Game, views: States) -> list[Any]:
    return [*map(game.deck.cards_in, own_hands(views).tolist())]


def unseen(game: Game, views: States) -> list[Any]:
    seen = own_hands(views) | all_played(views) | game.cards_on_show(views)
    return [*map(game.deck.cards_in, (game.cards & ~seen).tolist())]


def moves(game: Game, views: States) -> list[Any]:
    names, rows = game.actions_in.items, views["moves"].tolist()
    counts = views["move_count"].tolist()
    return [[names[a] for a in row[:count]] for row, count in zip(rows, counts, strict=True)]


COMMON_FACTS: dict[str, Fact] = {
    "hand": hand,
    "moves": moves,
    "unseen": unseen,
    "tricks": by_seat("tricks"),
    "dealer": field("dealer"),
    "deals_played": field("deal"),
}
