"""A history lists, as tokens, all that a seat has learnt in a deal, in order."""

from typing import NamedTuple

PADDING = -1


class Tokens(NamedTuple):
    """Each field is the first token of a kind. Tokens below `received` are actions, by any seat."""

    received: int
    """`received + card` means that the seat was dealt or drew that card."""
    dealer: int
    """`dealer + n` means that the dealer sits `n` places to the seat's left."""
    face_up: int
    """`face_up + card` means that this card was turned up."""


def tokens_for(actions: int, cards: int, seats: int) -> Tokens:
    return Tokens(actions, actions + cards, actions + cards + seats)
