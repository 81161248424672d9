"""What a study returns, and its folder. A finished one is read again, and never overwritten."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.agents.player import Player
from cardenvs.agents.seating import versioned
from cardenvs.core.csv_files import read_csv
from cardenvs.core.digests import file_digest
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.results import Result
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.versions import Versioned, Watch
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import RECORDS, read_records
from cardenvs.study.findings import DECISION_TABLE, NOTES, REPORT, Findings, Measured
from cardenvs.study.measures import SUMMARY_COLUMNS

FORMAT, FORMAT_1 = "cardenvs study 2", "cardenvs study 1"
_TEXT_COLUMNS = ("agent", "other", "run", "played", "better")
_NOTE_ON_SHIFTS = (
    "This study was made by cardenvs 0.2.0, which misled only agents that read their count from "
    "the view, and suited only thresholds three apart. Repeat it in a new folder for any other."
)
_NOTE_ON_FORMAT_1 = (
    "This study was made by cardenvs 0.1.0. Its tables are as it wrote them, but it measured "
    "avoidance and sabotage in ways that can mislead: repeat it in a new folder for those."
)


@dataclass(frozen=True)
class Study(Findings, Result):
    """What a study returns."""

    def about(self) -> dict[str, Any]:
        return {"settings": dict(self.settings), "notes": self.notes}

    def write_pages(self, folder: Path) -> None:
        from cardenvs.study.report import write_report  # Matplotlib is slow to import.

        write_atomically(folder / NOTES, json.dumps(self.notes, indent=2).encode())
        if "habits" in self.tables:  # A study of an earlier release lacks what the report shows.
            write_report(folder, self)


def kept_study(
    out: str | Path | None,
    game: ThreeSixNine,
    settings: Mapping[str, Any],
    inputs: Mapping[str, Player | Path],
    work: Callable[[], Measured],
) -> Study:
    """Do the work and write it to `out`, unless that holds this study of these inputs already."""
    versions = {
        name: Versioned(file_digest(each)) if isinstance(each, Path) else versioned(each)
        for name, each in inputs.items()
    }

    def study() -> Study:
        watch, (tables, notes, records) = Watch(versions), work()
        by_name = dict(sorted(tables.items()))  # As they are read back.
        return Study(game, settings, by_name, [*notes, *watch.verify()], records)

    if out is None:
        return study()
    folder = users_path(out)
    about = {"format": FORMAT, "game": game.name, **game.options, **settings}
    if (stored := stored_settings(folder)).get("format") == FORMAT_1 and (folder / REPORT).exists():
        about |= {name: stored.get(name) for name in ("deals", "judge")}  # Defaults have changed.
        about["format"] = FORMAT_1
    with run_folder(folder, about, versions):
        if (folder / REPORT).exists():  # It is written last.
            return Study(game, {name: about[name] for name in settings}, *_stored(folder))
        (result := study()).write_into(folder)
    return result


def _stored(folder: Path) -> Measured:
    names = sorted(path.stem for path in folder.glob("*.csv") if path.name != DECISION_TABLE)
    frames = {name: read_csv(folder / f"{name}.csv", _TEXT_COLUMNS) for name in names}
    records = list(read_records(folder)) if (folder / RECORDS).exists() else []
    if (folder / NOTES).exists():
        notes = json.loads((folder / NOTES).read_bytes())
        return Measured(frames, notes if "habits" in frames else [*notes, _NOTE_ON_SHIFTS], records)
    return Measured(
        frames | {"summary": _summary_of_format_1(frames)}, [_NOTE_ON_FORMAT_1], records
    )


def _summary_of_format_1(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = (
        frames["learning"].query("stage == stage.max()")
        if "learning" in frames
        else frames["outcomes"]
    )
    rows = rows[rows.measure.isin(["points", "penalty_rate"])]
    wide = rows.pivot(index="agent", columns="measure", values=["value", "low", "high"])
    wide.columns = [name if part == "value" else f"{name}_{part}" for part, name in wide.columns]
    return wide.reindex(columns=SUMMARY_COLUMNS).reset_index()
