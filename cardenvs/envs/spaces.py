"""Gymnasium spaces for a game."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cardenvs.engine.actions import NO_ACTION, pick_from_mask


def bits_space(size: int) -> spaces.Box:
    return spaces.Box(0, 1, (size,), np.int8)


class Actions(spaces.Discrete):  # type: ignore[type-arg]
    """`Discrete`, but its masked `sample` does not cost several times a whole turn."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        usual = type(mask) is np.ndarray and mask.dtype == _MASK_TYPE and mask.shape == (self.n,)
        if usual and probability is None and mask.flags.carray:
            action = pick_from_mask(mask, self.np_random.random())
            if action != NO_ACTION:
                return _AS_NUMPY[action]
        return super().sample(mask, probability)


_MASK_TYPE = np.dtype(np.int8)
_AS_NUMPY = tuple(np.arange(np.iinfo(np.int64).bits))
