"""This module gives each game its own copy of the templates, which are generic compiled modules.

A template is a module that imports a placeholder or another template. A game's copy has the real
things in their place. Passing a game's functions as arguments instead would defeat the disk cache.
"""

import functools
import importlib.util
import sys
import threading
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from cardenvs.core.layout import Section, flags
from cardenvs.games.protocol import CompiledGame, Game
from cardenvs.games.solving import Solver

_COMPILED_FROM = ("code", "solver", "action_names")
_copying = threading.RLock()


class Placeholder(NamedTuple):
    name: str


game = cast(CompiledGame, Placeholder("game"))
solver = cast(Solver, Placeholder("solver"))
Mask: Any = Placeholder("Mask")
"""`write` takes `Mask(actions)` to turn a bitboard of actions into an action mask."""


class Kernels(dict[Any, Any]):
    """`kernels[stepping.move]` is one game's copy of that kernel."""

    def __init__(self, kind: type[Game]) -> None:
        mask = Section(flags("actions", len(kind.action_names), "the legal actions")).values
        self._kind, self._real = kind, {"game": kind.code, "solver": kind.solver, "Mask": mask}
        # Copies for other people's rules are named apart, and so stay out of the disk cache.
        ours = kind.__module__.startswith("cardenvs.")
        self._label = f"{{}}_{kind.name}" if ours else f"game_{id(kind)}.{{}}"

    if TYPE_CHECKING:

        def __getitem__[Kernel](self, kernel: Kernel) -> Kernel: ...

    def __missing__(self, kernel: Any) -> Any:
        with _copying:
            self[kernel] = getattr(self._copy(sys.modules[kernel.__module__]), kernel.__name__)
        return self[kernel]

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernels_of, (self._kind,)

    def _copy(self, template: ModuleType) -> ModuleType:
        name = self._label.format(template.__name__)
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, template.__file__)
            assert spec and spec.loader
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            for key, value in vars(template).items():  # Numba reads globals only as it compiles.
                if isinstance(value, Placeholder):
                    setattr(module, key, self._real[value.name])
                elif _is_template(value):
                    setattr(module, key, self._copy(value))
            sys.modules[name] = module
        return sys.modules[name]


def _is_template(value: object) -> bool:
    return (
        isinstance(value, ModuleType)
        and value.__name__.startswith("cardenvs.")
        and any(isinstance(v, Placeholder) or _is_template(v) for v in vars(value).values())
    )


@functools.cache
def _kernels_of(kind: type[Game]) -> Kernels:
    """Return a game class's kernels, which are its parent's if it keeps all they compile from."""
    for base in kind.__bases__:
        if all(getattr(base, name, None) is getattr(kind, name) for name in _COMPILED_FROM):
            return _kernels_of(base)
    return Kernels(kind)


def kernels_for(game: Game) -> Kernels:
    return _kernels_of(type(game))
