"""This module sets up a state of 3-6-9 from a diagram, or says why no deal could lead there."""

from cardenvs.core.cards import SUIT_NAMES, typed_cards
from cardenvs.core.checks import for_each_seat
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.text import counted
from cardenvs.core.types import Bitboard, State
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Game
from cardenvs.games.three_six_nine.rules import DECK, RANK_COUNT, THREES


def arrange(game: Game, s: State, diagram: Diagram) -> None:
    (typed_threes,) = diagram.only_facts(game.title, "threes")
    finished = diagram.gone.bit_count() // game.players
    if (held := diagram.holding.bit_count()) != game.hand_size - finished:
        raise OptionError(
            f"The cards gone make {counted(finished, 'trick')}, so holding must have "
            f"{counted(game.hand_size - finished, 'card')}, not {held}"
        )
    if finished and diagram.tricks is None:
        raise OptionError(f"A diagram of {game.title} needs tricks: how many each seat has taken")
    tricks = diagram.tricks or [0] * game.players
    suits_played = {card // RANK_COUNT for card in members(diagram.gone) + diagram.trick}
    for seat, threes in enumerate(_threes(game, typed_threes, diagram.gone & THREES, tricks)):
        s.tricks[seat] = tricks[seat]
        s.threes[seat] = sum(1 << card // RANK_COUNT for card in members(threes))
        s.voids[seat] = sum(1 << suit for suit in diagram.voids[seat])
        if never_led := {*diagram.voids[seat]} - suits_played:
            suit = SUIT_NAMES[min(never_led)]
            raise OptionError(f"player_{seat} cannot have failed to follow {suit}: none is gone")
    s.tricks_left = held
    s.leader = s.winning = diagram.leader


def _threes(game: Game, typed: object, gone: Bitboard, tricks: list[int]) -> list[Bitboard]:
    """Return the 3s that each seat has caught. They need not be given if one seat has them all."""
    listed = " ".join(DECK.names_in(gone)) or "none"
    if typed is None:
        if gone and max(tricks) < sum(tricks):
            raise OptionError(f"Say in threes, for each seat, who has caught {listed}")
        return [gone if count else 0 for count in tricks]
    by_seat = [
        DECK.numbers(typed_cards("threes", each, len(DECK)))
        for each in for_each_seat("threes", typed, game.players)
    ]
    if sorted(DECK.names[card] for own in by_seat for card in own) != DECK.names_in(gone):
        raise OptionError(f"threes must have each 3 that is gone once, and no other card: {listed}")
    for seat, own in enumerate(by_seat):
        if len(own) > game.players * tricks[seat]:
            raise OptionError(
                f"player_{seat} cannot have caught {counted(len(own), 'three')} in "
                f"{counted(tricks[seat], 'trick')}"
            )
    return [sum(1 << card for card in own) for own in by_seat]
