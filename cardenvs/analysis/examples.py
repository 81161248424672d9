"""A listed move with all that a reader needs to judge it, for the pages and the terminal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cardenvs.core.cards import SUIT_NAMES, SUITS


class Example(NamedTuple):
    hand: str
    trick: str
    standing: str
    """The trumps and the points, or the counts of tricks, with a name for each figure."""
    place: str
    """Where the move was made. Deals and tricks count from 1, as on the replay's page."""


def example_of(move: Any, names: Sequence[str]) -> Example:
    """Describe a row of the decision table. The mover is "it", and the others have `names`."""
    tricks = [*map(int, move.all_tricks.split())]
    figures = move.card_points.split() if move.trumps else tricks
    seats = [(move.seat + places) % len(names) for places in range(len(names))]
    by_name = ", ".join(f"{'it' if s == move.seat else names[s]} {figures[s]}" for s in seats)
    standing = f"Tricks: {by_name}."
    if move.trumps:
        trumps = SUIT_NAMES[SUITS.index(move.trumps)]
        standing = f"Trumps are {trumps}, {move.stage}. Card points: {by_name}."
    place = f"match {move.match}, deal {move.deal + 1}, trick {sum(tricks) + 1}"
    return Example(move.hand, move.trick, standing, place)
