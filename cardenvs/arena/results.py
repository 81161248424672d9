"""The arena's verdict, as tidy tables."""

import dataclasses
import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardenvs.arena.play import METRICS, Plan
from cardenvs.arena.ratings import bradley_terry
from cardenvs.arena.schedule import Seating
from cardenvs.arena.stopping import BETTER, UNCLEAR, looking_for, verdict
from cardenvs.arena.tally import RAW, Tally
from cardenvs.core import statistics
from cardenvs.games.protocol import Game

_BOOKKEEPING = ("deals", "moves", "seconds", "forfeits")
_WHERE_GIVEN = ("broken", "luck", "decide", "notes")
NO_VERDICT = "none"
BROKEN_SHARE = 0.5
"""Where an agent forfeits this share of its games or more, the figures measure a bug."""
# How far a hand's reward moves when the play goes another way; see benchmarks/intervals.py.
_SPREADS_A_DEAL, _STAKES_A_MATCH, _DEALS_IN_A_ROUT = 2, 1 / 3, 4
_USUAL_HAND = 13


def usual_metric(game: Game) -> str:
    return "margin" if game.fixed_deals else "wins"


def unit_of(game: Game) -> str:
    """Where play decides how many deals there are, a figure for each would reward a quick loss."""
    return "deal" if game.fixed_deals else "match"


def scale_of(game: Game, seatings: Sequence[Seating], metric: str) -> statistics.Scale:
    """A swing is one hand of a block going another way for an entrant.

    More seatings do not dilute that, since a bot that misplays a hand does so in all of them.
    """
    swing = _hand_swing(game, metric) / game.players
    # What a seat gains the others lose, be they the rival's or the entrant's own. The seatings
    # treat all entrants alike, so the first two stand for any.
    held, rivals = (np.equal(seatings, entrant).sum(axis=1) for entrant in range(2))
    passed_on = float(np.average(rivals - (held - 1), weights=held)) / (game.players - 1)
    # A swing is diluted over a match's deals. A bot that goes wrong in all of them is not.
    rout = 1.0 if metric == "wins" else math.sqrt(game.fixed_deals or _DEALS_IN_A_ROUT)
    return statistics.Scale(swing, swing * (1 + passed_on), metric == "wins", rout)


def _hand_swing(game: Game, metric: str) -> float:
    if metric == "wins":
        return 1.0
    reward = _SPREADS_A_DEAL * game.spread
    if game.fixed_deals:
        # A longer hand has more points at stake, and more tricks to lose them in.
        reward *= max(game.hand_size / _USUAL_HAND, 1) ** 2
        reward /= math.sqrt(game.fixed_deals)  # The figure is a mean over independent deals.
    else:
        reward = max(reward, _STAKES_A_MATCH * game.stake)
    margin_a_point = game.players / (game.players - 1)
    points = reward / margin_a_point if game.code.ZERO_SUM else reward  # There it is the margin.
    return points if metric == "points" else points * margin_a_point


def broken_entrants(plan: Plan, tally: Tally) -> list[int]:
    """Their places in `plan.names`, where any field comes last. Each seat held counts as a game."""
    games = np.zeros(len(plan.names))
    np.add.at(games, np.ravel(plan.seatings), tally.blocks)
    return [int(each) for each in np.flatnonzero(tally.totals["forfeits"] >= BROKEN_SHARE * games)]


@dataclass(frozen=True)
class ArenaResult:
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

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("standings", "differences", "forfeits")}

    def to_json(self) -> str:
        """The whole result, as `--json` prints it."""
        about = {
            name: getattr(self, name) for name in ("field", "metric", "unit", "blocks", "matches")
        }
        tables = {name: table.to_dict("records") for name, table in self.tables.items()}
        game = {"game": self.game.name, "options": self.game.options}
        special = {n: getattr(self, n) for n in _WHERE_GIVEN if getattr(self, n)}
        return json.dumps(game | about | special | tables, indent=2, allow_nan=False)


def sum_up(
    plan: Plan, tally: Tally, field: str, metric: str, rated: bool, delta: float | None = None
) -> ArenaResult:
    units, notes = plan.units_in(tally.blocks), []
    if units < tally.blocks:
        notes.append(
            f"The pool has only {units:,} different starts, and the intervals rest on those."
        )
    moments = {name: each.counted_as(units) for name, each in tally.moments.items()}
    primary, totals = moments[metric], tally.totals
    order = sorted(range(len(primary.sums)), key=lambda entrant: -primary.means[entrant])
    scales = {name: scale_of(plan.game, plan.seatings, name) for name in METRICS}
    if delta:
        looking = looking_for(delta, scales[metric], len(order)).looking
        scales = {name: scale._replace(looking=looking) for name, scale in scales.items()}
    raw_wins = moments.get(RAW + "wins", moments["wins"])
    ratings = bradley_terry(raw_wins, scales["wins"]) if rated else None

    standings = []
    for entrant in order:
        row: dict[str, object] = {"agent": plan.names[entrant]}
        for name in [*METRICS, *(RAW + name for name in METRICS if plan.luck)]:
            scale = scales[name.removeprefix(RAW)]
            row |= _columns(name, statistics.mean(moments[name], entrant, scale))
        if ratings:
            row |= _columns("rating", ratings[entrant])
        deals, moves, seconds, forfeits = (totals[name][entrant] for name in _BOOKKEEPING)
        row |= {name: x[entrant] / deals for name, x in totals.items() if name not in _BOOKKEEPING}
        standings.append(row | {"forfeits": int(forfeits), "ms_a_move": 1000 * seconds / moves})

    broken = broken_entrants(plan, tally)
    field_is_broken = len(order) in broken
    pairs = list(itertools.combinations(order, 2))
    void = [field_is_broken or a in broken or b in broken for a, b in pairs]
    tests = [statistics.difference(primary, a, b, scales[metric]) for a, b in pairs]
    p_values = [1.0 if is_void else p for (_, p), is_void in zip(tests, void, strict=True)]
    differences = []
    for place, ((a, b), p_holm) in enumerate(zip(pairs, statistics.holm(p_values), strict=True)):
        gap, significant = tests[place][0], p_holm < 1 - statistics.CONFIDENCE
        said = verdict(gap, delta) if delta else BETTER if significant else UNCLEAR
        said = NO_VERDICT if void[place] else said
        pair: tuple[object, ...] = (
            plan.names[a],
            plan.names[b],
            *gap,
            p_values[place],
            p_holm,
            said == BETTER,
            said,
        )
        if plan.luck:
            pair += statistics.difference(moments[RAW + metric], a, b, scales[metric])[0]
        differences.append(pair)
    columns = [
        "agent",
        "other",
        "difference",
        "low",
        "high",
        "p",
        "p_holm",
        "significant",
        "verdict",
    ]
    columns += [RAW + name for name in columns[2:5] if plan.luck]
    reported = [
        "agent",
        "block",
        "seat",
        "deal",
        "move",
        "cause",
        "position",
        "traceback",
        "command",
    ]
    return ArenaResult(
        plan.game,
        field,
        metric,
        tally.blocks,
        tally.blocks * len(plan.seatings),
        pd.DataFrame(standings),
        _table(differences, columns),
        _table([[each.get(name, "") for name in reported] for each in tally.forfeits], reported),
        list(dict.fromkeys(plan.names[entrant] for entrant in broken)),  # A field may share a name.
        plan.luck is not None,
        delta,
        notes,
    )


def with_broken_of(earlier: ArenaResult, result: ArenaResult) -> ArenaResult:
    """A result of the sound agents alone, with those that were set aside before it listed last."""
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
    """Left to itself, pandas takes a millisecond to make an empty one."""
    return pd.DataFrame(rows or np.empty((0, len(columns)), object), columns=columns)


def _columns(name: str, estimate: statistics.Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
