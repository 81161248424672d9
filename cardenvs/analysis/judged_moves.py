"""The decision table with a judge's values, and what it adds up to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cardenvs.analysis.judge import SMALLEST_LOSS, Judge, with_intervals
from cardenvs.arena.statistics import mean_of
from cardenvs.arena.workers import Workers
from cardenvs.core.errors import RecordError
from cardenvs.core.structs import gather, join
from cardenvs.core.types import Floats, States
from cardenvs.games.state import MAX_DEALS
from cardenvs.records.decisions import Decisions

MOVES_LISTED, MIN_DEALS_FOR_AN_INTERVAL = 10, 10
_SUSPECTS_A_PLACE = 3
_A_DEAL = ["agent", "cards", "match", "deal", "seat"]


class Worst(NamedTuple):
    moves: pd.DataFrame
    values: Floats
    """(moves, actions). The means of the fresh estimates."""


@dataclass(frozen=True)
class JudgedMoves:
    judge: Judge
    decisions: pd.DataFrame
    """A row for each choice, with `better` and `loss`."""
    states: States
    values: Floats
    """(choices, actions). The estimates that the losses come from."""
    deals: pd.DataFrame
    """A row for each seat of each deal, even where it had no choice."""

    def given_away(self) -> pd.DataFrame:
        """By agent, the loss a deal. Deals with the same cards count as one in the interval."""
        keys, rows = ["match", "deal", "seat"], []
        differs = self.decisions.assign(differs=self.decisions.action != self.decisions.better)
        deals = self.deals.join(differs.groupby(keys)[["loss", "differs"]].sum(), keys).fillna(0)
        for agent, own in deals.groupby("agent", sort=False):
            by_cards = own.groupby("cards").loss.mean().to_numpy()
            estimate: Any = by_cards.mean(), np.nan, np.nan
            if len(by_cards) >= MIN_DEALS_FOR_AN_INTERVAL:
                estimate = mean_of(by_cards)
            estimate = estimate if self.judge.has_values else [np.nan] * 3
            rows.append((agent, len(own), *estimate, own.differs.mean()))
        return pd.DataFrame(rows, columns=["agent", "deals", "loss", "low", "high", "differences"])

    def breakdown(self) -> pd.DataFrame:
        """By agent, stage and kind of move: the choices, differences and loss, each a deal."""
        moves = self.decisions.assign(
            choices=1, differences=self.decisions.action != self.decisions.better
        )
        parts = moves.groupby(["agent", "stage", "kind"])[["choices", "differences", "loss"]].sum()
        parts = parts.div(self.deals.agent.value_counts(), axis=0, level="agent").reset_index()
        order = "loss" if self.judge.has_values else "differences"
        parts["loss"] = parts.loss if self.judge.has_values else np.nan
        return parts.sort_values(["agent", order], ascending=[True, False], ignore_index=True)

    def worst(self, listed: int) -> Worst:
        """Each agent's largest losses that fresh estimates confirm, or its first differences."""
        moves, game, values = self.decisions, self.judge.game, self.values.copy()
        if not self.judge.has_values:
            found = moves[moves.action != moves.better].assign(low=np.nan, high=np.nan)
        else:
            found = _largest_first(moves[moves.loss > SMALLEST_LOSS])
            found = found.groupby("agent").head(_SUSPECTS_A_PLACE * listed)
            looks = self.judge.looks(gather(self.states, found.index.to_numpy()))
            played, better = (
                looks[:, np.arange(len(found)), np.array([*map(game.action, names)], np.int64)]
                for names in (found.action, found.better)
            )
            loss, low, high = with_intervals(better - played)
            values[found.index] = looks.mean(axis=0)
            found = _largest_first(found.assign(loss=loss, low=low, high=high)[low > 0])
        found = found.groupby("agent").head(listed).sort_values("agent", kind="stable")
        return Worst(found.reset_index(drop=True), values[found.index])


def _largest_first(moves: pd.DataFrame) -> pd.DataFrame:
    return moves.sort_values("loss", ascending=False, kind="stable")


def judge_moves(
    judge: Judge,
    parts: Iterable[Decisions],
    workers: Workers = Workers(),  # noqa: B008
    on_part: Callable[[int], object] = lambda deals: None,
    every_value: bool = False,
) -> JudgedMoves:
    """Judge the agents' own choices. `every_value` measures those that it agrees with too."""
    waiting, frames, states, values, deals = deque[Decisions](), [], [], [], []

    def jobs() -> Iterator[tuple[Any, ...]]:
        for part in parts:
            waiting.append(choices := part.choices())
            deals.append(_deals(part))
            yield judge, choices.states, choices.columns["action"], every_value

    for verdicts in workers.run(Judge.verdicts, jobs()):
        choices = waiting.popleft()
        names = np.array(choices.game.action_names, object)
        frames.append(choices.frame().assign(better=names[verdicts.better], loss=verdicts.losses))
        states.append(choices.states)
        values.append(verdicts.values.astype(np.float32))
        on_part(len(np.unique(choices.end_of)))
    if not sum(map(len, frames)):
        raise RecordError("There are no choices to judge in these records")
    decisions = pd.concat(frames, ignore_index=True)
    return JudgedMoves(judge, decisions, join(states), np.vstack(values), pd.concat(deals))


def _deals(part: Decisions) -> pd.DataFrame:
    """`cards` is equal for the deals that duplicate play shows again and again."""
    columns = part.columns
    cards = np.where(columns["block"] >= 0, columns["block"], -1 - columns["match"]) * MAX_DEALS
    frame = pd.DataFrame(columns).assign(cards=cards + columns["deal"])
    return frame.loc[~frame.stand_in, _A_DEAL].drop_duplicates()
