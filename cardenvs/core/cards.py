"""This module names cards. A card's number is `suit * ranks + rank`, the lowest rank first."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import getitem
from typing import Any

from cardenvs.core.checks import as_list, shown
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Bitboard

SUITS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_COUNT = len(SUITS)
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")

# Phones put an invisible selector after a suit symbol.
_AS_LETTERS = str.maketrans(f"{SUIT_SYMBOLS}♧♢♡♤X", f"{SUITS}{SUITS}T", "\ufe0e\ufe0f")
_RANK_WORDS = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
_WORDS = dict(zip(_RANK_WORDS.split(), "23456789TJQKA", strict=True)) | {"OF": "", "10": "T"}
_WORDS |= {name.upper()[:end]: name[0].upper() for name in SUIT_NAMES for end in (None, -1)}
_CYRILLIC = "\u0410\u041a\u051a\u0408\u0422\u0425\u0421\u041d\u0405"
_GREEK = "\u0391\u039a\u03a4\u03a7\u0397"
_LOOK_ALIKES = dict(zip(_CYRILLIC + _GREEK, "AKQJTXCHS" + "AKTXH", strict=True))
LONGEST_NAME = 100
_RANK, _SUIT = "[2-9TJQKA]", f"[{SUITS}]"
_PUNCTUATION = r"""\s,;\[\](){}'"\u2018\u2019\u201c\u201d\u200b\ufeff"""
_TYPED_ITEM = re.compile(
    rf"(?:marry\s+)?[^{_PUNCTUATION}]+(?:\s+of\s+[^{_PUNCTUATION}]+)?", re.IGNORECASE
)
_GAP = re.compile(rf"(?:[{_PUNCTUATION}:/|\-\u2010-\u2015\u2212]|VOID|NONE)+")
"""Between the cards of a hand there may be punctuation, and a dash or a word for an empty suit."""
_SUITS_FIRST = re.compile(rf"(?: *+(?:{_SUIT}\w*+|{_RANK}++(?!\w)))++ *")
_SUITS_LAST = re.compile(rf"(?: *+(?:{_RANK}++|(?:{_RANK}++ ++)++){_SUIT})++ *")
_DOTTED_SUITS = "SHDC"  # As bridge programs write a hand: AT.KQ9..J


def _in_letters(typed: str) -> str:
    """Write each rank and suit in some text as its one letter or digit."""
    text = unicodedata.normalize("NFKC", typed).upper()
    return re.sub("10|[A-Z]+", lambda word: _WORDS.get(word[0], word[0]), text).translate(
        _AS_LETTERS
    )


def _card_named(typed: object) -> str | None:
    if not isinstance(typed, str) or len(typed) > LONGEST_NAME:
        return None
    name = re.sub(f"[{_PUNCTUATION}]", "", _in_letters(typed))
    return next((each for each in (name, name[::-1]) if re.fullmatch(_RANK + _SUIT, each)), None)


def _unreadable(typed: object, what: str, advice: str) -> OptionError:
    for letter in typed[: LONGEST_NAME**2] if isinstance(typed, str) else "":
        if latin := _LOOK_ALIKES.get(letter.upper()):
            advice = f"its {letter} is the {unicodedata.name(letter).title()}, not a Latin {latin}"
            break
    return OptionError(f"{shown(typed)} is not {what}: {advice}")


def standard_name(typed: object) -> str:
    """Return a card's standard name: `10h`, `th`, `X♥`, `♥10` and `ten of hearts` give `TH`."""
    if name := _card_named(typed):
        return name
    raise _unreadable(typed, "a card", "write a rank and a suit (C, D, H, S), as in 9C, TS or AH")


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
        except KeyError, TypeError:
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
    def cards_in(self) -> Lister[Card]:
        return Lister([*map(self.card, self.names)])

    @cached_property
    def names_in(self) -> Lister[str]:
        return Lister(self.names)


class Lister[Item]:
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


def typed_cards(name: str, typed: object, longest: int) -> Sequence[Any]:
    """Return typed cards as a list. Text may also group them by suit, as in `♠ AT ♥ KQ ♦ -`."""
    if not isinstance(typed, str):
        return typed_list(name, typed, longest)
    typed = typed[: longest * LONGEST_NAME]
    items = _TYPED_ITEM.findall(typed)
    if all(map(_card_named, items)):
        return typed_list(name, items, longest)
    if (cards := _grouped_by_suit(typed)) is None:
        raise _unreadable(
            next((item for item in items if not _is_ranks_or_suits(item)), typed),
            "a card",
            "write a rank and a suit (C, D, H, S), as in 9C TS, or go by suit, as in S AT H KQ",
        )
    if "x" in typed and re.search("[AKQJ]", typed):
        raise OptionError(
            f"In {name}, x may stand for any small card. Name each card, with T or X for the ten."
        )
    return typed_list(name, cards, longest)


def _is_ranks_or_suits(typed: str) -> bool:
    return bool(re.fullmatch(f"(?:{_RANK}|{_SUIT})*", _GAP.sub("", _in_letters(typed))))


def _grouped_by_suit(typed: str) -> list[str] | None:
    """Read groups whose suits all come before their ranks, or all after. Otherwise return None."""
    text = _GAP.sub(" ", _in_letters(typed)).strip()
    if len(groups := text.split(".")) == SUIT_COUNT:
        text = " ".join(map(" ".join, zip(_DOTTED_SUITS, groups, strict=True)))
        if re.search(_SUIT, "".join(groups)):
            return None
    if not _is_ranks_or_suits(text):
        return None
    joined = text.replace(" ", "")
    if not text or (text[0] in SUITS and _SUITS_FIRST.fullmatch(text)):
        pairs = re.findall(f"({_SUIT})({_RANK}*)", joined)
    elif _SUITS_LAST.fullmatch(text):
        pairs = [(suit, ranks) for ranks, suit in re.findall(f"({_RANK}+)({_SUIT})", joined)]
    else:
        return None
    return [rank + suit for suit, ranks in pairs for rank in ranks]


def typed_suits(name: str, typed: object) -> list[int]:
    """Return the numbers of some typed suits, such as `"H S"`, `"♥♠"` or `["hearts"]`."""
    text = " ".join(map(str, typed_list(name, typed, 2 * SUIT_COUNT)))
    letters = _GAP.sub("", _in_letters(text))
    if not {*letters} <= {*SUITS}:
        raise _unreadable(text, f"a suit for {name}", "write C, D, H or S")
    return sorted({*map(SUITS.index, letters)})
