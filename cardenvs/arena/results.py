"""The arena's result, as tidy tables and a picture."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.arena.metrics import RAW, direction_of, metric_label, scale_of, unit_of
from cardenvs.arena.play import Plan
from cardenvs.arena.ratings import bradley_terry
from cardenvs.arena.settings import Settings
from cardenvs.arena.stopping import BETTER, UNCLEAR, sequential, verdict
from cardenvs.arena.tally import Tally
from cardenvs.core import statistics
from cardenvs.core.files import write_atomically
from cardenvs.core.results import Result
from cardenvs.core.statistics import Moments, Scale
from cardenvs.core.text import printable
from cardenvs.games.protocol import Game
from cardenvs.render.plots import png_bytes

_BOOKKEEPING = ("deals", "moves", "seconds", "forfeits")
_WHERE_GIVEN = ("broken", "luck", "decide", "notes")
_FORFEIT_COLUMNS = ["agent", "block", "seat", "deal", "move"]
_FORFEIT_COLUMNS += ["cause", "position", "traceback", "command"]
_LONGEST_LABEL = 40
PAIR_COLUMNS = ["agent", "other", "difference", "low", "high"]
PAIR_COLUMNS += ["p", "p_holm", "significant", "verdict"]
NO_VERDICT = "none"
BROKEN_SHARE = 0.5
"""Where an agent forfeits this share of its games or more, the figures measure a bug."""


def broken_entrants(plan: Plan, tally: Tally) -> list[int]:
    """List the broken players by their places in `plan.names`. Each seat held counts as a game."""
    games = np.zeros(len(plan.names))
    np.add.at(games, np.ravel(plan.seatings), tally.blocks)
    return [int(each) for each in np.flatnonzero(tally.totals["forfeits"] >= BROKEN_SHARE * games)]


@dataclass(frozen=True)
class ArenaResult(Result):
    """What `run_arena` returns, after so many `blocks` and `matches`."""

    game: Game
    field: str
    """Who each agent played against, in words."""
    metric: str
    blocks: int
    matches: int
    standings: pd.DataFrame
    """A row an agent, best first: each metric with `_low` and `_high`, then how it played."""
    differences: pd.DataFrame
    """A row a pair, in the primary metric, with the better agent first."""
    forfeits: pd.DataFrame
    """Each agent's first 1,000, with the cause, position, traceback and a command to repeat it."""
    broken: list[str]
    """The agents, or the field, that forfeited half of their games or more. They get no verdict."""
    luck: bool = False
    """Whether luck is taken out of the figures. Columns that start `raw_` then leave it in."""
    decide: float | None = None
    notes: Sequence[str] = ()
    """What limits the figures, in sentences."""

    @property
    def unit(self) -> str:
        """What points and margins are counted by: `deal` or `match`."""
        return unit_of(self.game)

    def about(self) -> dict[str, Any]:
        names = ["field", "metric", "unit", "blocks", "matches"]
        names += [name for name in _WHERE_GIVEN if getattr(self, name)]
        game = {"game": self.game.name, "options": self.game.options}
        return game | {name: getattr(self, name) for name in names}

    def write_pages(self, folder: Path) -> None:
        write_atomically(folder / "standings.png", _picture(self))


def sum_up(settings: Settings, plan: Plan, tally: Tally) -> ArenaResult:
    units, notes, metric = plan.units_in(tally.blocks), [], settings.metric
    if units < tally.blocks:
        notes.append(
            f"The pool has only {units:,} different starts, and the intervals rest on those."
        )
    moments = {name: each.counted_as(units) for name, each in tally.moments.items()}
    order = np.argsort(-direction_of(metric) * moments[metric].means, kind="stable").tolist()
    scales = {name: scale_of(plan.game, plan.seatings, name) for name in plan.metrics}
    if settings.decide:
        sequence = sequential(settings.decide, scales[metric], len(order)).sequence
        scales = {name: scale._replace(sequence=sequence) for name, scale in scales.items()}
    broken = broken_entrants(plan, tally)
    forfeits = [[each.get(name, "") for name in _FORFEIT_COLUMNS] for each in tally.forfeits]
    return ArenaResult(
        plan.game,
        settings.opponents,
        metric,
        tally.blocks,
        tally.blocks * len(plan.seatings),
        _standings(settings, plan, tally, moments, scales, order),
        _differences(settings, plan, moments, scales[metric], order, broken),
        _table(forfeits, _FORFEIT_COLUMNS),
        list(dict.fromkeys(plan.names[entrant] for entrant in broken)),  # A field may share a name.
        plan.luck is not None,
        settings.decide,
        notes,
    )


def _standings(
    settings: Settings,
    plan: Plan,
    tally: Tally,
    moments: Mapping[str, Moments],
    scales: Mapping[str, Scale],
    order: list[int],
) -> pd.DataFrame:
    ratings = None
    if plan.game.players == 2 and not settings.field and len(order) > 1:
        ratings = bradley_terry(moments.get(RAW + "wins", moments["wins"]), scales["wins"])
    measured = [*plan.metrics, *(RAW + name for name in plan.metrics if plan.luck)]
    styles = [name for name in tally.totals if name not in (*_BOOKKEEPING, *measured)]
    rows = []
    for entrant in order:
        row: dict[str, object] = {"agent": plan.names[entrant]}
        for name in measured:
            scale = scales[name.removeprefix(RAW)]
            row |= statistics.mean(moments[name], entrant, scale).columns(name)
        if ratings:
            row |= ratings[entrant].columns("rating")
        deals, moves, seconds, forfeits = (tally.totals[name][entrant] for name in _BOOKKEEPING)
        row |= {name: tally.totals[name][entrant] / deals for name in styles}
        rows.append(row | {"forfeits": int(forfeits), "ms_a_move": 1000 * seconds / moves})
    return pd.DataFrame(rows)


def _differences(
    settings: Settings,
    plan: Plan,
    moments: Mapping[str, Moments],
    scale: Scale,
    order: list[int],
    broken: list[int],
) -> pd.DataFrame:
    metric, field = settings.metric, len(order)
    pairs = list(itertools.combinations(order, 2))
    void = [bool({*pair, field} & {*broken}) for pair in pairs]
    tests = [statistics.difference(moments[metric], *pair, scale) for pair in pairs]
    p_values = [1.0 if is_void else p for (_, p), is_void in zip(tests, void, strict=True)]
    rows = []
    for place, p_holm in enumerate(statistics.holm(p_values)):
        gap, names = tests[place][0], [plan.names[entrant] for entrant in pairs[place]]
        if void[place]:
            said = NO_VERDICT
        elif settings.decide:
            said = verdict(gap, settings.decide, direction_of(metric))
        else:
            said = BETTER if p_holm < 1 - statistics.CONFIDENCE else UNCLEAR
        rows.append([*names, *gap, p_values[place], p_holm, said == BETTER, said])
        if plan.luck:
            rows[-1] += statistics.difference(moments[RAW + metric], *pairs[place], scale)[0]
    raw = [RAW + name for name in ("difference", "low", "high") if plan.luck]
    return _table(rows, [*PAIR_COLUMNS, *raw])


def with_broken_of(earlier: ArenaResult, result: ArenaResult) -> ArenaResult:
    """Append the agents that were set aside earlier to a result of the sound ones."""
    names = earlier.broken
    rows = earlier.standings[earlier.standings.agent.isin(names)]
    pairs = earlier.differences[earlier.differences.verdict == NO_VERDICT]
    forfeits = earlier.forfeits[earlier.forfeits.agent.isin(names)]
    note = (
        f"{' and '.join(names)} forfeited half of the games or more in {earlier.blocks:,} blocks. "
        "The other agents' figures come from games among themselves alone."
    )
    return dataclasses.replace(
        result,
        standings=_stacked(result.standings, rows),
        differences=_stacked(result.differences, pairs),
        forfeits=_stacked(forfeits, result.forfeits),
        broken=[*names, *result.broken],
        notes=[note, *result.notes],
    )


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([each for each in (first, second) if len(each)], ignore_index=True)


def _table(rows: Sequence[Sequence[object]], columns: list[str]) -> pd.DataFrame:
    # Given an empty list, pandas takes a millisecond.
    return pd.DataFrame(rows or np.empty((0, len(columns)), object), columns=columns)


def _picture(result: ArenaResult) -> bytes:
    from matplotlib.figure import Figure  # Slow to import, and most runs draw nothing.

    frame, metric = result.standings, result.metric
    figure = Figure(figsize=(8, 1.6 + 0.4 * len(frame)), layout="constrained")
    axes, places = figure.subplots(), range(len(frame))
    axes.hlines(places, frame[f"{metric}_low"], frame[f"{metric}_high"], linewidth=2)
    axes.plot(frame[metric], places, "o")
    names = [printable(name)[-_LONGEST_LABEL:] for name in frame.agent]
    axes.set_yticks(places, names, parse_math=False)
    axes.set(
        ylim=(len(frame) - 0.5, -0.5),
        xlabel=f"{metric_label(result.game, metric)}, with 95% intervals",
    )
    title = f"{result.game}\n{result.matches:,} matches, {printable(result.field)}"
    figure.suptitle(title, parse_math=False, fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    return png_bytes(figure)
