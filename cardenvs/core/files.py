"""Paths as users type them, and writing that a kill cannot leave half done."""

import os
from pathlib import Path

PARTIAL = ".partial"


def users_path(typed: str) -> Path:
    """A shell leaves a `~` alone inside a spec."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111  # Path's own raises for a strange user.


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
