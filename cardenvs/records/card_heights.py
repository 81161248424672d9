"""Cards in a player's words: how high each is among the cards that are still out."""

import numpy as np

from cardenvs.core.types import Ints, States
from cardenvs.games.facts import all_played, own_hands
from cardenvs.games.protocol import Game

HEIGHTS = ("low", "high", "top")
LOW, HIGH, TOP = range(len(HEIGHTS))
"""No unseen card of its suit beats a top card. A high one beats at least as many as beat it."""


def heights(game: Game, views: States, cards: Ints) -> Ints:
    """Rank one card for each view among the cards of its suit that the viewer has not seen."""
    ranks = len(game.deck.ranks)
    unseen = game.cards & ~(own_hands(views) | all_played(views) | game.cards_on_show(views))
    rivals = unseen & (((1 << ranks) - 1) << (cards - cards % ranks))
    higher, lower = np.bitwise_count(rivals >> cards), np.bitwise_count(rivals & ((1 << cards) - 1))
    return np.select([higher == 0, lower >= higher], [TOP, HIGH], LOW)
