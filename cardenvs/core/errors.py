"""This module holds the library's errors, and the check that an optional extra is installed.

Each error also derives from the built-in one that a caller would expect.
"""

import importlib.util

_MODULES_BY_EXTRA = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "threadpoolctl"),
    "onnx": ("torch", "onnx", "onnxscript"),
    "ray": ("ray",),
    "open-spiel": ("pyspiel",),
}


class CardEnvsError(Exception):
    """Every error of cardenvs derives from this one."""


class OptionError(CardEnvsError, ValueError):
    """A name, option, card or argument is unknown or impossible."""


class MalformedActionError(CardEnvsError, ValueError, TypeError):
    """An action has the wrong type, range or shape for this game."""


class IllegalActionError(CardEnvsError, ValueError):
    """The rules forbid an action in this position."""


class OutOfOrderError(CardEnvsError, RuntimeError):
    """A call came before `reset`, after the end, or for a seat that is not to move."""


class HookError(CardEnvsError, ValueError):
    """A shaping hook could not be loaded, or returned something that is not a reward."""


class ModelError(CardEnvsError, ValueError):
    """A model file is damaged, or is not for this game."""


class RunFolderError(CardEnvsError, RuntimeError):
    """A run's folder is in use, or holds something other than this run."""


class MissingExtraError(CardEnvsError, ImportError):
    """An optional dependency is not installed."""


class BotError(CardEnvsError, RuntimeError):
    """A user's bot could not be loaded, or broke the protocol."""


class DivergenceError(CardEnvsError, ArithmeticError):
    """Training diverged: its weights or its losses are no longer usable numbers."""


class RecordError(CardEnvsError, ValueError):
    """A game record cannot be read, or does not replay."""


def require_extra(extra: str, what: str) -> None:
    if not all(importlib.util.find_spec(module) for module in _MODULES_BY_EXTRA[extra]):
        raise MissingExtraError(
            f'{what} needs the {extra} extra: run pip install ".[{extra}]" in the cardenvs folder'
        )
