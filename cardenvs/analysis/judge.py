"""A bot's opinion of moves, and what the losses add up to. Every tool gets its figures here.

The judge sees only what the mover could. Each of its looks at a position has a seed that comes from
the position, so a move has the same figure in a review, a replay, a hint and a study.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cardenvs.agents.player import Player
from cardenvs.agents.probes import SEED, has_memory
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.agents.seat import Seat
from cardenvs.agents.seating import seated
from cardenvs.agents.specs import AgentSpec, parse_player
from cardenvs.analysis import habits
from cardenvs.core.arrays import gather, join
from cardenvs.core.errors import OptionError, RecordError
from cardenvs.core.global_generators import seed_global_generators
from cardenvs.core.statistics import critical_value, mean_of
from cardenvs.core.streams import seed_for
from cardenvs.core.types import Floats, Ints, Key, States
from cardenvs.core.workers import IN_THIS_PROCESS, Job, Workers
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import MAX_DEALS, NOBODY
from cardenvs.records.decisions import Decisions

LOOKS = 8
"""How many fresh estimates an interval rests on."""
SMALLEST_LOSS = 0.005  # Less would be shown as 0.00.
_TO_CHOOSE, _TO_MEASURE = -2, -1  # The looks that come before those of an interval.
MOVES_LISTED = 10
_SUSPECTS_A_PLACE = 3
_A_DEAL = ["agent", "cards", "match", "deal", "seat"]


class Verdicts(NamedTuple):
    """A row for each move that was judged."""

    better: Ints
    """The judge's own choice."""
    losses: Floats
    """What that would have gained. Noise can make it negative, but it is right on average."""
    values: Floats
    """(moves, actions). The estimates that the losses come from, or NaN where none was made."""


class Judge:
    def __init__(
        self, spec: AgentSpec, game: Game, seed: int = 0, *, needs_values: bool = True
    ) -> None:
        self.player: Player = parse_player(spec, game)
        self.name, self.game, self._seed = self.player.name, game, seed
        with seated([self.player], [SEED]) as (seat,):
            self.has_values = seat.has_values
            if needs_values and not self.has_values:
                raise OptionError(f"{self.name} has no values: choose a search, such as champion")
            if has_memory(seat, Seat.values if self.has_values else Seat.moves):
                raise OptionError(
                    f"{self.name} cannot judge, because it has memory: its answer depends on the "
                    "turns that it was shown before, and a judge is asked about positions out of "
                    "order. Let it work everything out from its view."
                )

    def verdicts(self, choices: Decisions, every_value: bool = False) -> Verdicts:
        """Judge some choices. The best of noisy values is too high, so a loss takes two looks."""
        states, played = choices.states, choices.columns["action"]
        rows, values = np.arange(len(states)), np.full(self._shape(states), np.nan)
        with seated([self.player], [self._seed]) as (seat,):
            if not self.has_values:
                better = seat.moves(states)
                return Verdicts(better, np.where(better == played, 0, np.nan), values)
            first = self._look(seat, states, _TO_CHOOSE)
            better = np.nanargmax(first, axis=1)
            better = np.where(first[rows, better] > first[rows, played], better, played)
            wanted = np.flatnonzero(every_value | (better != played))
            values[wanted] = self._look(seat, gather(states, wanted), _TO_MEASURE)
        losses = np.where(better == played, 0, values[rows, better] - values[rows, played])
        return Verdicts(better, losses, values)

    def looks(self, states: States, workers: Workers = IN_THIS_PROCESS) -> Floats:
        """Make fresh estimates, for figures with intervals: (LOOKS, states, actions)."""
        jobs = ((self, states, look) for look in range(LOOKS))
        return np.array([values for _, values in workers.run(Judge._seated_look, jobs)])

    def _seated_look(self, states: States, look: int) -> Floats:
        with seated([self.player], [self._seed]) as (seat,):
            return self._look(seat, states, look)

    def likelihoods(self, view: View, key: Key, count: int) -> Floats | None:
        """Weigh `view.sampled_with(key, count)`. Return None if all count the same."""
        agent = None if self.player.runs_users_python else self.player.agent(self._seed)
        return agent.likelihoods(view, key, count) if isinstance(agent, ChampionAgent) else None

    def _look(self, seat: Seat, states: States, look: int) -> Floats:
        views = views_of(self.game, states, np.arange(len(states)), NOBODY)
        values = np.empty(self._shape(states))
        for row, observation in enumerate(views.observation):
            seat.reseed(seed := seed_for(self._seed, "judge", look, zlib.crc32(observation)))
            if self.player.runs_users_python:
                seed_global_generators(seed)
            values[row] = seat.values(states[row : row + 1], to_report=look != _TO_CHOOSE)
        return values

    def _shape(self, states: States) -> tuple[int, int]:
        return len(states), len(self.game.action_names)


def with_intervals(looks: Floats) -> Floats:
    """Turn (looks, figures) into (mean, low and high; figures). Looks that all agree are exact."""
    means = looks.mean(axis=0)
    reach = critical_value(len(looks)) * looks.std(axis=0, ddof=1) / np.sqrt(len(looks))
    return np.array([means, means - reach, means + reach])


def ranked(game: Game, values: Floats) -> list[tuple[str, float]]:
    """List one position's legal actions with their values, best first."""
    order = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
    return [(game.action_names[action], float(values[action])) for action in order]


class Worst(NamedTuple):
    moves: pd.DataFrame
    values: Floats
    """(moves, actions). The means of the fresh estimates."""


@dataclass(frozen=True)
class JudgedMoves:
    judge: Judge
    decisions: pd.DataFrame
    """A row for each choice, with `better`, `loss`, `habit` and `remedy`."""
    states: States
    values: Floats
    """(choices, actions). The estimates that the losses come from."""
    deals: pd.DataFrame
    """A row for each seat of each deal, even where it had no choice."""

    def given_away(self) -> pd.DataFrame:
        """Tabulate each agent's loss a deal. Deals with the same cards count as one."""
        keys, rows = ["match", "deal", "seat"], []
        differs = self.decisions.assign(differs=self.decisions.action != self.decisions.better)
        deals = self.deals.join(differs.groupby(keys)[["loss", "differs"]].sum(), keys).fillna(0)
        for agent, own in deals.groupby("agent", sort=False):
            by_cards = own.groupby("cards").loss.mean().to_numpy()
            estimate: Any = by_cards.mean(), np.nan, np.nan
            if len(by_cards) >= habits.MIN_DEALS_FOR_AN_INTERVAL:
                estimate = mean_of(by_cards)
            estimate = estimate if self.judge.has_values else [np.nan] * 3
            rows.append((agent, len(own), *estimate, own.differs.mean()))
        return pd.DataFrame(rows, columns=["agent", "deals", "loss", "low", "high", "differences"])

    def breakdown(self) -> pd.DataFrame:
        """Tabulate the choices, differences and loss a deal, by agent, stage and kind of move."""
        moves = self.decisions.assign(
            choices=1, differences=self.decisions.action != self.decisions.better
        )
        parts = moves.groupby(["agent", "stage", "kind"])[["choices", "differences", "loss"]].sum()
        parts = parts.div(self.deals.agent.value_counts(), axis=0, level="agent").reset_index()
        order = "loss" if self.judge.has_values else "differences"
        parts["loss"] = parts.loss if self.judge.has_values else np.nan
        return parts.sort_values(["agent", order], ascending=[True, False], ignore_index=True)

    def habits(self) -> pd.DataFrame:
        """Tabulate each agent's habits, beginning with the one that surely costs most."""
        moves = self.decisions.merge(self.deals).rename(columns={"loss": "gain"})
        tables = {
            agent: habits.tabulate(moves[moves.agent == agent], deals.cards)
            for agent, deals in self.deals.groupby("agent", sort=False)
        }
        return pd.concat(tables, names=["agent"]).reset_index("agent").reset_index(drop=True)

    def worst(self, listed: int, workers: Workers = IN_THIS_PROCESS) -> Worst:
        """Find each agent's largest confirmed losses or, without values, its first differences."""
        moves, game, values = self.decisions, self.judge.game, self.values.copy()
        if not self.judge.has_values:
            found = moves[moves.action != moves.better].assign(low=np.nan, high=np.nan)
        else:
            found = _largest_first(moves[moves.loss > SMALLEST_LOSS])
            found = found.groupby("agent").head(_SUSPECTS_A_PLACE * listed)
            looks = self.judge.looks(gather(self.states, found.index.to_numpy()), workers)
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
    workers: Workers = IN_THIS_PROCESS,
    on_part: Callable[[int], object] = lambda deals: None,
    every_value: bool = False,
) -> JudgedMoves:
    """Judge the agents' own choices. `every_value` measures those that it agrees with too."""
    frames, states, values, deals = [], [], [], []

    def jobs() -> Iterator[Job]:
        for part in parts:
            deals.append(_deals(part))
            yield judge, part.choices(), every_value

    for (_, choices, _), verdicts in workers.run(Judge.verdicts, jobs()):
        names = np.array(choices.game.action_names, object)
        words = habits.describe(
            choices.game, choices.states, choices.columns["action"], verdicts.better
        )
        judged = {"better": names[verdicts.better], "loss": verdicts.losses}
        frames.append(choices.frame().assign(**judged, **words))
        states.append(choices.states)
        values.append(verdicts.values.astype(np.float32))
        on_part(len(np.unique(choices.end_of)))
    if not sum(map(len, frames)):
        raise RecordError("There are no choices to judge in these records")
    decisions = pd.concat(frames, ignore_index=True)
    return JudgedMoves(judge, decisions, join(states), np.vstack(values), pd.concat(deals))


def _deals(part: Decisions) -> pd.DataFrame:
    """List each seat of each deal. Deals that duplicate play repeats have the same `cards`."""
    columns = part.columns
    cards = np.where(columns["block"] >= 0, columns["block"], -1 - columns["match"]) * MAX_DEALS
    frame = pd.DataFrame(columns).assign(cards=cards + columns["deal"])
    return frame.loc[~frame.stand_in, _A_DEAL].drop_duplicates()
