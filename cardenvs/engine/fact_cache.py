"""This module computes each readable fact on first use, for a whole batch of views at once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cardenvs.core.cards import Card, Deck
from cardenvs.core.checks import nearest
from cardenvs.core.compiler.intrinsics import WORD_BITS
from cardenvs.core.compiler.jit import direct
from cardenvs.core.types import States
from cardenvs.engine.kernels import reading
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game

HEADING = "_heading"
"""This private fact is a bitboard of the cards that would be the best of the trick so far."""
_MOST_SEATS = 8


def fact_names(game: Game) -> list[str]:
    return ["legal", "legal_cards", "winners", "trick", "plays", *game.facts]


class FactCache(dict[str, list[Any]]):
    """This cache maps a fact's name to its value at each table."""

    __slots__ = ("game", "views")

    def __init__(self, game: Game, views: States) -> None:
        self.game, self.views = game, views

    def __missing__(self, name: str) -> list[Any]:
        game = self.game
        if fact := game.facts.get(name):
            found = fact(game, self.views)
        elif compute := _ENGINE_FACTS.get(name):
            found = compute(self)
        else:
            near = nearest(name, names := fact_names(game))
            hint = f"Did you mean {near!r}?" if near else f"It has: {', '.join(names)}."
            raise AttributeError(f"A view of {game.title} has no {name!r}. {hint}")
        self[name] = found
        return found


def _legal(known: FactCache) -> list[Any]:
    choices = np.empty((2, len(known.views)), np.int64)
    direct[kernels_for(known.game)[reading.write_choices]](known.views, choices)
    legal, known[HEADING] = choices.tolist()
    return [*map(known.game.actions_in, legal)]


def _heading(known: FactCache) -> list[Any]:
    known["legal"]  # Computing this fact stores HEADING too.
    return known[HEADING]


def _legal_cards(known: FactCache) -> list[Any]:
    return [[action for action in legal if type(action) is Card] for legal in known["legal"]]


def _winners(known: FactCache) -> list[Any]:
    played_by = known.game.card_played_by
    return [
        [card for card in cards if heading & played_by[card]]
        for cards, heading in zip(known["legal_cards"], known[HEADING], strict=True)
    ]


def _plays(known: FactCache, only_this_trick: bool = False) -> list[Any]:
    game, pair = known.game, _pairs(known.game.deck).__getitem__
    plays = np.empty((len(known.views), 1 + len(game.deck)), np.int64)
    direct[kernels_for(game)[reading.write_plays]](known.views, game.card_of_action, plays)
    found = []
    for row, count in enumerate(plays[:, 0].tolist()):
        first = count - count % game.players if only_this_trick else 0
        found.append([*map(pair, plays[row, 1 + first : 1 + count].tolist())])
    return found


@functools.cache
def _pairs(deck: Deck) -> dict[int, tuple[int, Card]]:
    """Map each number that `write_plays` can write to its seat and card."""
    cards = [*enumerate(deck.cards_in.items)]
    return {seat * WORD_BITS + n: (seat, card) for seat in range(_MOST_SEATS) for n, card in cards}


_ENGINE_FACTS: dict[str, Callable[[FactCache], list[Any]]] = {
    "legal": _legal,
    HEADING: _heading,
    "legal_cards": _legal_cards,
    "winners": _winners,
    "plays": _plays,
    "trick": lambda known: _plays(known, only_this_trick=True),
    "seat": lambda known: known.views["viewer"].tolist(),
    "scores": lambda known: known.views["scores"][:, : known.game.players].tolist(),
}
