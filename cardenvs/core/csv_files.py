"""CSV files in which users' text stays text."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd

from cardenvs.core.files import replacing

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")
_GUARD = "'"


@contextlib.contextmanager
def csv_writer(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends a table. A quote goes before text that looks like a formula."""

    def write(frame: pd.DataFrame) -> None:
        texts = frame.select_dtypes(exclude=["number", "bool"])
        safe = frame.assign(**{name: column.map(_guarded) for name, column in texts.items()})
        # A cell is quoted if it holds part of the line ending, so that must have both parts.
        text = safe.to_csv(index=False, header=not file.tell(), lineterminator="\r\n")
        file.write(text.encode(errors="backslashreplace"))

    with replacing(path) as file:
        yield write


def write_csv(path: Path, frames: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    with csv_writer(path) as write:
        for frame in [frames] if isinstance(frames, pd.DataFrame) else frames:
            write(frame)


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read back the table that `write_csv` was given."""
    converters = dict.fromkeys(text_columns, _unguarded)
    return pd.read_csv(path, converters=converters)


def _guarded(cell: object) -> object:
    return _GUARD + cell if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA) else cell


def _unguarded(cell: str) -> str:
    return cell.removeprefix(_GUARD) if cell[1:].startswith(_STARTS_A_FORMULA) else cell
