"""Which modules are the user's own, as against those of Python, cardenvs or a library."""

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
    """pip leaves a `.dist-info` in every folder that it installs into."""
    is_target = str(real := Path(path).resolve()) in sys.path and any(real.glob("*.dist-info"))
    if real in (_STANDARD, _OURS) or real.name in _INSTALLED or is_target:
        return False
    return real == real.parent or is_users(real.parent)


def is_users_module(spec: object) -> bool:
    """Whether it is a Python file of the user's, or a folder that is imported as a package."""
    if not isinstance(spec, ModuleSpec):
        return False
    if spec.origin:
        return spec.origin.lower().endswith(".py") and is_users(spec.origin)
    folders = list(spec.submodule_search_locations or ())
    return bool(folders) and all(map(is_users, folders))


def imported_users_modules() -> list[str]:
    """Their names. The running script is left out, since it must never run again."""
    return _users_modules(len(sys.modules), next(reversed(sys.modules)))


@functools.lru_cache(1)
def _users_modules(count: int, latest: str) -> list[str]:
    specs = {n: getattr(m, "__dict__", {}).get("__spec__") for n, m in sys.modules.copy().items()}
    return [n for n, spec in specs.items() if not n.endswith("main__") and is_users_module(spec)]
