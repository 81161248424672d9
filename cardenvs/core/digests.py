"""These functions hash data and files, with the same result in every process."""

import hashlib
import types
from pathlib import Path
from typing import Any

import numpy as np

_PLAIN = (types.NoneType, bool, int, float, complex, str, bytes)
_DIGEST_SIZE = 8


def digest_of(value: object) -> str:
    """Hash numbers, text and arrays in lists and dicts. Any other object is hashed by its name.

    Runs' folders hold these digests, so the result for a value must never change.
    """
    digest, waiting = hashlib.blake2b(digest_size=_DIGEST_SIZE), [value]
    seen = dict[int, tuple[int, object]]()
    while waiting:
        if type(value := waiting.pop()) in _PLAIN:
            digest.update(value if isinstance(value, bytes) else ascii(value).encode() + b",")
        elif id(value) in seen:
            digest.update(b"@%d," % seen[id(value)][0])
        else:
            seen[id(value)] = len(seen), value  # Kept alive, so that its id stays its own.
            digest.update(b"(%d," % len(parts := _parts(value)))
            waiting += parts
    return digest.hexdigest()


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, np.ndarray | np.generic):
        return [str(value.dtype), str(value.shape), value.tobytes()]
    return [getattr(value, "__name__", type(value).__name__)]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
