"""The decision table has a row for each move in some records, with its position and outcome.

Exports, reviews and studies all read records through this.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cardenvs.core.arrays import gather, join
from cardenvs.core.types import Flags, Ints, States
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.arrays import action_masks
from cardenvs.engine.views import View, views_of
from cardenvs.games import variant
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.records.match_record import Course, MatchRecord

type Columns = dict[str, NDArray[Any]]

POSITIONS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Decisions:
    """This holds the moves of whole matches of one game, in the order played."""

    game: Game
    states: States
    """These are the states before each move."""
    columns: Columns
    """The columns are `match`, `block`, `deal`, `move`, `seat`, `agent`, `action` and `stand_in`.

    The last marks a move that the agent did not choose: after a forfeit, or given by a start.
    """
    ends: States
    """These are the last states of the deals."""
    end_of: Ints
    """This gives, for each move, the index of its deal in `ends`."""

    def __len__(self) -> int:
        return len(self.states)

    def where(self, wanted: Flags) -> Decisions:
        rows = np.flatnonzero(wanted)
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Decisions(
            self.game, gather(self.states, rows), columns, self.ends, self.end_of[rows]
        )

    def choices(self) -> Decisions:
        """Return the moves that the agents chose themselves, from more than one legal action."""
        masks = action_masks(self.game, self.states, self.columns["seat"])
        return self.where((masks.sum(axis=1) > 1) & ~self.columns["stand_in"])

    def views(self) -> View:
        return views_of(self.game, self.states, np.arange(len(self)), NOBODY)

    def frame(self) -> pd.DataFrame:
        """Return a row for each move, with what the mover saw and how its deal ended, if it did."""
        game, views, columns = self.game, self.views(), self.columns
        own, ends = (np.arange(len(self)), columns["seat"]), (self.end_of, columns["seat"])
        actions = [game.actions_in.items[action] for action in columns["action"].tolist()]
        tricks, finished = views.trick, self.ends["deal_over"][self.end_of]
        where = {name: columns[name] for name in ("match", "deal", "move", "seat", "agent")}
        facts = {
            "stage": np.array(game.stages, object)[game.stage(self.states)],
            "hand": [*map(" ".join, views.hand)],
            "trick": [" ".join(card for _, card in trick) for trick in tricks],
            "tricks": self.states["tricks"][own].astype(np.int64),
            "all_tricks": _spaced(views.tricks),
            "trumps": getattr(views, "trumps", ""),
            "card_points": _spaced(getattr(views, "card_points", [()] * len(self))),
            "score": self.states["scores"][own].astype(np.int64),
            "legal": [*map(" ".join, views.legal)],
            "action": [*map(str, actions)],
            "kind": [*map(move_kind, actions, tricks, views.winners)],
            "final_tricks": np.where(finished, self.ends["tricks"][ends], np.nan),
            "points": np.where(finished, self.ends["points"][ends], np.nan),
        }
        return pd.DataFrame(where | facts)


def _spaced(by_seat: list[Any]) -> list[str]:
    return [" ".join(map(str, numbers)) for numbers in by_seat]


def move_kind(action: Any, trick: list[tuple[int, Any]], winners: list[str]) -> str:
    """Return a move's `kind`, given the facts `trick` and `winners` of the mover's view."""
    if not hasattr(action, "suit") or "-" in action:
        return str(action.partition("-")[0])
    if not trick:
        return "lead"
    if action.suit == trick[0][1].suit:
        return "take" if action in winners else "follow low"
    return "trump" if action in winners else "discard"


def decisions_in(
    records: Iterable[MatchRecord], at_once: int = POSITIONS_AT_ONCE
) -> Iterator[Decisions]:
    """Yield the records' decisions in parts of about `at_once` moves, so that memory stays flat."""
    for game, run in itertools.groupby(enumerate(records), lambda each: _rules(each[1].game)):
        part, size = [], 0
        for match, record in run:
            part.append((match, record, course := record.course()))
            if (size := size + len(course.actions)) >= at_once:
                yield _decisions(game, part)
                part, size = [], 0
        if part:
            yield _decisions(game, part)


def _rules(game: Game) -> Game:
    return variant(game, max_deals=None)


def _decisions(game: Game, part: list[tuple[int, MatchRecord, Course]]) -> Decisions:
    numbers, records, courses = zip(*part, strict=True)
    states = join([c.states for c in courses])
    actions = np.concatenate([c.actions for c in courses])
    rows, ends = np.flatnonzero(actions != NO_ACTION), np.flatnonzero(actions == NO_ACTION)
    own = np.repeat(np.arange(len(part)), [len(course.actions) for course in courses])[rows]
    before, deals = gather(states, rows), np.concatenate([c.deals for c in courses])[rows]
    moves, seats = before["move_count"].astype(np.int64), before["player"].astype(np.int64)
    given = np.array([record.start["moves"] if record.start else 0 for record in records])
    stand_in = (deals == 0) & (moves < given[own])
    for place, record in enumerate(records):
        for forfeit in record.forfeits:
            mine = slice(*np.searchsorted(own, [place, place + 1]))
            later = (deals[mine] == forfeit["deal"]) & (moves[mine] >= forfeit["move"])
            stand_in[mine] |= (seats[mine] == forfeit["seat"]) & (
                later | (deals[mine] > forfeit["deal"])
            )
    columns = {
        "match": np.array(numbers)[own],
        "block": np.array([-1 if r.block is None else r.block for r in records])[own],
        "deal": deals,
        "move": moves,
        "seat": seats,
        "agent": np.array([record.players for record in records], object)[own, seats],
        "action": actions[rows],
        "stand_in": stand_in,
    }
    return Decisions(game, before, columns, gather(states, ends), np.searchsorted(ends, rows))
