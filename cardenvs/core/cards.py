"""This module names cards. A card's number is `suit * ranks + rank`, the lowest rank first."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import getitem
from typing import Any, Generic, TypeVar

from cardenvs.core.checks import as_list, shown
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Bitboard

SUITS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_COUNT = len(SUITS)
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")

# Phones put an invisible selector after a suit symbol.
_AS_LETTERS = str.maketrans(f"{SUIT_SYMBOLS}♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f ")
_RANK_WORDS = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
_WORDS = dict(zip(_RANK_WORDS.split(), "23456789TJQKA", strict=True)) | {"OF": "", "10": "T"}
_WORDS |= {name.upper()[:end]: name[0].upper() for name in SUIT_NAMES for end in (None, -1)}
LONGEST_NAME = 100
_TYPED_ITEM = re.compile(r"(?:marry\s+)?[^\s,;]+(?:\s+of\s+[^\s,;]+)?", re.IGNORECASE)
Item = TypeVar("Item")


def standard_name(typed: object) -> str:
    """Return a card's standard name: `10h`, `th`, `T♥`, `♥10` and `ten of hearts` give `TH`."""
    if isinstance(typed, str) and len(typed) <= LONGEST_NAME:
        words = re.findall(r"\d+|[A-Z]+|\S", unicodedata.normalize("NFKC", typed).upper())
        name = "".join(_WORDS.get(word, word) for word in words).translate(_AS_LETTERS)
        for candidate in (name, name[::-1]):
            if re.fullmatch("[2-9TJQKA][CDHS]", candidate):
                return candidate
    raise OptionError(
        f"{shown(typed)} is not a card: write a rank and a suit (C, D, H, S), as in 9C, TS or AH"
    )


class Card(str):
    """A card is a string that names a card, or an action that plays one, such as `marry-KH`."""

    rank: str
    suit: str
    strength: int
    """The strength is the card's place in its suit, from 0 for the lowest."""
    points: int
    """Cards have this attribute only in a game that gives them points."""


class Deck:
    """A deck numbers a game's cards, and converts between names, numbers and bitboards."""

    def __init__(self, ranks: str, points: Sequence[int] = ()) -> None:
        self.ranks, self._points = ranks, points
        self.names = tuple(rank + suit for suit in SUITS for rank in ranks)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.cards: Bitboard = (1 << len(self.names)) - 1

    def __len__(self) -> int:
        return len(self.names)

    def number(self, typed: object) -> int:
        name = typed if isinstance(typed, str) and typed in self._numbers else standard_name(typed)
        if name not in self._numbers:
            raise OptionError(f"{name} is not in this game's deck")
        return self._numbers[name]

    def numbers(self, typed: Sequence[object]) -> list[int]:
        try:
            return [*map(self._numbers.__getitem__, typed)]  # type: ignore[arg-type]
        except (KeyError, TypeError):
            return [*map(self.number, typed)]

    def bitboard(self, *names: str) -> Bitboard:
        return sum(1 << self.number(name) for name in names)

    def rank(self, rank: str) -> Bitboard:
        """Return the four cards of a rank."""
        return self.bitboard(*(rank + suit for suit in SUITS))

    def card(self, name: str) -> Card:
        """Return the `Card` for a name that ends in a card of this deck, such as `marry-KH`."""
        card = Card(name)
        card.rank, card.suit, card.strength = name[-2], name[-1], self.ranks.index(name[-2])
        if self._points:
            card.points = self._points[card.strength]
        return card

    @cached_property
    def cards_in(self) -> "Lister[Card]":
        return Lister([*map(self.card, self.names)])

    @cached_property
    def names_in(self) -> "Lister[str]":
        return Lister(self.names)


class Lister(Generic[Item]):
    """A lister turns a bitboard into a list of items, by looking up eight bits at a time."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        runs = (items[first : first + 8] for first in range(0, len(items), 8))
        self._subsets = [
            [[run[i] for i in members(some)] for some in range(1 << len(run))] for run in runs
        ]

    def __call__(self, bits: Bitboard) -> list[Item]:
        octets = int(bits).to_bytes(len(self._subsets), "little")
        return [*chain.from_iterable(map(getitem, self._subsets, octets))]


def typed_list(name: str, typed: object, longest: int) -> Sequence[Any]:
    """Return typed cards or moves as a list. Text is split at spaces and commas."""
    if isinstance(typed, str):
        typed = _TYPED_ITEM.findall(typed[: longest * LONGEST_NAME])
    items = as_list(name, typed)
    if len(items) > longest:
        raise OptionError(f"{name} has {len(items):,} items, and can have at most {longest}")
    return items
