"""The errors that users' input can cause. Each is also the built-in error one would expect."""

import importlib.util


class CardEnvsError(Exception):
    """The base of every error below."""


class OptionError(CardEnvsError, ValueError):
    """An unknown or impossible name, option, card or argument."""


class MalformedActionError(CardEnvsError, ValueError, TypeError):
    """Something that is no action of this game: a wrong type, range or shape."""


class IllegalActionError(CardEnvsError, ValueError):
    """An action that the rules forbid in this position."""


class OutOfOrderError(CardEnvsError, RuntimeError):
    """A call before `reset`, after the end, or for a seat that is not to move."""


class HookError(CardEnvsError, ValueError):
    """A shaping hook returned something that is no reward."""


class ModelError(CardEnvsError, ValueError):
    """A model file that is damaged, or is not for this game."""


class OtherRulesError(ModelError):
    """A model for this game and table size, but trained under other rules."""


class RunFolderError(CardEnvsError, RuntimeError):
    """A folder that is in use, or holds something other than this run."""


class MissingExtraError(CardEnvsError, ImportError):
    """An optional dependency is not installed."""


class BotError(CardEnvsError, RuntimeError):
    """A user's bot could not be loaded, or broke the protocol."""


class DivergenceError(CardEnvsError, ArithmeticError):
    """Training blew up: its weights or its losses are no longer usable numbers."""


class RecordError(CardEnvsError, ValueError):
    """A game record that cannot be read, or does not replay."""


_MODULES = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "threadpoolctl"),
    "ray": ("ray",),
    "open-spiel": ("pyspiel",),
}


def require_extra(extra: str, what: str) -> None:
    if not all(importlib.util.find_spec(module) for module in _MODULES[extra]):
        raise MissingExtraError(
            f'{what} needs the {extra} extra: run pip install ".[{extra}]" in the cardenvs folder'
        )
