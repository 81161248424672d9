"""What a study found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import MatchRecord

MAX_SUBJECTS = 32
REPORT, NOTES, DECISION_TABLE = "report.html", "notes.json", "decision_table.csv"
type Frames = dict[str, pd.DataFrame]
"""Tables, by the names of their CSV files."""


@dataclass(frozen=True)
class Findings:
    """The contents of a study, from which its report is written."""

    game: ThreeSixNine
    settings: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    """The tables, by the names of their CSV files."""
    notes: list[str]
    """What could not be measured, and why."""
    records: list[MatchRecord]
    """The matches that the costly moves refer to."""

    @property
    def summary(self) -> pd.DataFrame:
        """Each agent's points, penalty rate, avoidance and sabotage, with their intervals."""
        return self.tables["summary"]

    def rows(self, table: str, agent: str) -> pd.DataFrame:
        return self.tables[table][self.tables[table].agent == agent]


class Measured(NamedTuple):
    tables: Frames
    notes: list[str]
    records: list[MatchRecord]


def joined(parts: Sequence[Mapping[str, pd.DataFrame]]) -> Frames:
    frames = {name: [part[name] for part in parts if len(part[name])] for name in parts[0]}
    return {
        name: pd.concat(own or [parts[0][name]], ignore_index=True) for name, own in frames.items()
    }
