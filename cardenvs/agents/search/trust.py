"""What `champion` learns in a match: how far each rival plays as its network expects."""

import numpy as np

from cardenvs.agents.search.styles import NETWORK, STYLES
from cardenvs.core.types import Floats

_PARTS = 10
_PRIOR_MOVES = 2  # It starts as if each rival had made this many that only the network explains.

_COUNTS = np.indices((_PARTS + 1,) * len(STYLES)).reshape(len(STYLES), -1).T
_MIXTURES = _COUNTS[(_COUNTS.sum(axis=1) == _PARTS) & (_COUNTS[:, NETWORK] > 0)] / _PARTS


class Trust:
    """A posterior for each seat over the mixtures of styles."""

    def __init__(self, seats: int) -> None:
        self._log_posteriors = np.tile(_PRIOR_MOVES * np.log(_MIXTURES[:, NETWORK]), (seats, 1))

    @property
    def shares(self) -> Floats:
        """(seats, STYLES). Each seat's likeliest mixture."""
        shares: Floats = _MIXTURES[self._log_posteriors.argmax(axis=1)]
        return shares

    def learn(self, chances: Floats) -> None:
        """From one deal: (worlds, seats, moves, STYLES), with 1 where a seat had no choice."""
        for seat, own in enumerate(chances.swapaxes(0, 1)):
            choices = own[:, (own != 1).any(axis=(0, 2))]
            self._log_posteriors[seat] += np.log((choices @ _MIXTURES.T).prod(axis=1).mean(axis=0))
