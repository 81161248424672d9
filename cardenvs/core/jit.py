"""How code gets compiled, with the guards that keep Numba's disk cache honest."""

import contextlib
import hashlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_FOLDERS_WITH_COMPILED_CODE = ("core", "games", "engine", "agents", "tables", "study")
# Without Numba's runtime nothing is allocated or reference-counted: callers pass the arrays in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_instantiating = threading.RLock()


def _digest_of_sources() -> str:
    digest = hashlib.blake2b(repr(numba.config.BOUNDSCHECK).encode(), digest_size=6)
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((_PACKAGE / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_DIGEST = _digest_of_sources()


def compiled(function: Function) -> Function:
    """Compile a function that other compiled code calls. It is inlined there."""
    return cast(Function, _dispatcher(function, forceinline=True))


def subroutine(function: Function) -> Function:
    """Like `compiled`, for a function so long that a copy in each caller would only cost time."""
    return cast(Function, _dispatcher(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk.

    Always call a kernel with the same types: cold processes that save different signatures at
    once can mix up the cache's index.
    """
    try:
        return cast(Function, _dispatcher(function, cache=True))
    except RuntimeError:  # No folder is writable.
        return cast(Function, _dispatcher(function))


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    # Numba names cache files and symbols after __qualname__, and watches only the defining file.
    # The module keeps the games apart; the digest notices an edit to any rule that was inlined.
    function.__qualname__ = f"{function.__module__}.{function.__name__}_{_DIGEST}"
    return numba.njit(**_OPTIONS, **options)(function)


def lowered_by(lowering: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give compiled code machine instructions for a function. Its body runs with the JIT off."""
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(lowering)


def instantiate(template: ModuleType, label: str, **bindings: object) -> Any:
    """Load a copy of a generic module with `bindings` as globals, once for each label.

    Passing a game's functions as arguments instead would silently defeat the disk cache.
    """
    name = f"{template.__name__}_{label}"
    with _instantiating:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, template.__file__)
            assert spec and spec.loader
            module = importlib.util.module_from_spec(spec)
            vars(module).update(bindings)
            spec.loader.exec_module(module)
            sys.modules[name] = module
        return sys.modules[name]


@contextlib.contextmanager
def announcing_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` once if the block has to compile anything that the cache lacks."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            # Users' bots may compile functions of their own; only ours count.
            if pending and _DIGEST in started.data["dispatcher"].py_func.__qualname__:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
