"""Game records as tables, and as arrays for offline learning."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cardenvs.core.errors import RecordError
from cardenvs.core.records import join
from cardenvs.engine.records import MatchRecord, Position
from cardenvs.engine.views import observe


def moves_table(records: Iterable[MatchRecord]) -> pd.DataFrame:
    """A row for each move. `stand_in` marks those made for a seat that had forfeited."""
    rows = []
    for match, record in enumerate(records):
        for position in record.replay():
            if position.action is not None:
                move, seat = _move_and_seat(position)
                action = record.game.action_names[position.action]
                stand_in = _by_stand_in(record, position)
                rows.append(
                    (match, position.deal, move, seat, record.players[seat], action, stand_in)
                )
    return pd.DataFrame(
        rows, columns=["match", "deal", "move", "seat", "agent", "action", "stand_in"]
    )


def deals_table(records: Iterable[MatchRecord]) -> pd.DataFrame:
    """A row for each seat of each finished deal, as played, with the game's style figures."""
    rows = []
    for match, record in enumerate(records):
        for deal, states, action in record.replay():
            if action is None:
                figures = {name: states[name] for name in ("tricks", "points", "scores")}
                figures |= record.game.style(states)
                rows += [
                    {
                        "match": match,
                        "block": record.block,
                        "deal": deal,
                        "seat": seat,
                        "agent": name,
                    }
                    | {figure: int(by_seat[0, seat]) for figure, by_seat in figures.items()}
                    | {
                        "forfeited": any(
                            f["seat"] == seat and f["deal"] <= deal for f in record.forfeits
                        )
                    }
                    for seat, name in enumerate(record.players)
                ]
    return pd.DataFrame(rows).rename(columns={"scores": "score"})


def learning_arrays(records: Iterable[MatchRecord]) -> dict[str, NDArray[Any]]:
    """`observation`, `action_mask`, `action`, `seat`, `match` and `deal`, less stand-ins' moves."""
    game, parts, labels = None, [], []
    for match, record in enumerate(records):
        if game not in (None, record.game):
            raise RecordError(
                f"Match {match} is of {record.game}, but those before it are of {game}"
            )
        game = record.game
        moves = [p for p in record.replay() if p.action is not None and not _by_stand_in(record, p)]
        if moves:
            parts.append(join([position.states for position in moves]))
            labels.append(np.array([(position.action, match, position.deal) for position in moves]))
    if not (game and parts):
        raise RecordError("There are no moves in these records")
    states = join(parts)
    seats = states["player"].astype(np.int64)
    observations, masks = observe(game, states, seats)
    named = dict(zip(("action", "match", "deal"), np.concatenate(labels).T, strict=True))
    return {"observation": observations, "action_mask": masks, "seat": seats, **named}


def _move_and_seat(position: Position) -> tuple[int, int]:
    return int(position.states["move_count"][0]), int(position.states["player"][0])


def _by_stand_in(record: MatchRecord, position: Position) -> bool:
    move, seat = _move_and_seat(position)
    own = (forfeit for forfeit in record.forfeits if forfeit["seat"] == seat)
    return any((forfeit["deal"], forfeit["move"]) <= (position.deal, move) for forfeit in own)
