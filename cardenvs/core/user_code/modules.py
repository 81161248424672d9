"""These functions tell the user's own modules from those of Python, cardenvs or a library."""

import functools
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from pathlib import Path

_STANDARD = Path(sysconfig.get_path("stdlib")).resolve()
_OURS = Path(__file__).resolve().parents[2]
_INSTALLED = {"site-packages", "dist-packages"}


@functools.cache
def is_standard(path: str) -> bool:
    real = Path(path).resolve()
    return real.is_relative_to(_STANDARD) and not _INSTALLED & set(real.parts)


@functools.cache
def is_users(path: str | Path) -> bool:
    """Return whether a path lies outside the standard library, cardenvs and installed packages.

    A folder on `sys.path` that holds a `.dist-info` counts as installed, since pip leaves one.
    """
    is_target = str(real := Path(path).resolve()) in sys.path and any(real.glob("*.dist-info"))
    if real in (_STANDARD, _OURS) or real.name in _INSTALLED or is_target:
        return False
    return real == real.parent or is_users(real.parent)


def is_users_module(spec: object) -> bool:
    """Return whether a module spec is of the user's own Python file or namespace package."""
    if not isinstance(spec, ModuleSpec):
        return False
    if spec.origin:
        return spec.origin.lower().endswith(".py") and is_users(spec.origin)
    folders = list(spec.submodule_search_locations or ())
    return bool(folders) and all(map(is_users, folders))


def imported_users_modules() -> list[str]:
    """Return the names of the user's imported modules, except the script, which must not rerun."""
    return _users_modules(len(sys.modules), next(reversed(sys.modules)))


@functools.lru_cache(1)
def _users_modules(count: int, latest: str) -> list[str]:
    # The arguments are only the cache's key: they change when `sys.modules` does.
    specs = {n: getattr(m, "__dict__", {}).get("__spec__") for n, m in sys.modules.copy().items()}
    return [n for n, spec in specs.items() if not n.endswith("main__") and is_users_module(spec)]
