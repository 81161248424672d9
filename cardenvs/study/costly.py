"""The decisions that lost most, by a stronger bot's values."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.agents.player import Player
from cardenvs.agents.specs import AgentSpec, strongest
from cardenvs.analysis.judge import MOVES_LISTED, Judge, judge_moves
from cardenvs.analysis.replay import Mistake, Replay
from cardenvs.analysis.review import JUDGE_WORLDS, replay_of
from cardenvs.core.checks import whole_number
from cardenvs.core.errors import RecordError
from cardenvs.core.files import users_path
from cardenvs.core.workers import Workers
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import decisions_in
from cardenvs.records.match_record import MatchRecord, read_record

DEFAULT_JUDGED_DEALS = 120
_POSITIONS_A_JOB = 2048
COSTLY_MOVES = "costly_moves"
_COLUMNS = ["agent", "match", "deal", "move", "seat", "played", "better", "loss", "low", "high"]


class CostlyMoves:
    """Gathers each agent's first matches, and judges its choices in them."""

    def __init__(self, game: Game, judge: AgentSpec | None, deals: int, seed: int) -> None:
        self._deals = deals
        self._judge = Judge(judge or strongest(game, JUDGE_WORLDS), game, seed) if deals else None
        self._studied: list[str] = []
        self.records: list[MatchRecord] = []

    @property
    def settings(self) -> dict[str, Any]:
        return {"judge": self._judge and self._judge.name, "judged_deals": self._deals}

    @property
    def players(self) -> dict[str, Player]:
        return {"the judge": self._judge.player} if self._judge else {}

    def add(self, name: str, records: list[MatchRecord]) -> None:
        self.records += records
        self._studied += [name] * len(records)

    def tables(self, workers: Workers) -> dict[str, pd.DataFrame]:
        if not self._judge:
            return {}
        studied = np.array(self._studied, object)
        parts = (
            part.where(part.columns["agent"] == studied[part.columns["match"]])
            for part in decisions_in(self.records, _POSITIONS_A_JOB)
        )
        judged = judge_moves(self._judge, parts, workers)
        moves = judged.worst(MOVES_LISTED, workers).moves.rename(columns={"action": "played"})[
            _COLUMNS
        ]
        moves.insert(0, "number", moves.index + 1)
        losses = judged.given_away().rename(columns={"deals": "cases", "loss": "value"})
        return {"losses": losses.drop(columns="differences"), COSTLY_MOVES: moves}


def costly_move(folder: str | Path, number: int, **options: Any) -> Replay:
    """Return the replay of one of a study's costly moves.

    Args:
        folder: The study's folder.
        number: The move's number in the report, counted from 1.
        **options: The `seat` and `values` of `Replay`.

    Raises:
        RecordError: If the folder is not that of a study with costly moves.
    """
    path = users_path(folder) / f"{COSTLY_MOVES}.csv"
    if not path.is_file():
        raise RecordError(f"{folder} is not the folder of a study with costly moves")
    try:
        frame = pd.read_csv(path, usecols=["number", "match", *Mistake._fields])
    except ValueError as error:
        raise RecordError(f"{path} is damaged: {error}") from None
    rows = frame[frame.number == whole_number("costly", number, 1)]
    if rows.empty:
        raise RecordError(f"{path} has no costly move {number}")
    return replay_of(read_record(folder, rows["match"].iloc[0]), rows, None, **options)
