"""Optional dependencies."""

import importlib.util

from cardenvs.core.errors import MissingExtraError

_TRAIN = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "threadpoolctl")


def require_train_extra(what: str) -> None:
    if not all(importlib.util.find_spec(module) for module in _TRAIN):
        raise MissingExtraError(
            f'{what} needs the train extra: run pip install ".[train]" in the cardenvs folder'
        )
