"""Scopes keep each copy of a user's code apart from the others and from the caller.

While a scope is entered, the only modules of the user's in `sys.modules` are its own, as pickle,
Numba's cache and late imports expect. Any other that its code imports is run afresh for it.
"""

import functools
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from cardenvs.core.errors import BotError
from cardenvs.core.user_code.modules import imported_users_modules, is_standard, is_users_module

ONE_AT_A_TIME = threading.RLock()  # Held while users' code runs, since there is one sys.modules.
_really_exit = os._exit


class Source(NamedTuple):
    path: Path
    text: bytes


class Scope:
    """A scope gives a user's code its own modules, import path and standard output.

    Scopes that share `sources` run the text that the first of them read from each file.
    """

    def __init__(self, sources: dict[str, Source], folders: Sequence[str] = ()) -> None:
        self.sources, self.folders, self._names = sources, folders, set(sources)
        self.modules: dict[str, ModuleType] = {}
        self._path = sorted([*folders, *sys.path], key=lambda entry: not is_standard(entry))

    def __deepcopy__(self, _: object) -> Scope:
        return self  # Copies of an object keep its class, and so its modules.

    def __enter__(self) -> None:
        ONE_AT_A_TIME.acquire()
        if (outer := _entered[-1]) is _CALLER:
            _CALLER._names = set(imported_users_modules())
            sys.meta_path.insert(0, _FINDER)
            sys.stdout = guard = _Guard(sys.stdout, os.getpid(), threading.get_ident())
            _FINDER.guard, os._exit = guard, guard.exit  # type: ignore[assignment]
        _entered.append(self)
        if outer is not self:
            self._take_over_from(outer)

    def __exit__(self, kind: object, error: object, _: object) -> None:
        del _entered[-1]
        if (outer := _entered[-1]) is not self:
            outer._take_over_from(self)
        if outer is _CALLER:
            sys.meta_path.remove(_FINDER)
            sys.stdout, os._exit = _FINDER.guard.callers_output, _really_exit
        ONE_AT_A_TIME.release()
        if isinstance(error, SystemExit):
            raise BotError(f"raised {error!r}, which would have ended the program") from error

    def _take_over_from(self, other: Scope) -> None:
        modules = sys.modules
        # Sorted, since a new order of `sys.modules` would miss `imported_users_modules`' cache.
        other.modules = {name: modules.pop(name) for name in sorted(other._names & modules.keys())}
        for name in self._names & modules.keys() if self is not _CALLER else ():
            _CALLER.modules[name] = modules.pop(name)  # A library's module that a spec names.
        self._names.update(self.modules)
        modules.update(self.modules)
        other._path, sys.path = sys.path, self._path


class _Guard:
    """In a scope's thread, this sends prints to standard error and makes `os._exit` raise."""

    def __init__(self, callers_output: Any, process: int, thread: int) -> None:
        self.callers_output, self._owner = callers_output, (process, thread)

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if self.applies() else vars(self).get("callers_output"), name)

    def applies(self) -> bool:
        return (os.getpid(), threading.get_ident()) == vars(self).get("_owner")

    def exit(self, status: int) -> None:
        (sys.exit if self.applies() else _really_exit)(status)


class _Finder:
    guard: _Guard

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in (scope := _entered[-1]).sources:
            finders = (each for each in sys.meta_path if each is not self)
            spec = next(filter(None, (each.find_spec(name, path) for each in finders)), None)
            if not (spec and is_users_module(spec)):
                return spec
            if not spec.origin:
                scope._names.add(name)
                return spec
            scope.sources[name] = Source(Path(spec.origin), Path(spec.origin).read_bytes())
        scope._names.add(name)
        file = str(scope.sources[name].path)
        return spec_from_file_location(name, file, loader=_Loader(name, file))


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        source = _entered[-1].sources[fullname]
        return _compiled(source, source.path.is_file() and source.path.read_bytes() == source.text)


@functools.lru_cache
def _compiled(source: Source, is_on_disk: bool) -> CodeType:
    """Compile a source, under a temporary copy's path if its file has changed since it was read.

    Tracebacks and Numba's cache read the file, so it must match the code.
    """
    if not is_on_disk:
        (copy := Path(tempfile.mkdtemp("-cardenvs"), source.path.name)).write_bytes(source.text)
    return compile(source.text, source.path if is_on_disk else copy, "exec", dont_inherit=True)


_CALLER, _FINDER = Scope({}), _Finder()
_entered = [_CALLER]


class ScopedCall:
    """This wraps a function so that every call runs inside its scope."""

    def __init__(self, function: Callable[..., Any], scope: Scope) -> None:
        self.function, self.scope = function, scope
        self.__name__ = getattr(function, "__name__", type(function).__name__)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        with self.scope:
            return self.function(*arguments, **options)
