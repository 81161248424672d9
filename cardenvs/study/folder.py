"""A study's folder. One that is finished is read again, and never overwritten."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.agents.player import Player
from cardenvs.agents.seating import versioned
from cardenvs.core.csv_files import read_csv
from cardenvs.core.digests import file_digest
from cardenvs.core.files import users_path
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.versions import Versioned, Watch
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import RECORDS, read_records
from cardenvs.study.measures import HEADLINES
from cardenvs.study.results import DECISION_TABLE, NOTES, REPORT, Findings, Study

FORMAT, FORMAT_1 = "cardenvs study 2", "cardenvs study 1"
_TEXT_COLUMNS = ("agent", "other", "run", "played", "better")
_NOTE_ON_FORMAT_1 = (
    "This study was made by cardenvs 0.1.0. Its tables are as it wrote them, but it measured "
    "avoidance and sabotage in ways that can mislead: repeat it in a new folder for those."
)


def kept_study(
    out: str | Path | None,
    game: ThreeSixNine,
    settings: Mapping[str, Any],
    inputs: Mapping[str, Player | Path],
    work: Callable[[], Findings],
) -> Study:
    """Do the work and write it to `out`, unless that holds this study of these inputs already."""
    versions = {
        name: Versioned(file_digest(each)) if isinstance(each, Path) else versioned(each)
        for name, each in inputs.items()
    }

    def study() -> Study:
        watch, (tables, notes, records) = Watch(versions), work()
        return Study(game, settings, tables, [*notes, *watch.verify()], records)

    if out is None:
        return study()
    from cardenvs.study.report import write_study  # Matplotlib is slow to import.

    folder = users_path(out)
    about = {"format": FORMAT, "game": game.name, **game.options, **settings}
    if (stored := stored_settings(folder)).get("format") == FORMAT_1:
        about |= {name: stored.get(name) for name in ("deals", "judge")}  # Defaults have changed.
        about["format"] = FORMAT_1
    with run_folder(folder, about, versions):
        if (folder / REPORT).exists():  # It is written last.
            return Study(game, about, *_stored(folder))
        write_study(folder, result := study())
    return result


def _stored(folder: Path) -> Findings:
    paths = (path for path in sorted(folder.glob("*.csv")) if path.name != DECISION_TABLE)
    frames = {path.stem: read_csv(path, _TEXT_COLUMNS) for path in paths}
    records = list(read_records(folder)) if (folder / RECORDS).exists() else []
    if (folder / NOTES).exists():
        return Findings(frames, json.loads((folder / NOTES).read_bytes()), records)
    return Findings(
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
    return wide.reindex(
        columns=[name + end for name in HEADLINES for end in ("", "_low", "_high")]
    ).reset_index()
