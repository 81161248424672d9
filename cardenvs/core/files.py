"""These functions expand users' paths, and write files atomically."""

import contextlib
import itertools
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".partial"


def users_path(typed: str | os.PathLike[str]) -> Path:
    """Return a path with `~` expanded, which a shell does not do inside a spec."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111  # Path's own raises for a strange user.


def unused_name(path: Path) -> Path:
    """Return the path or, if it exists, the first free one with -2, -3 and so on in its stem."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block ends without an error."""
    partial = path.with_name(secrets.token_hex(4) + PARTIAL)  # Its own, whoever else is writing.
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename != str(partial):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
