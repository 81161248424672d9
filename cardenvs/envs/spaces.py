"""Gymnasium spaces for a game."""

import contextlib
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from cardenvs.core.checks import shown
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OptionError
from cardenvs.engine.actions import NO_ACTION, pick_from_mask
from cardenvs.games.history import PADDING
from cardenvs.games.protocol import Game

_MASK_TYPE = np.dtype(np.int8)
_AS_NUMPY = tuple(np.arange(np.iinfo(np.int64).bits))
_FRACTIONS_AT_ONCE = 64


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    with contextlib.suppress(TypeError):
        if dtype is not None and np.dtype(dtype).kind in "fiu":
            return np.dtype(dtype)
    raise OptionError(f"dtype must be a NumPy type of numbers, such as float32, not {shown(dtype)}")


def bits_space(size: int, dtype: Any = np.int8) -> spaces.Box:
    return spaces.Box(0, 1, (size,), dtype)


def observation_dict(game: Game, dtype: Any, *, mask: bool, history: bool) -> spaces.Dict:
    parts: dict[str, spaces.Space[Any]] = {
        "observation": bits_space(game.observation_layout.size, dtype)
    }
    if mask:
        parts["action_mask"] = bits_space(len(game.action_names))
    if history:
        parts["history"] = spaces.Box(
            PADDING, len(game.history_names) - 1, (game.history_size,), np.int8
        )
    return spaces.Dict(parts)


class Actions(spaces.Discrete):
    """A `Discrete` space with a fast masked `sample`. Gymnasium's costs several whole turns.

    It also takes a mask of booleans, or one for each table.
    """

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
            action = direct[pick_from_mask](mask, self._fractions.pop())
            if action != NO_ACTION:
                return _AS_NUMPY[action]
        if isinstance(mask, np.ndarray) and probability is None:
            if mask.ndim == 2:
                return _sample_rows(self.np_random, mask)
            if mask.dtype == np.bool_:
                return self.sample(mask.astype(np.int8))
        return super().sample(mask, probability)


class ActionsByTable(spaces.MultiDiscrete):
    """A `MultiDiscrete` space whose `sample` also takes the masks as one array."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, np.ndarray) and mask.ndim == 2 and probability is None:
            return _sample_rows(self.np_random, mask)
        return super().sample(mask, probability)


def _sample_rows(rng: np.random.Generator, masks: NDArray[Any]) -> NDArray[np.int64]:
    so_far = (masks != 0).cumsum(axis=1, dtype=np.int8)
    passed = (rng.random((len(masks), 1)) * so_far[:, -1:]).astype(np.int8)
    actions: NDArray[np.int64] = (so_far > passed).argmax(axis=1)
    return actions
