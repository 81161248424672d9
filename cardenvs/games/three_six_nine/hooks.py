"""Shaping that is particular to 3-6-9."""

import numpy as np

from cardenvs.core.checks import real_number
from cardenvs.core.types import Floats
from cardenvs.games.protocol import Transition


class ThresholdDanger:
    """After each trick, charge every seat that stands on a penalty count.

    The charge is `weight` times the share of the deal already played, since a late threshold is
    harder to leave. It is not potential-based, so it can change the best policy: it also charges
    for passing through a threshold on the way to a safe count.
    """

    def __init__(self, weight: float = 0.5) -> None:
        self.weight = real_number("weight", weight, 0)

    def __call__(self, transition: Transition) -> Floats:
        after = transition.after
        tricks = after["tricks"][:, : transition.game.players]
        on_threshold = (after["penalty_counts"][:, np.newaxis] >> tricks) & 1
        trick_ended = after["trick"] == 0
        share_played = 1 - after["tricks_left"] / after["hand_size"]
        charge: Floats = self.weight * share_played * trick_ended
        return -charge[:, np.newaxis] * on_threshold  # type: ignore[no-any-return]
