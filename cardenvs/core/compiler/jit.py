"""These decorators compile functions with Numba; the helpers watch and call the results."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import numba
from numba.core import event
from numba.extending import intrinsic

from cardenvs.core.compiler.cache import SOURCES, KernelCache

# Without Numba's runtime nothing is allocated or reference-counted: callers pass the arrays in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that other compiled code calls. It is inlined there."""
    return cast(Function, _dispatcher(function, forceinline=True))


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that compiled code calls, but that is too long to be worth inlining."""
    return cast(Function, _dispatcher(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    dispatcher = _dispatcher(function)
    if function.__module__.startswith("cardenvs."):  # The cache cannot see edits to other code.
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    # Symbols are named after __qualname__, and the module keeps each game's copies apart.
    function.__qualname__ = f"{function.__module__}.{function.__name__}_{SOURCES}"
    return numba.njit(**_OPTIONS, **options)(function)


def lowered_by[Function: Callable[..., Any]](
    lowering: Callable[..., Any],
) -> Callable[[Function], Function]:
    """Make compiled code use `lowering` for a function, whose body runs only with the JIT off."""
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(lowering)


class _DirectCalls(dict[Any, Any]):
    """`direct[kernel]` skips Numba's type checks: every call must have the types of the first.

    So it is only for arrays that we made ourselves, or whose type and layout we have checked.
    """

    if TYPE_CHECKING:

        def __getitem__[Kernel](self, kernel: Kernel) -> Kernel: ...

    def __missing__(self, kernel: Any) -> Any:
        def first_call(*arguments: Any) -> Any:
            result = kernel(*arguments)
            versions = list(getattr(kernel, "overloads", {}).values())
            self[kernel] = versions[0].entry_point if len(versions) == 1 else kernel
            return result

        return first_call


direct = _DirectCalls()


@contextlib.contextmanager
def announcing_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` once if the block has to compile anything that the cache lacks."""
    pending = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            # Users' bots may compile functions of their own; only ours count.
            if pending and SOURCES in started.data["dispatcher"].py_func.__qualname__:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@contextlib.contextmanager
def timing_compilation() -> Iterator[Callable[[], float]]:
    """Yield a function that returns the seconds spent so far on compiling or loading kernels."""
    with event.install_listener("numba:compiler_lock", event.TimingListener()) as timer:
        yield lambda: timer.duration if timer.done else 0.0
