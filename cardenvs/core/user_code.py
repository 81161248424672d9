"""Users' own Python, named in a spec such as `bot.py:MyBot:depth=3` or `package.module:hook`."""

import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from cardenvs.core.checks import one_of
from cardenvs.core.errors import CardEnvsError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.specs import parse_spec

PYTHON_SPEC = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[^\W\d]\w*)(?P<options>:.*)?")
_NEVER_SHADOWED = sys.stdlib_module_names | {"cardenvs", "__main__"}


@contextlib.contextmanager
def loading(
    spec: re.Match[str], kind: str, failure: type[CardEnvsError]
) -> Iterator[tuple[Callable[..., Any], dict[str, Any]]]:
    """What the spec names, and its options. A fault in the user's code is raised as `failure`."""
    source, name = spec["source"], spec["name"]
    try:
        with _fresh_module(source) as module:
            usable = [k for k, value in vars(module).items() if callable(value) and k[0] != "_"]
            found = getattr(module, one_of(f"{kind} in {source}", name, usable))
            yield found, parse_spec(spec["options"] or "")[1]
    except CardEnvsError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(
            f"{source}:{name} could not be loaded: {type(error).__name__}: {error}"
        ) from error


@contextlib.contextmanager
def _fresh_module(source: str) -> Iterator[ModuleType]:
    """Run it anew every time, so that two agents share no globals and no class attributes."""
    with contextlib.ExitStack() as stack:
        if source.endswith(".py"):
            path = users_path(source).resolve()
            if not path.is_file():
                raise OptionError(f"There is no file {source}")
            stack.enter_context(_own_neighbours(str(path.parent)))
            spec = importlib.util.spec_from_file_location(f"cardenvs_bot_{path.stem}", path)
        else:
            if str(Path.cwd()) not in sys.path:
                sys.path.append(str(Path.cwd()))
            spec = importlib.util.find_spec(source)
        if not (spec and spec.loader):
            raise OptionError(f"There is no module {source}")
        stack.enter_context(_set_aside(lambda: {spec.name}))
        # Dataclasses look themselves up there.
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield module


@contextlib.contextmanager
def _own_neighbours(folder: str) -> Iterator[None]:
    """A file imports those beside it as a script does, whatever other files have imported."""
    entries = {entry.partition(".")[0] for entry in os.listdir(folder)}  # noqa: PTH208
    sys.path.insert(0, folder)
    try:
        with _set_aside(lambda: {name for name in entries if _is_local(name, folder)}):
            yield
    finally:
        sys.path.remove(folder)


def _is_local(name: str, folder: str) -> bool:
    """Whether a name that has been imported is one that the folder would provide."""
    if name not in sys.modules or name in _NEVER_SHADOWED:
        return False
    spec = PathFinder.find_spec(name, [folder])
    # A folder with no __init__.py, such as one of logs, gives way to an installed package.
    return bool(spec and (spec.origin or not getattr(sys.modules[name], "__file__", None)))


@contextlib.contextmanager
def _set_aside(chosen: Callable[[], set[str]]) -> Iterator[None]:
    """Inside the block these modules are imported anew, and after it they are as they were."""

    def take() -> dict[str, ModuleType]:
        names = chosen()
        inside = tuple(f"{name}." for name in names)
        taken = [n for n in [*sys.modules] if n in names or n.startswith(inside)] if names else []
        return {name: sys.modules.pop(name) for name in taken}

    earlier = take()
    try:
        yield
    finally:
        take()
        sys.modules.update(earlier)
