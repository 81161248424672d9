"""This module tells versions of a player, hook or input apart, by its files and its behaviour.

No reading of code can find all that a bot depends on. But a seed fixes its moves, so they can be
made again and compared. The files show the edits that matter only in rare positions.
"""

import contextlib
import inspect
import itertools
import math
import secrets
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cardenvs.core.digests import digest_of, file_digest
from cardenvs.core.errors import BotError
from cardenvs.core.files import users_path
from cardenvs.core.user_code.scopes import Source

_SECONDS_OF_BEHAVIOUR, _OTHER_PROCESSES = 0.25, 3
_THIS_PROCESS = secrets.token_hex(4)
type Behave = Callable[[], Generator[str]]
"""Such a function has a fresh copy of a bot or hook do a fixed task, and yields digests of it."""


class Version(NamedTuple):
    settings: str
    files: dict[str, str]
    behaviour: list[str] | None
    """These digests cover ever more of a fixed task. None means that it is not reproducible."""
    process: str = _THIS_PROCESS

    def change_to(self, other: Version) -> str | None:
        """Describe what differs, or return None. Only what both versions recorded is compared."""
        if self.settings != other.settings:
            return "its code, weights, contents or options have changed"
        for name in self.files:
            if other.files.get(name, self.files[name]) != self.files[name]:
                return f"{name} has changed"
        if any(a != b for a, b in zip(self.behaviour or (), other.behaviour or (), strict=False)):
            return "it no longer does the same in the same positions"
        return None


@dataclass(eq=False)
class Versioned:
    """This describes a player, hook or input that must not change during a run."""

    settings: Any
    """The settings are data, such as options and weights, or a string that is their digest."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    """These are the sources of the modules that it has loaded."""
    words: Iterable[object] = ()
    """A word that names a file marks that file as an input, unless `behave` changes the file."""
    behave: Behave | None = None
    is_code: bool = False
    behave_elsewhere: Behave | None = None
    """This runs `behave` in a new process, where sets of strings have another order."""

    @cached_property
    def version(self) -> Version:
        """Compute the version on first use, and keep it."""
        paths = {str(word): users_path(str(word)) for word in self.words}
        before = {word: _stamp(path) for word, path in paths.items()}
        behaviour = _behaviour(self.behave, seconds=_SECONDS_OF_BEHAVIOUR)
        self.repeats = behaviour == _behaviour(self.behave, len(behaviour))
        self.inputs = {w: path for w, path in paths.items() if _stamp(path) == before[w] != ()}
        return self._version_with(behaviour if self.repeats else None)

    def change_since(self, then: Version) -> str | None:
        """Describe what has changed since an earlier version, or return None."""
        length = len(then.behaviour or ()) if self.version.behaviour is not None else 0
        behaviour, repeats = _behaviour(self.behave, length), [self.behave]
        if self.behave_elsewhere and then.process != _THIS_PROCESS:
            repeats += [self.behave_elsewhere] * _OTHER_PROCESSES
        differs = length and behaviour != then.behaviour
        if differs and any(_behaviour(each, length) != behaviour for each in repeats):
            self.repeats, behaviour = False, []
        return then.change_to(self._version_with(behaviour))

    def _version_with(self, behaviour: list[str] | None) -> Version:
        files = {f"the module {name}": digest_of(each.text) for name, each in self.sources.items()}
        files |= {w: file_digest(path) if path.is_file() else "" for w, path in self.inputs.items()}
        is_digest = isinstance(self.settings, str)
        return Version(self.settings if is_digest else digest_of(self.settings), files, behaviour)


def _behaviour(
    behave: Behave | None, length: int | None = None, seconds: float = math.inf
) -> list[str]:
    if not behave or length == 0:
        return []
    digests, deadline = list[str](), math.inf
    with contextlib.closing(behave()) as behaviour:
        for digest in itertools.islice(behaviour, length):
            digests.append(digest)
            # The clock starts after the first part, which holds the start-up.
            if time.monotonic() > (deadline := min(deadline, time.monotonic() + seconds)):
                break
    return digests


def _stamp(path: Path) -> tuple[int, ...]:
    """Return a file's modification time and size, or `()` if it is missing or empty."""
    status = path.stat() if path.is_file() else None
    return (status.st_mtime_ns, status.st_size) if status and status.st_size else ()


def source_of(code: Any) -> str | None:
    """Return the source of a user's function, class or object's class, if Python has kept it."""
    code = getattr(code, "func", code)
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        named = code if inspect.isroutine(code) or inspect.isclass(code) else type(code)
        # A lambda's line also holds the call that it is passed to, with the run's other options.
        if named.__name__ != "<lambda>" and not named.__module__.startswith("cardenvs."):
            return inspect.getsource(named)
    return None


class Watch:
    """A watch notes versions at a run's start, by name, so as to verify them at its end."""

    def __init__(self, watched: Mapping[str, Versioned]) -> None:
        self.watched = watched
        self._at_start = {name: each.version for name, each in watched.items() if each.behave}

    def verify(self) -> list[str]:
        """Raise `BotError` if anything has changed. Return notes on what is not reproducible."""
        for name, version in self._at_start.items():
            if change := self.watched[name].change_since(version):
                raise BotError(
                    f"{name} changed during the run: {change}. A result must belong to one version "
                    "of each player and hook, so put it back and repeat the run."
                )
        return [
            f"{name} does not repeat itself for a seed, so its version is known by its files alone."
            for name in self._at_start
            if not self.watched[name].repeats
        ]
