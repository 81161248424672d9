"""This module caches compiled kernels on disk.

Numba's own notices edits only in a function's file, and keeps an index that processes on
different machines can overwrite for each other. Here each kernel has one file, whose name says all
that its machine code depends on, so there is nothing to lock and nothing to confuse.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from cardenvs.core.files import write_atomically

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from cardenvs\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_COMPILES = re.compile(rb"^@(kernel|compiled|subroutine)$", re.MULTILINE)
_PREFIX = f"kernels-{sys.implementation.cache_tag}-"
_DIGEST_SIZE = 6


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_DIGEST_SIZE).digest()


def _compiled_sources() -> list[bytes]:
    """Return the text of the modules with compiled code, and of every module that they import.

    The imported ones count because their constants are compiled in.
    """
    sources = {
        ".".join(path.parts[len(_PACKAGE.parts) :]).removesuffix(".py"): path.read_bytes()
        for path in _PACKAGE.rglob("*.py")
    }
    found = set[str]()
    waiting = {name for name, text in sources.items() if b"\n@" in text and _COMPILES.search(text)}
    while waiting:
        found.add(name := waiting.pop())
        for module, names in _IMPORT.findall(sources[name]):
            inner = (module + b"." + each for each in re.findall(rb"\w+", names))
            waiting |= {each.decode() for each in (module, *inner)} & sources.keys() - found
    return [sources[name] for name in sorted(found)]


SOURCES = _digest(b"".join(_compiled_sources())).hex()


@functools.cache
def _folder() -> Path | None:
    """Return the cache folder for these sources, or None if nowhere is writable."""
    try:
        locator = caching.CompileResultCacheImpl(_digest).locator
    except RuntimeError:
        return None
    return Path(locator.get_cache_path(), _PREFIX + SOURCES)


@functools.cache
def _remove_stale(current: Path) -> None:
    for folder in current.parent.glob(f"{_PREFIX}*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """This caches one kernel on disk. A missing, damaged or unwritable file costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__qualname__

    @property
    def cache_path(self) -> Path | None:
        return _folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache refreshes the context here, which imports all that a compilation needs.
        rtsys.initialize(context)
        with contextlib.suppress(OSError):
            if path := self._path(signature, context.codegen()):
                content = path.read_bytes()
                if content[:_DIGEST_SIZE] == _digest(payload := content[_DIGEST_SIZE:]):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        if path and not result.library.has_dynamic_globals:
            payload = serialize.dumps(result._reduce())
            with contextlib.suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, _digest(payload) + payload)
                _remove_stale(path.parent)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        compiler = numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        key = repr((self._name, [*map(str, signature)], codegen.magic_tuple(), compiler))
        folder = _folder()
        return folder and folder / f"{_digest(key.encode()).hex()}.nbc"
