"""This module copies a live object by cloudpickle, with the user's classes and modules in it."""

import ast
import contextlib
import copyreg
import functools
import io
import itertools
import marshal
import operator
import pickle
import secrets
import sys
import weakref
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from cardenvs.core.errors import BotError
from cardenvs.core.user_code.modules import imported_users_modules
from cardenvs.core.user_code.scopes import ONE_AT_A_TIME, Scope

_PROTOCOL = 4  # A later one hands out buffers, which only a pickler can use.
_IMPORT_ATTRIBUTES = {"__builtins__", "__cached__", "__loader__", "__spec__"}
# An SB3 model needs neither its buffers nor its environment to play, so its copies share them.
_SHARED_MODULES = (".common.buffers", ".maskable.buffers", ".single_seat")
_frozen_in_this_process = weakref.WeakValueDictionary[str, "Frozen"]()


def _reduce_count(counter: itertools.count[Any]) -> tuple[Any, ...]:
    # Only its repr, such as `count(4, 2)`, tells where a counter stands without advancing it.
    return itertools.count, ast.literal_eval(repr(counter).removeprefix("count")[:-1] + ",)")


# Python 3.14 can neither pickle nor copy a counter, which bots often keep.
copyreg.pickle(itertools.count, _reduce_count)


class _ResultOf(functools.partial[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return self.func, self.args


class Frozen:
    """This holds a pickled object. Its copies share what cannot be pickled, such as open files."""

    def __init__(self, value: object, scope: Scope | None = None) -> None:
        self.sources, self._folders = (scope.sources, scope.folders) if scope else ({}, ())
        self._token, self.shared, file = secrets.token_hex(), list[object](), io.BytesIO()
        with scope or ONE_AT_A_TIME, contextlib.ExitStack() as stack:
            pickler = _Pickler(file, self._token, self.shared)
            for name in {*imported_users_modules()} - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module := sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
                # A module's copy and the copies of its functions must have the same globals.
                pickler.blanks[name] = blank = _ResultOf(ModuleType, name)
                pickler.globals_ref[id(vars(module))] = _ResultOf(vars, blank)
            pickler.dump(value)
            pickler.dump(pickler.modules)
        self._pickled, _frozen_in_this_process[self._token] = file.getvalue(), self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": []}

    def thaw(self) -> tuple[Any, Scope]:
        """Make a copy, with the scope that it is to run in."""
        reader = pickle.Unpickler(io.BytesIO(self._pickled))
        scope = Scope(self.sources, self._folders)
        value, scope.modules = reader.load(), reader.load()
        return value, scope


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, token: str, shared: list[object]) -> None:
        super().__init__(file)
        self._token, self._shared = token, shared
        self.blanks: dict[str, _ResultOf] = {}
        self.modules: dict[str, ModuleType] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and (blank := self.blanks.get(value.__name__)):
            self.modules[value.__name__] = value
            names = {
                name: held for name, held in vars(value).items() if name not in _IMPORT_ATTRIBUTES
            }
            return operator.getitem, ([blank], 0), names  # The blank module, filled in.
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name from tracebacks.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType):
            return self._reduce_function(value)
        if isinstance(value, type):
            reduced = super().reducer_override(value)
            if reduced is not NotImplemented and len(reduced) > 2:
                # With its id, a class would be unpickled as the original, and not as a copy.
                return reduced[0], (*reduced[1][:-2], None, None), *reduced[2:]
            return reduced
        if not str(type(value).__module__).endswith(_SHARED_MODULES):
            with contextlib.suppress(TypeError, ValueError, RuntimeError, pickle.PicklingError):
                special = self.dispatch_table.get(type(value))
                return special(value) if special else value.__reduce_ex__(_PROTOCOL)
        self._shared.append(value)
        return _shared, (self._token, len(self._shared) - 1)

    def _reduce_function(self, function: Any) -> Any:
        try:
            return super().reducer_override(function)
        except NameError:  # An annotation names what only a type checker imports, so drop them.
            annotate, function.__annotate__ = function.__annotate__, None
            try:
                return super().reducer_override(function)
            finally:
                function.__annotate__ = annotate


def _shared(token: str, place: int) -> object:
    return frozen.shared[place] if (frozen := _frozen_in_this_process.get(token)) else _LeftBehind()


class _LeftBehind:
    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("__") else self

    def __call__(self, *_: object, **__: object) -> None:
        raise BotError(
            "uses an open file, a lock or the like, which cannot be taken to another process: "
            "give the bot as file.py:Name, so that each process makes its own"
        )

    __enter__ = __exit__ = __next__ = __call__
