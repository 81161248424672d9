"""From the tally of an arena run to the tables of its result."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardenvs.arena.legs import PairMoments, pair_of
from cardenvs.arena.metrics import RAW, direction_of, scale_of
from cardenvs.arena.play import Plan
from cardenvs.arena.ranking import contradictions, rank_range, sure_wins
from cardenvs.arena.ratings import bradley_terry
from cardenvs.arena.results import ArenaResult
from cardenvs.arena.schedule import Seating, all_against_all
from cardenvs.arena.settings import Settings
from cardenvs.arena.stopping import BETTER, NO_VERDICT, sequential, verdict, verdict_of_test
from cardenvs.arena.tally import Tally
from cardenvs.core import statistics
from cardenvs.core.statistics import Moments, Scale
from cardenvs.core.text import in_words

_BOOKKEEPING = ("deals", "moves", "seconds", "forfeits")
_FORFEIT_COLUMNS = ["agent", "block", "seat", "deal", "move"]
_FORFEIT_COLUMNS += ["cause", "position", "traceback", "command"]
_PAIR_COLUMNS = ["agent", "other", "difference", "low", "high"]
_PAIR_COLUMNS += ["p", "p_holm", "significant", "verdict"]
_RANKS = ["rank_low", "rank_high"]
_STOPPED_EARLY = (
    "The run stopped as soon as it could decide. Stopping early can overstate the gap, but the "
    "intervals allow for that."
)
BROKEN_SHARE = 0.5
"""Where an agent forfeits this share of its games or more, the figures measure a bug."""


class _Comparison(NamedTuple):
    """Two agents, with the moments that compare them and their places in those."""

    names: tuple[str, str]
    moments: Mapping[str, Moments]
    places: tuple[int, int]
    is_void: bool


def broken_entrants(plan: Plan, tally: Tally) -> list[int]:
    """List the broken players by their places in `plan.names`. Each seat held counts as a game."""
    games = np.zeros(len(plan.names))
    np.add.at(games, np.ravel(plan.seatings), tally.blocks)
    return [int(each) for each in np.flatnonzero(tally.totals["forfeits"] >= BROKEN_SHARE * games)]


def sum_up(
    settings: Settings, plan: Plan, tally: Tally, pairs: PairMoments | None = None
) -> ArenaResult:
    """Make the result. With `pairs`, two agents are compared by their own games alone."""
    units, notes, metric = plan.units_in(tally.blocks), [], settings.metric
    if units < tally.blocks:
        notes.append(
            f"The pool has only {units:,} different starts, and the intervals rest on those."
        )
    moments, has_luck = _counted_as(tally.moments, units), RAW + metric in tally.moments
    order = np.argsort(-direction_of(metric) * moments[metric].means, kind="stable").tolist()
    ranked, broken = [plan.names[entrant] for entrant in order], broken_entrants(plan, tally)

    def scale_in(seatings: Sequence[Seating], name: str) -> Scale:
        scale = scale_of(plan.game, seatings, name)
        if not settings.decide:
            return scale
        primary = scale_of(plan.game, seatings, metric)
        return scale._replace(sequence=sequential(settings.decide, primary, len(order)).sequence)

    scales = {name: scale_in(plan.seatings, name) for name in plan.metrics}
    comparisons, scale, cross_table = [], scales[metric], None
    for first, second in itertools.combinations(order, 2):
        names, field = (plan.names[first], plan.names[second]), len(order)
        is_void = bool({first, second, field} & {*broken})
        comparisons.append(_Comparison(names, moments, (first, second), is_void))
    if pairs:
        pairs = {pair: _counted_as(each, units) for pair, each in pairs.items()}
        comparisons = [_head_to_head(each, pairs, metric) for each in comparisons]
        scale = scale_in(all_against_all(2, plan.game.players), metric)
        cross_table = _cross_table(ranked, pairs, metric, scale)
    differences = _differences(settings, comparisons, scale, has_luck)
    if pairs:
        notes += contradictions(ranked, sure_wins(differences))
    forfeits = [[each.get(name, "") for name in _FORFEIT_COLUMNS] for each in tally.forfeits]
    return ArenaResult(
        plan.game,
        settings.opponents,
        metric,
        tally.blocks,
        tally.blocks * len(plan.seatings),
        _standings(settings, plan, tally, moments, scales, order),
        differences,
        _table(forfeits, _FORFEIT_COLUMNS),
        list(dict.fromkeys(plan.names[entrant] for entrant in broken)),  # A field may share a name.
        has_luck,
        settings.decide,
        [*notes, _STOPPED_EARLY] if settings.decide else notes,
        cross_table,
    )


def _counted_as(moments: Mapping[str, Moments], units: int) -> dict[str, Moments]:
    return {name: each.counted_as(units) for name, each in moments.items()}


def _standings(
    settings: Settings,
    plan: Plan,
    tally: Tally,
    moments: Mapping[str, Moments],
    scales: Mapping[str, Scale],
    order: list[int],
) -> pd.DataFrame:
    ratings, metric = None, settings.metric
    if plan.game.players == 2 and not settings.field and len(order) > 1:
        ratings = bradley_terry(moments.get(RAW + "wins", moments["wins"]), scales["wins"])
    measured = [*plan.metrics, *(RAW + name for name in plan.metrics if RAW + name in moments)]
    styles = [name for name in tally.totals if name not in (*_BOOKKEEPING, *measured)]
    rows = []
    for entrant in order:
        row: dict[str, object] = {"agent": plan.names[entrant]}
        for name in measured:
            scale = scales[name.removeprefix(RAW)]
            row |= statistics.mean(moments[name], entrant, scale).columns(name)
        if ratings:
            row |= ratings[entrant].columns("rating")
        if settings.round_robin or len(order) > 2:
            ranks = rank_range(moments[metric], scales[metric], entrant, direction_of(metric))
            row |= dict(zip(_RANKS, ranks, strict=True))
        deals, moves, seconds, forfeits = (tally.totals[name][entrant] for name in _BOOKKEEPING)
        row |= {name: tally.totals[name][entrant] / deals for name in styles}
        rows.append(row | {"forfeits": int(forfeits), "ms_a_move": 1000 * seconds / moves})
    return pd.DataFrame(rows)


def _head_to_head(pooled: _Comparison, pairs: PairMoments, metric: str) -> _Comparison:
    """Compare the same two agents by their own games, with the better in those first."""
    pair, (first, second) = pair_of(*pooled.names), pooled.names
    means = direction_of(metric) * pairs[pair][metric].means
    if means[pair.index(first)] < means[pair.index(second)]:
        first, second = second, first
    places = pair.index(first), pair.index(second)
    return _Comparison((first, second), pairs[pair], places, pooled.is_void)


def _cross_table(
    ranked: Sequence[str], pairs: PairMoments, metric: str, scale: Scale
) -> pd.DataFrame:
    rows = []
    for agent, other in itertools.permutations(ranked, 2):
        pair = pair_of(agent, other)
        rows.append([agent, other, *statistics.mean(pairs[pair][metric], pair.index(agent), scale)])
    return _table(rows, ["agent", "other", "value", "low", "high"])


def _differences(
    settings: Settings, comparisons: Sequence[_Comparison], scale: Scale, has_luck: bool
) -> pd.DataFrame:
    metric, rows = settings.metric, []
    tests = [statistics.difference(c.moments[metric], *c.places, scale) for c in comparisons]
    p_values = [1.0 if c.is_void else p for c, (_, p) in zip(comparisons, tests, strict=True)]
    for place, p_holm in enumerate(statistics.holm(p_values)):
        gap, (names, moments, places, is_void) = tests[place][0], comparisons[place]
        if is_void:
            said = NO_VERDICT
        elif settings.decide:
            said = verdict(gap, settings.decide, direction_of(metric))
        else:
            said = verdict_of_test(p_holm)
        rows.append([*names, *gap, p_values[place], p_holm, said == BETTER, said])
        if has_luck:
            rows[-1] += statistics.difference(moments[RAW + metric], *places, scale)[0]
    raw = [RAW + name for name in ("difference", "low", "high") if has_luck]
    return _table(rows, [*_PAIR_COLUMNS, *raw])


def with_broken_of(earlier: ArenaResult, result: ArenaResult) -> ArenaResult:
    """Append the agents that were set aside earlier to a result of the sound ones."""
    names = earlier.broken
    rows = earlier.standings[earlier.standings.agent.isin(names)].drop(columns=_RANKS)
    pairs = earlier.differences[earlier.differences.verdict == NO_VERDICT]
    forfeits = earlier.forfeits[earlier.forfeits.agent.isin(names)]
    result = dataclasses.replace(result, forfeits=_stacked(forfeits, result.forfeits))
    return _with_set_aside(result, rows, pairs, f" in {earlier.blocks:,} blocks")


def with_forfeiters(result: ArenaResult, forfeits: Mapping[str, int]) -> ArenaResult:
    """Append the broken agents of a round robin, which have no figures but their forfeits."""
    if not forfeits:
        return result
    rows = pd.DataFrame({"agent": [*forfeits], "forfeits": [*forfeits.values()]})
    everyone = itertools.combinations([*result.standings.agent, *forfeits], 2)
    pairs = pd.DataFrame(
        [each for each in everyone if each[1] in forfeits], columns=["agent", "other"]
    )
    pairs = pairs.assign(p=1.0, p_holm=1.0, significant=False, verdict=NO_VERDICT)
    return _with_set_aside(result, rows, pairs)


def _with_set_aside(
    result: ArenaResult, rows: pd.DataFrame, pairs: pd.DataFrame, when: str = ""
) -> ArenaResult:
    note = (
        f"{in_words([*rows.agent])} forfeited half of the games or more{when}. "
        "The other agents' figures come from games among themselves alone."
    )
    return dataclasses.replace(
        result,
        standings=_stacked(result.standings, rows),
        differences=_stacked(result.differences, pairs),
        broken=[*rows.agent, *result.broken],
        notes=[note, *result.notes],
        set_aside=[*rows.agent, *result.set_aside],
    )


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([each for each in (first, second) if len(each)], ignore_index=True)


def _table(rows: Sequence[Sequence[object]], columns: list[str]) -> pd.DataFrame:
    # Given an empty list, pandas takes a millisecond.
    return pd.DataFrame(rows or np.empty((0, len(columns)), object), columns=columns)
