"""What a study found, and its folder."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.core.folders import run_folder
from cardenvs.engine.records import MatchRecord
from cardenvs.games.three_six_nine.game import ThreeSixNine

MAX_SUBJECTS = 32


@dataclass(frozen=True)
class Study:
    game: ThreeSixNine
    settings: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    """By the name of their CSV files."""
    notes: list[str]
    """What could not be measured, and why."""
    records: list[MatchRecord]
    """The matches that the costly moves refer to."""


def joined(parts: Sequence[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}


@contextlib.contextmanager
def study_folder(
    out: str | Path | None, game: ThreeSixNine, settings: Mapping[str, Any]
) -> Iterator[Callable[[Study], Study]]:
    """Claim the folder before the work, and give a function that writes the study there."""
    if out is None:
        yield lambda study: study
        return
    from cardenvs.study.report import write_study  # Matplotlib is slow to import.

    def publish(study: Study) -> Study:
        write_study(Path(out), study)
        return study

    about = {"format": "cardenvs study 1", "game": game.name, **game.options, **settings}
    with run_folder(Path(out), about):
        yield publish
