"""This module loads the Python that a spec names: `bot.py:MyBot:depth=3`, `package.module:hook`."""

import contextlib
import importlib.util
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cardenvs.core.checks import one_of
from cardenvs.core.errors import BotError, CardEnvsError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.specs import parse_spec
from cardenvs.core.user_code.modules import is_users_module
from cardenvs.core.user_code.scopes import Scope, Source

PYTHON_SPEC = re.compile(r"(?P<source>.+\.(?i:py)|[\w.]+):(?P<name>[^\W\d]\w*)(?P<options>:.*)?")


class NamedCode:
    """This loads the code that a spec names. Files are read once, and run at each `loading`."""

    def __init__(self, spec: re.Match[str], kind: str, failure: type[CardEnvsError]) -> None:
        self.source, self.name = spec["source"], spec["name"]
        self.options = parse_spec(spec["options"] or "")[1]
        self._kind, self._failure = kind, failure
        importlib.invalidate_caches()
        find = _find_file if self.source.lower().endswith(".py") else _find_module
        with self._blaming_the_code():
            self._module, path, self._folders = find(self.source)
            self.sources = {self._module: Source(path, path.read_bytes())}

    @contextlib.contextmanager
    def loading(self) -> Iterator[tuple[Callable[..., Any], Scope]]:
        """Yield what the spec names, and its new scope. Errors in the block are blamed on it."""
        scope = Scope(self.sources, self._folders)
        with self._blaming_the_code(), scope:
            names = vars(importlib.import_module(self._module))
            usable = [name for name, value in names.items() if callable(value) and name[0] != "_"]
            yield names[one_of(f"{self._kind} in {self.source}", self.name, usable)], scope

    @contextlib.contextmanager
    def _blaming_the_code(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, CardEnvsError) and not isinstance(error, BotError):
                raise
            what = f"{self.source}:{self.name} could not be loaded"
            raise self._failure(f"{what}: {type(error).__name__}: {error}") from error


def _find_file(typed: str) -> tuple[str, Path, list[str]]:
    """Return the module's name, its file, and the folders that it imports from."""
    if not (path := users_path(typed).resolve()).is_file():
        raise OptionError(f"There is no file {typed}")
    packages = [
        *itertools.takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents)
    ]
    names = [*(folder.name for folder in packages[::-1]), path.stem.replace(".", "_")]
    other = importlib.util.find_spec(names[0]) if names[0].isidentifier() else None
    if (other and not is_users_module(other)) or "." in "".join(names):  # Such as random.py.
        names = [f"cardenvs_bot_{names[-1]}"]
    return ".".join(names), path, [str(path.parent), str(path.parents[len(packages)])]


def _find_module(name: str) -> tuple[str, Path, list[str]]:
    with contextlib.suppress(ModuleNotFoundError), Scope({}, folders := [str(Path.cwd())]):
        if (spec := importlib.util.find_spec(name)) and str(spec.origin).endswith(".py"):
            return name, Path(str(spec.origin)), folders
    raise OptionError(f"There is no module {name}")
