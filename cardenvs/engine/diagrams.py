"""This module reads a diagram, and makes the checks and the part of its view that games share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardenvs.core.arrays import clone
from cardenvs.core.cards import SUIT_NAMES, typed_cards, typed_list, typed_suits
from cardenvs.core.checks import for_each_seat, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.text import counted
from cardenvs.engine.inputs import as_action
from cardenvs.engine.matches import Matches
from cardenvs.engine.views import View, views_of
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Game
from cardenvs.games.state import EARLIER_MOVES_UNKNOWN, NO_CARD


def read_diagram(
    game: Game, seat: int, holding: object, face_up: str | None, given: Mapping[str, Any]
) -> Diagram:
    """Read the arguments of `position` that make a diagram."""
    deck, own_facts = game.deck, dict(given)
    trick = _trick(game, own_facts.pop("trick", ()))
    piles = {
        "holding": deck.numbers(typed_cards("holding", holding, len(deck))),
        "gone": deck.numbers(typed_cards("gone", own_facts.pop("gone", ()), len(deck))),
        "trick": game.card_of_action[trick].tolist(),
    }
    _check_cards(game, piles)
    if not piles["holding"]:
        raise OptionError("A diagram needs holding: the cards of the seat that is to move")
    if len(piles["gone"]) % game.players:
        raise OptionError(
            f"gone has {counted(len(piles['gone']), 'card')}, which is no whole number of tricks "
            f"of {game.players}. The cards on the table belong in trick."
        )
    if face_up and not game.stock_size:
        raise OptionError(f"{game.title} has no face_up card")
    held, gone = (sum(1 << card for card in piles[name]) for name in ("holding", "gone"))
    leader = (seat - len(trick)) % game.players
    tricks = _tricks(game, own_facts.pop("tricks", None), gone.bit_count() // game.players, leader)
    voids = _voids(game, own_facts.pop("voids", [()] * game.players), seat, piles["holding"])
    turned = deck.number(face_up) if face_up else None
    return Diagram(seat, leader, held, gone, trick, turned, tricks, voids, own_facts)


def view_before_the_trick(game: Game, diagram: Diagram, start: Mapping[str, Any]) -> View:
    """Return the seat's view as the trick on the table began. `start` has options of `reset`."""
    first_leader = diagram.seat if diagram.gone else diagram.leader
    dealer = (first_leader - 1) % game.players
    matches = Matches(game, 1)
    matches.reset(0, {**start, "dealer": dealer if start["dealer"] is None else start["dealer"]})
    s = (states := clone(matches.states))[0]
    if not diagram.gone and s.dealer != dealer:
        raise OptionError(f"player_{first_leader} leads first, so the dealer is player_{dealer}")
    s.hands, s.player = 0, diagram.leader
    s.hands[diagram.seat], s.moves[-1] = diagram.holding, EARLIER_MOVES_UNKNOWN
    # A state says who played each card. Even shares of every suit tell a network the least.
    for place, card in enumerate(members(diagram.gone)):
        s.played[(diagram.seat + place) % game.players] |= 1 << card
    game.arrange(s, diagram)
    return views_of(game, states, np.zeros(1, np.int64), diagram.seat, single=True)


def _trick(game: Game, typed: object) -> list[int]:
    moves = typed_list("trick", typed, len(game.deck))
    actions = [as_action(game, move, "In the trick, ") for move in moves]
    for move, action in zip(moves, actions, strict=True):
        if not 0 <= action < len(game.action_names) or game.card_of_action[action] == NO_CARD:
            raise OptionError(f"trick has only the cards on the table, and {move} is none")
    if len(actions) >= game.players:
        raise OptionError(
            f"The seat is to move, so trick has at most {counted(game.players - 1, 'card')}. "
            "A finished trick belongs in gone."
        )
    return actions


def _check_cards(game: Game, piles: Mapping[str, list[int]]) -> None:
    found: dict[int, str] = {}
    for pile, cards in piles.items():
        for card in cards:
            name = game.deck.names[card]
            if card in found:
                raise OptionError(f"{name} is there twice, in {found[card]} and in {pile}")
            if card not in game.card_numbers:
                raise OptionError(f"{name} is left out of the deck in {game}")
            found[card] = pile


def _tricks(game: Game, typed: object, finished: int, leader: int) -> list[int] | None:
    if typed is None:
        return None
    counts = for_each_seat("tricks", typed, game.players)
    tricks = [whole_number("Each of tricks", count, 0) for count in counts]
    if sum(tricks) != finished:
        raise OptionError(
            f"tricks add up to {sum(tricks)}, but the cards gone make {counted(finished, 'trick')}"
        )
    if finished and not tricks[leader]:
        raise OptionError(f"player_{leader} leads, so it took the last trick, but it has none")
    return tricks


def _voids(game: Game, typed: object, seat: int, holding: list[int]) -> list[list[int]]:
    voids = [typed_suits("voids", each) for each in for_each_seat("voids", typed, game.players)]
    for card in holding:
        if (suit := card // len(game.deck.ranks)) in voids[seat]:
            name = game.deck.names[card]
            raise OptionError(
                f"player_{seat} holds {name}, so it is not void in {SUIT_NAMES[suit]}"
            )
    return voids
