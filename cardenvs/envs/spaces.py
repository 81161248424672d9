"""Gymnasium spaces for a game."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cardenvs.engine.actions import NO_ACTION, pick_from_mask

_MASK_TYPE = np.dtype(np.int8)
_AS_NUMPY = tuple(np.arange(np.iinfo(np.int64).bits))
_FRACTIONS_AT_ONCE = 64


def bits_space(size: int) -> spaces.Box:
    return spaces.Box(0, 1, (size,), np.int8)


class Actions(spaces.Discrete):
    """`Discrete`, but its masked `sample` does not cost several times a whole turn."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._mask_shape = (count,)
        self._fractions: list[float] = []

    def seed(self, seed: int | None = None) -> Any:
        self._fractions = []
        return super().seed(seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        usual = type(mask) is np.ndarray and mask.dtype is _MASK_TYPE and probability is None
        if usual and mask.shape == self._mask_shape and mask.flags.carray:
            if not self._fractions:
                self._fractions = self.np_random.random(_FRACTIONS_AT_ONCE).tolist()
            action = pick_from_mask(mask, self._fractions.pop())
            if action != NO_ACTION:
                return _AS_NUMPY[action]
        return super().sample(mask, probability)
