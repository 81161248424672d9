"""Other legal pasts for a deal, in which some early tricks went to other seats.

Two seats that both followed suit could have played each other's cards. Swapping the winner's card
with another's hands over the trick, and leaves the cards gone, the hands left and the voids as they
were. The last trick before the cut is never touched, so the same seat is to lead.
"""

from typing import NamedTuple

import numpy as np

from cardenvs.core.arrays import clone
from cardenvs.core.types import Flags, Ints, States
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.games.three_six_nine.rules import RANK_COUNT

STUDIED_SEAT = 0  # The first dealer is random and the deal goes round, so any seat is like it.
LIES = 2
"""With the truth, this many lies make three counts in a row."""


class Lie(NamedTuple):
    ends: States
    """The finished deals with their false openings. Only their moves and cards are rewritten."""
    errors: Ints
    """(deals, players). Each seat's false count less its true one."""


class Pasts:
    """The tricks of some finished deals, and the lies that can be told about them."""

    def __init__(self, game: ThreeSixNine, ends: States) -> None:
        self._game, self._ends = game, ends
        players, deals = game.players, np.arange(len(ends))[:, np.newaxis]
        in_order = ends["moves"][:, : game.hand_size * players].astype(np.int64)
        in_order = in_order.reshape(len(ends), game.hand_size, players)
        followed = in_order // RANK_COUNT == in_order[:, :, :1] // RANK_COUNT
        from_the_leader = np.where(followed, in_order, -1).argmax(axis=2)
        self._first_leader = (ends["dealer"].astype(np.int64)[:, np.newaxis] + 1) % players
        self._winners = (self._first_leader + from_the_leader.cumsum(axis=1)) % players
        places = (np.arange(players) - self._leaders(self._winners)) % players
        self._cards = np.take_along_axis(in_order, places, axis=2)
        """(deals, tricks, seats)."""
        followed = np.take_along_axis(followed, places, axis=2)
        # The winner of a trick leads the next, so it must have followed suit in both.
        self._could_win: Flags = followed & np.roll(followed, -1, axis=1)
        self._could_win[:, game.hand_size - game.hand_size // 2 - 1 :] = False
        rivals_could = np.delete(self._could_win, STUDIED_SEAT, axis=2).any(axis=2)
        movable = self._could_win[:, :, STUDIED_SEAT] & rivals_could
        self._number_among_movable = movable * movable.cumsum(axis=1)
        # A deal with fewer movable tricks is cut halfway, and has the lies that it allows.
        last_moved = (movable.cumsum(axis=1) < LIES).sum(axis=1)
        self.cuts: Ints = np.minimum(last_moved + 2, game.hand_size - game.hand_size // 2)
        """How many tricks of each deal lie in the past when the lie is told."""
        self._could_win[np.arange(game.hand_size) >= self.cuts[deals] - 1] = False

    def own_lies(self, rng: np.random.Generator) -> list[Lie]:
        """Give the studied seat each of the two other counts that two movable tricks allow."""
        first, second = (self._number_among_movable == number for number in (1, 2))
        won = self._winners == STUDIED_SEAT
        alike = (won & first).any(axis=1) == (won & second).any(axis=1)
        both = (alike | ~second.any(axis=1))[:, np.newaxis]
        new_winners = np.where(won, self._other_rivals(rng), STUDIED_SEAT)
        return [self._lie(moved, new_winners) for moved in (first, second | (first & both))]

    def rivals_lies(self, rng: np.random.Generator) -> list[Lie]:
        """Move the rivals' tricks among the rivals, and leave the studied seat its own."""
        moved = self._winners != STUDIED_SEAT
        return [self._lie(moved, self._other_rivals(rng)) for _ in range(LIES)]

    def _other_rivals(self, rng: np.random.Generator) -> Ints:
        """Draw another rival to win each trick. Where none could, the true winner stays."""
        seats = np.arange(self._game.players)
        others = self._could_win & (seats != STUDIED_SEAT) & (seats != self._winners[..., None])
        drawn = np.where(others, rng.random(others.shape), -1).argmax(axis=2)
        return np.where(others.any(axis=2), drawn, self._winners)

    def _lie(self, moved: Flags, new_winners: Ints) -> Lie:
        players, seats = self._game.players, np.arange(self._game.players)
        winners, cards = np.where(moved, new_winners, self._winners), self._cards.copy()
        deals, tricks = np.nonzero(moved)
        old, new = (deals, tricks, self._winners[moved]), (deals, tricks, winners[moved])
        cards[old], cards[new] = self._cards[new], self._cards[old]
        in_order = np.take_along_axis(cards, (self._leaders(winners) + seats) % players, axis=2)
        ends = clone(self._ends)
        ends["moves"][:, : in_order[0].size] = in_order.reshape(len(ends), -1)
        ends["played"][:, :players] = np.bitwise_or.reduce(1 << cards, axis=1)
        false, true = ((each[..., None] == seats).sum(axis=1) for each in (winners, self._winners))
        return Lie(ends, false - true)

    def _leaders(self, winners: Ints) -> Ints:
        return np.hstack([self._first_leader, winners[:, :-1]])[..., np.newaxis]
