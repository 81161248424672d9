"""This module reads the options of `reset`: a chosen dealer, cards, scores and first moves."""

import contextlib
import difflib
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cardenvs.core.cards import typed_cards, typed_list
from cardenvs.core.checks import as_list, one_of, shown, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Bits, Ints
from cardenvs.engine.inputs import as_action
from cardenvs.engine.kernels.stepping import Opening
from cardenvs.games.protocol import Game
from cardenvs.games.state import MAX_DEALS, NOBODY

_OPTIONS = ("dealer", "deals", "deals_played", "scores", "moves")
_PETTINGZOO_TESTS_OPTION = "options"  # Its API test passes this, and it means nothing.
_DEAL_PARTS = ("hands", "stock")


class ResetOptions(NamedTuple):
    opening: Opening
    deals: Bits
    """This has a row of cards for each deal of the match, those already played included."""
    moves: list[int]


_NO_OPTIONS = ResetOptions(
    Opening(False, NOBODY, 0, np.empty(0, np.int64)), np.empty((0, 0), np.int8), []
)


def read_options(game: Game, options: Mapping[str, Any] | None) -> ResetOptions:
    if options is None:
        return _NO_OPTIONS
    if not isinstance(options, Mapping):
        raise OptionError(f"The options of reset must be a dict, not {shown(options)}")
    for name in options.keys() - {*_OPTIONS, _PETTINGZOO_TESTS_OPTION}:
        if near := difflib.get_close_matches(str(name).lower(), _DEAL_PARTS, cutoff=0.8):
            raise OptionError(f'{name!r} belongs in a deal: {{"deals": [{{"{near[0]}": ...}}]}}')
        if name == "seed" or name in game.options:
            raise OptionError(f"{name!r} is an argument of {'reset' if name == 'seed' else 'make'}")
        one_of("reset option", name, _OPTIONS)

    dealer = options.get("dealer")
    dealer = NOBODY if dealer is None else whole_number("dealer", dealer, 0, game.players - 1)
    deals = as_list("deals", options.get("deals", ()))
    if len(deals) > MAX_DEALS:
        raise OptionError(f"At most {MAX_DEALS:,} deals can be chosen, not {len(deals):,}")
    last = (game.fixed_deals or game.max_deals or MAX_DEALS) - 1
    played = whole_number("deals_played", options.get("deals_played", 0), 0, last)
    cards = np.zeros((played + len(deals) if deals else 0, game.cards.bit_count()), np.int8)
    for number, deal in enumerate(deals):
        try:
            cards[played + number] = _read_deal(game, deal)
        except OptionError as error:
            raise OptionError(f"Chosen deal {number}: {error}") from None
    opening = Opening(False, dealer, played, _read_scores(game, options.get("scores")))
    return ResetOptions(opening, cards, read_moves(game, options.get("moves", ())))


def read_moves(game: Game, typed: object) -> list[int]:
    moves = typed_list("moves", typed, game.code.STATE["moves"].shape[0])
    return [as_action(game, move, f"Move {number}: ") for number, move in enumerate(moves)]


def _read_scores(game: Game, typed: object) -> Ints:
    if typed is None:
        return np.empty(0, np.int64)
    if len(scores := as_list("scores", typed)) != game.players:
        raise OptionError(
            f"scores needs {game.players} numbers, one for each seat, not {len(scores)}"
        )
    name = "In a match that is not over, each of the scores"
    return np.array([whole_number(name, score, *game.score_limits) for score in scores], np.int64)


def _read_deal(game: Game, deal: Any) -> list[int]:
    sizes = [game.hand_size] * game.players + [game.stock_size]
    with contextlib.suppress(LookupError, TypeError, OptionError):  # A fast path for records.
        if len(deal) == 1 + bool(game.stock_size) and type(deal["hands"]) is list:
            piles: list[Any] = [*deal["hands"], deal["stock"] if game.stock_size else []]
            if [*map(list.__len__, piles)] == sizes:
                dealt = game.deck.numbers([*chain.from_iterable(piles)])
                if sorted(dealt) == game.card_numbers:
                    return dealt
    return _read_typed_deal(game, deal, sizes)


def _read_typed_deal(game: Game, deal: object, sizes: list[int]) -> list[int]:
    if not isinstance(deal, Mapping) or "hands" not in deal:
        raise OptionError(f'a deal must be a dict with "hands", not {shown(deal)}')
    for part in deal:
        one_of("part of a deal", part, _DEAL_PARTS)
    hands = as_list("hands", deal["hands"])
    if len(hands) != game.players:
        raise OptionError(f"there are {len(hands)} hands for {game.players} players")

    piles = [*hands, deal.get("stock", ())]
    cards = [_read_pile(game, place, pile) for place, pile in enumerate(piles)]
    dealt = [*chain.from_iterable(cards)]
    if [*map(len, cards)] != sizes or sorted(dealt) != game.card_numbers:
        raise OptionError("; ".join(_faults(game, cards, sizes)))
    return dealt


def _read_pile(game: Game, place: int, pile: object) -> list[int]:
    return game.deck.numbers(typed_cards(_pile_name(game, place), pile, len(game.deck)))


def _faults(game: Game, piles: list[list[int]], sizes: list[int]) -> Iterator[str]:
    found: dict[int, str] = {}
    for place, (cards, size) in enumerate(zip(piles, sizes, strict=True)):
        pile = _pile_name(game, place)
        if len(cards) != size:
            yield f"{pile} has {len(cards)} cards, not {size}"
        for card in cards:
            name = game.deck.names[card]
            if card in found:
                yield f"{name} is there twice, in {found[card]} and in {pile}"
            elif card not in game.card_numbers:
                yield f"{name} is left out of the deck in {game}"
            found[card] = pile
    if missing := [game.deck.names[card] for card in game.card_numbers if card not in found]:
        yield f"missing: {' '.join(missing)}"


def _pile_name(game: Game, place: int) -> str:
    return f"hand {place}" if place < game.players else "the stock"
