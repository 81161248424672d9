"""A symmetry permutes the suits and leaves the game the same, so it can augment data."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardenvs.core.cards import SUIT_COUNT, SUITS
from cardenvs.core.layout import Layout
from cardenvs.core.types import Ints


class Symmetry:
    """A symmetry renames the suits in actions, masks, observations and histories, or batches."""

    def __init__(self, game: Any, suits: str) -> None:
        self.suits = suits
        """Clubs, diamonds, hearts and spades become these suits, in that order."""
        self._game, self._renaming = game, str.maketrans(SUITS, suits)
        self._actions, self._tokens = map(self._numbers, (game.action_names, game.history_names))
        self._observation, self._state = map(
            self._sources, (game.observation_layout, game.state_layout)
        )

    def name(self, name: str) -> str:
        """Return the name of a card or an action with its suit renamed."""
        return name[:-1] + name[-1].translate(self._renaming)

    def action(self, actions: ArrayLike) -> Any:
        return self._actions[np.asarray(actions)]

    def action_mask(self, masks: ArrayLike) -> NDArray[Any]:
        """Permute masks, or any array whose last axis is by action, such as probabilities."""
        return np.asarray(masks)[..., np.argsort(self._actions)]

    def observation(self, observations: ArrayLike) -> NDArray[Any]:
        return np.asarray(observations)[..., self._observation]

    def state(self, states: ArrayLike) -> NDArray[Any]:
        return np.asarray(states)[..., self._state]

    def history(self, histories: ArrayLike) -> NDArray[Any]:
        histories = np.asarray(histories)
        renamed = np.where(histories < 0, histories, self._tokens[histories]).astype(
            histories.dtype
        )
        renamed[..., 1 : 1 + self._game.hand_size].sort()  # The hand as dealt is in order.
        return renamed

    def __repr__(self) -> str:
        return f"Symmetry({SUITS} to {self.suits})"

    def _numbers(self, names: tuple[str, ...]) -> Ints:
        return np.array([names.index(self.name(name)) for name in names])

    def _sources(self, layout: Layout) -> Ints:
        sources, order = np.arange(layout.size), [*map(self.suits.index, SUITS)]
        for field, places in layout:
            if field.weights is None:  # A set, so laid out suit by suit.
                by_suit = places.reshape(*places.shape[:-1], SUIT_COUNT, -1)
                sources[by_suit] = by_suit[..., order, :]
        return sources


def symmetries_of(game: Any) -> tuple[Symmetry, ...]:
    in_use = set(game.deck.names_in(game.cards))
    every = (Symmetry(game, "".join(suits)) for suits in itertools.permutations(SUITS))
    return tuple(each for each in every if set(map(each.name, in_use)) == in_use)
